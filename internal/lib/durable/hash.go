package durable

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Hash returns a file's SHA-256 in hex.
func Hash(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return HashOf(f)
}

// HashOf is Hash for a file that is open.
func HashOf(content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), err
}
