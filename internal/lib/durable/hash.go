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
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return hex.EncodeToString(sum.Sum(nil)), err
}
