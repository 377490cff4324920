package tabular

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headSize is how much of a text file is examined for its header and its way of writing values.
const headSize = 256 << 10

// foreign lists formats that users may expect to work, by their first bytes.
var foreign = []struct{ magic, advice string }{
	{"PK\x03\x04", "is an Excel workbook or a zip archive; save or unpack it as CSV"},
	{"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"},
	{"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it, or use gzip"},
	{"\xfd7zXZ", "is compressed with xz; unpack it, or use gzip"},
	{"BZh9", "is compressed with bzip2; unpack it, or use gzip"},
	{"version https://git-lfs", "is a Git LFS pointer, not the data; run git lfs pull"},
}

func (r *Reader) open() error {
	content, file, err := r.openBytes()
	if err != nil {
		return err
	}
	magic, _ := content.Peek(32) // a read error recurs below
	if bytes.HasPrefix(magic, []byte("PAR1")) {
		return r.openParquet(content, file)
	}
	if err := r.refuseForeign(content); err != nil {
		return err
	}
	text := decode(content)
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return unreadable(r.path, err)
	}
	start := bytes.TrimSpace(head)
	if len(start) == 0 {
		return fmt.Errorf("%s is empty", r.path)
	}
	if bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0 {
		return fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", r.path)
	}
	if isJSON(r.path, start) {
		return r.openJSON(text)
	}
	r.src, err = newDelimited(r.path, text, string(head), r.columns)
	return err
}

func (r *Reader) refuseForeign(content *bufio.Reader) error {
	magic, _ := content.Peek(32)
	for _, f := range foreign {
		if bytes.HasPrefix(magic, []byte(f.magic)) {
			return fmt.Errorf("%s %s", r.path, f.advice)
		}
	}
	return nil
}

// openBytes returns the uncompressed content, and the file itself if that is the same thing.
func (r *Reader) openBytes() (*bufio.Reader, *os.File, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, nil, err
	}
	r.closers = append(r.closers, file.Close)
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, nil, fmt.Errorf("%s is a folder; name a file in it", r.path)
	}
	content := bufio.NewReaderSize(file, 64<<10)
	if magic, _ := content.Peek(2); string(magic) != "\x1f\x8b" {
		return content, file, nil
	}
	unzipped, err := gzip.NewReader(content)
	if err != nil {
		return nil, nil, unreadable(r.path, err)
	}
	return bufio.NewReader(unzipped), nil, nil
}

func extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

func isJSON(path string, start []byte) bool {
	switch extension(path) {
	case ".json", ".jsonl", ".ndjson":
		return true
	case ".csv", ".tsv":
		return bytes.HasPrefix(start, []byte(`{"`))
	}
	return start[0] == '{' || start[0] == '['
}

// unreadable does not wrap err, so that an early end of a stream can never pass for io.EOF.
func unreadable(path string, err error) error {
	return fmt.Errorf("%s is damaged or cut short (%s); copy or export it again", path, err.Error())
}

func decode(content io.Reader) *bufio.Reader {
	text := transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	return bufio.NewReaderSize(&lineEnds{text: text}, headSize)
}

// lineEnds turns CRLF and CR into LF.
type lineEnds struct {
	text    io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.text.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}

// Document returns the whole text of a file that is not a list of records, gzipped or not,
// as UTF-8. It refuses a text of more than limit bytes.
func Document(path string, limit int64) ([]byte, error) {
	r := &Reader{path: path}
	defer r.Close()
	content, file, err := r.openBytes()
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if file != nil {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
	}
	magic, _ := content.Peek(32) // a read error recurs below
	for _, f := range foreign {
		if bytes.HasPrefix(magic, []byte(f.magic)) {
			return nil, fmt.Errorf("%s %s", path, f.advice)
		}
	}
	text, err := io.ReadAll(io.LimitReader(decode(content), limit+1))
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case int64(len(text)) > limit:
		return nil, tooLarge
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
