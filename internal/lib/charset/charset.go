// Package charset turns the bytes of a user's file into UTF-8. A byte-order mark names the encoding
// and is dropped. Without one the bytes pass unchanged, so a caller can still refuse what is not UTF-8.
package charset

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes as it reads.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Decode is NewReader for bytes that are already in memory.
func Decode(data []byte) ([]byte, error) { return io.ReadAll(NewReader(bytes.NewReader(data))) }
