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

	"golang.org/x/text/transform"

	"assay/internal/lib/charset"
)

// headSize is how much of a text file is examined for its header and its way of writing values.
const headSize = 256 << 10

// unsupported lists formats that users may expect to work, by their first bytes.
var unsupported = []struct{ magic, advice string }{
	{"PK\x03\x04", "is an Excel workbook or a zip archive; save or unpack it as CSV"},
	{"\xd0\xcf\x11\xe0", "is an Excel workbook; save it as CSV"},
	{"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it, or use gzip"},
	{"\xfd7zXZ", "is compressed with xz; unpack it, or use gzip"},
	{"BZh9", "is compressed with bzip2; unpack it, or use gzip"},
	{"version https://git-lfs", "is a Git LFS pointer, not the data; run git lfs pull"},
}

// Document returns the whole text of a file that is not a list of records, gzipped or not,
// as UTF-8. It refuses a text of more than limit bytes.
func Document(path string, limit int64) ([]byte, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	content, _, err := unpack(path, file)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(decode(content, charset.Encoding{}), limit+1))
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

// Start is the first part of a Document, or "" if the file is not one, or can be read only once.
func Start(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _, err := unpack(path, file)
	if err != nil {
		return ""
	}
	head, _ := decode(content, charset.Encoding{}).Peek(headSize)
	return string(head)
}

// input is a file's bytes. It seeks, since JSON may be read twice.
type input interface {
	io.ReadSeekCloser
	io.ReaderAt
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

func openFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file in it", path)
	}
	return os.Open(path)
}

// openRecords picks the format of a file's records.
func openRecords(path string, file input, encoding charset.Encoding, wanted *matcher) (source, error) {
	content, gzipped, err := unpack(path, file)
	if err != nil {
		return nil, err
	}
	if startsWith(content, "PAR1") {
		if gzipped { // Parquet is read from its end
			data, err := io.ReadAll(content)
			if err != nil {
				return nil, unreadable(path, err)
			}
			file = inMemory{bytes.NewReader(data)}
		}
		return openParquet(path, file)
	}
	text := decode(content, encoding)
	head, err := text.Peek(headSize)
	switch start := bytes.TrimSpace(head); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, unreadable(path, err)
	case len(start) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case bytes.IndexByte(start[:min(len(start), 4)], 0) >= 0:
		return nil, notText(path, encoding)
	case isJSON(path, start):
		return openJSON(path, file, text, encoding, wanted)
	}
	return openCSV(path, text, string(head), wanted)
}

// unpack undoes gzip, and refuses the formats that are not read.
func unpack(path string, file io.Reader) (content *bufio.Reader, gzipped bool, err error) {
	content = bufio.NewReaderSize(file, 64<<10)
	if gzipped = startsWith(content, "\x1f\x8b"); gzipped {
		unzipped, err := gzip.NewReader(content)
		if err != nil {
			return nil, false, unreadable(path, err)
		}
		content = bufio.NewReader(unzipped)
	}
	for _, format := range unsupported {
		if startsWith(content, format.magic) {
			return nil, false, fmt.Errorf("%s %s", path, format.advice)
		}
	}
	return content, gzipped, nil
}

func startsWith(content *bufio.Reader, magic string) bool {
	start, _ := content.Peek(len(magic)) // an error recurs at the next read
	return string(start) == magic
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

func notText(path string, encoding charset.Encoding) error {
	return fmt.Errorf("%s %s", path, encoding.Refusal())
}

func decode(content io.Reader, encoding charset.Encoding) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(encoding.NewReader(content), &lineEnds{}), headSize)
}

// lineEnds turns CRLF and CR into LF. Excel on a Mac ends rows with a lone CR, which encoding/csv takes for text.
// It also drops a byte-order mark that opens a line, which is where a file that was joined to another has it.
type lineEnds struct{ afterCR, inLine bool }

func (l *lineEnds) Reset() { *l = lineEnds{} }

func (l *lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	const mark = "\ufeff"
	for ; read < len(src); read++ {
		c := src[read]
		if c == mark[0] && !l.inLine {
			if rest := src[read:]; len(rest) < len(mark) && !atEOF {
				return written, read, transform.ErrShortSrc
			} else if bytes.HasPrefix(rest, []byte(mark)) {
				read += len(mark) - 1
				continue
			}
		}
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		if c == '\r' {
			dst[written], written = '\n', written+1
		} else if c != '\n' || !l.afterCR {
			dst[written], written = c, written+1
		}
		l.afterCR, l.inLine = c == '\r', c != '\r' && c != '\n'
	}
	return written, read, nil
}
