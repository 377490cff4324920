// Package tabular reads users' record files: CSV, TSV, JSON Lines, JSON and Parquet, gzipped or not.
//
// A caller says which columns it wants, then asks for each record's values by the position of those
// columns. Whatever could be read in two ways is an error that names the file, the line and the value.
//
// The ways in which a format, a header, a number or a date is told are closed. Each rule that is added can
// change how somebody's file reads, so a new spelling gets an option or a clear refusal, never another rule.
package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
)

// Kind is what a file's format says that a value is.
type Kind uint8

// In CSV and TSV every value is Text.
const (
	Absent Kind = iota // null, or no such key or column
	Text
	Number // spelled as in JSON, whatever the writer's locale
	Nested // a list or an object, as JSON
)

// Value is one field of a record.
type Value struct {
	Kind Kind
	Text string
}

// Blank reports whether the value holds nothing but white space.
func (v Value) Blank() bool { return blank(v.Text) }

// Empty reports whether the value is blank, or a list or an object with nothing in it.
func (v Value) Empty() bool {
	text := strings.TrimSpace(v.Text)
	last := len(text) - 1
	return text == "" || text == "null" || last > 0 && slices.Contains([]string{"[]", "{}"}, text[:1]+text[last:]) && blank(text[1:last])
}

// positions is 0, 1, and so on, up to but not including n.
func positions(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

// source is one file format.
type source interface {
	// names lists the columns seen so far. It may grow, but never reorders.
	names() []string
	// next returns a record, a value for each name, or io.EOF. The slice is reused.
	next() ([]Value, error)
	// present lists the columns that the last record has. The others are Absent.
	present() []int
	// where locates the last record, as a suffix to the file's name.
	where() string
}

// Reader streams the records of one file. Its methods take a column's position in the call to Open.
type Reader struct {
	wanted   *matcher
	path     string
	encoding charset.Encoding
	columns  []Column
	bound    []binding
	marks    map[int]decimalMark
	dates    []dateStyle
	named    int // how many of the source's names the bindings have considered
	src      source
	record   []Value
	file     io.Closer
	err      error

	converted bool // from another encoding than UTF-8
}

// Open finds the columns in the file at path. The format is told from the content.
func Open(path string, encoding charset.Encoding, columns ...Column) (*Reader, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return newReader(path, file, encoding, columns, openRecords)
}

// OpenBytes is Open for the text of an experiment's file, which is already in memory and decoded.
func OpenBytes(path string, content []byte, columns ...Column) (*Reader, error) {
	return newReader(path, inMemory{bytes.NewReader(content)}, charset.Field(""), columns, openRecords)
}

type opener func(path string, file input, encoding charset.Encoding, wanted *matcher) (source, error)

func newReader(path string, file input, encoding charset.Encoding, columns []Column, open opener) (*Reader, error) {
	r := &Reader{path: path, file: file, encoding: encoding, converted: encoding.Converts(), columns: columns, marks: map[int]decimalMark{}, dates: make([]dateStyle, len(columns))}
	r.wanted = newMatcher(columns)
	err := encoding.Check()
	if err == nil {
		r.src, err = open(path, file, encoding, r.wanted)
	}
	if err == nil {
		r.named = len(r.src.names())
		err = r.bind()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

// Close releases the file.
func (r *Reader) Close() error { return r.file.Close() }

// Next moves to the next record that is not empty. After it returns false, see Err.
func (r *Reader) Next() bool {
	if r.err == nil {
		r.record, r.err = r.src.next()
	}
	if r.err == nil && len(r.record) > r.named {
		if slices.ContainsFunc(r.src.names()[r.named:], r.wanted.wants) {
			r.err = r.bind()
		}
		r.named = len(r.record)
	}
	return r.err == nil
}

// Err is what stopped Next before the end of the file.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Name is the file's own name for a column, or "" for an optional one that the file lacks.
// JSON has no header, so there an optional column can appear at any record.
func (r *Reader) Name(column int) string {
	b := r.bound[column]
	if path, _ := r.inside(b); path != "" {
		return r.src.names()[b.index] + "." + path
	}
	return b.name
}

// inside finds a value that is nested in the current record's.
func (r *Reader) inside(b binding) (path string, v Value) {
	if b.inner == "" || b.index >= len(r.record) {
		return "", Value{}
	}
	for path := range strings.SplitSeq(b.inner, "\n") {
		if v := jsonValue(gjson.Get(r.record[b.index].Text, path)); v.Kind != Absent {
			return path, v
		}
	}
	return "", Value{}
}

// Has reports whether the file has a column of this name, asked for or not.
func (r *Reader) Has(name string) bool {
	return slices.ContainsFunc(r.src.names(), func(n string) bool { return Fold(n) == Fold(name) })
}

// Names lists the file's columns, asked for or not. In JSON it may grow with any record.
func (r *Reader) Names() []string { return r.src.names() }

// Asked reports whether the i-th of Names is one of the columns in the call to Open.
func (r *Reader) Asked(i int) bool { return isBound(r.bound, i) }

// Field is the current record's value under the i-th of Names. In Parquet it needs ReadEveryColumn.
func (r *Reader) Field(i int) Value { return r.record[i] }

// Present lists those of Names that the current record has, which in JSON may be few of many.
func (r *Reader) Present() []int { return r.src.present() }

// ReadEveryColumn has even a format that can skip columns read them all. It comes before the first record.
func (r *Reader) ReadEveryColumn() error {
	if p, ok := r.src.(*parquetSource); ok {
		return p.project(r.bound, true)
	}
	return nil
}

// OuterKeys are those of the object that holds the list of records, if there is one.
func (r *Reader) OuterKeys() []string {
	if j, ok := r.src.(*jsonSource); ok && j.wrapped {
		return j.outer
	}
	return nil
}

// Value is the current record's value, as the file has it.
func (r *Reader) Value(column int) (Value, error) {
	v := r.value(column)
	if !r.isText(v.Text) {
		return Value{}, r.Errorf(column, "%s", r.encoding.Refusal())
	}
	return v, nil
}

// isText reports whether the bytes behind a text were in the file's encoding.
func (r *Reader) isText(text string) bool {
	return utf8.ValidString(text) && (!r.converted || !strings.ContainsRune(text, utf8.RuneError))
}

func (r *Reader) value(column int) Value {
	b := r.bound[column]
	if b.name == "" {
		return Value{}
	}
	if b.inner != "" {
		_, v := r.inside(b)
		return v
	}
	return r.record[b.index]
}

// filled is the current record's value without the space around it. A blank one is an error.
func (r *Reader) filled(column int) (string, error) {
	v, err := r.Value(column)
	if text := strings.TrimSpace(v.Text); text != "" || err != nil {
		return text, err
	}
	return "", r.Errorf(column, "has no value; fill it in or delete the row")
}

// Errorf describes what is wrong with a value of the current record. The message continues a
// sentence whose subject is that value: `conv.csv:7: output_tokens "-3" ` + "is negative".
func (r *Reader) Errorf(column int, format string, args ...any) error {
	subject := strings.TrimSpace(r.Name(column))
	if v := r.value(column); !v.Blank() {
		subject += " " + Excerpt(v.Text)
	}
	return fmt.Errorf("%s: %s %w", r.Place(), subject, fmt.Errorf(format, args...))
}

// Excerpt quotes the start of a text so that it is safe and short on a terminal.
func Excerpt(text string) string {
	const most = 48
	if utf8.RuneCountInString(text) <= most {
		return strconv.Quote(text)
	}
	return fmt.Sprintf("%.*q...", most, text)
}
