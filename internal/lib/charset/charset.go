// Package charset turns the bytes of a user's file into UTF-8. A byte-order mark names the encoding
// and is dropped. Without one it is the encoding that the user named. Failing that the bytes pass
// unchanged, so a caller can still refuse what is not UTF-8. Nothing is guessed.
package charset

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding is what a user said of a file's text. The zero value is UTF-8, with no way to name another.
type Encoding struct {
	// Name is a label of the WHATWG Encoding Standard, such as "windows-1252", or empty.
	Name string
	// example shows, for messages, how to name one.
	example string
}

// Field is the encoding that an experiment's field names.
func Field(name string) Encoding { return Encoding{name, `encoding: "windows-1252"`} }

// Flag is the encoding that a command's flag names.
func Flag(name string) Encoding { return Encoding{name, "--encoding windows-1252"} }

// Check refuses a name that is no encoding's. The other methods take such a name for UTF-8.
func (e Encoding) Check() error {
	if found, err := htmlindex.Get(e.Name); e.Name != "" && (err != nil || found == encoding.Replacement) {
		return fmt.Errorf("%q is not an encoding that can be read; name one such as windows-1252, windows-1251, macintosh, shift_jis, gbk or utf-16le", e.Name)
	}
	return nil
}

// Converts reports whether the name is that of an encoding other than UTF-8. Bytes that it lacks become U+FFFD.
func (e Encoding) Converts() bool {
	found, err := htmlindex.Get(e.Name)
	return err == nil && found != unicode.UTF8
}

// Refusal completes a sentence whose subject is a text that is not in the encoding.
func (e Encoding) Refusal() string {
	switch {
	case e.Converts():
		return "is not " + e.Name + " text; correct the encoding, or save the file as UTF-8 and name none"
	case e.example == "":
		return "is not UTF-8 text; save the file as UTF-8"
	}
	return "is not UTF-8 text; save the file as UTF-8, or name its encoding, as " + e.example + " does for Excel's plain CSV"
}

// NewReader decodes as it reads.
func (e Encoding) NewReader(r io.Reader) io.Reader {
	named := encoding.Nop
	if e.Converts() {
		named, _ = htmlindex.Get(e.Name)
	}
	return transform.NewReader(r, unicode.BOMOverride(named.NewDecoder()))
}

// Decode is NewReader for bytes that are already in memory.
func (e Encoding) Decode(data []byte) ([]byte, error) {
	return io.ReadAll(e.NewReader(bytes.NewReader(data)))
}

// NewReader decodes a file for which no encoding can be named.
func NewReader(r io.Reader) io.Reader { return Encoding{}.NewReader(r) }

// Decode is NewReader for bytes that are already in memory.
func Decode(data []byte) ([]byte, error) { return Encoding{}.Decode(data) }
