package tabular

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// jsonSource reads objects that follow one another, or that are the elements of an array.
type jsonSource struct {
	path    string
	lines   *lineCounter
	dec     *json.Decoder
	inArray bool
	wrapped bool   // the array is a field of an object, which findRecords has read to its end
	bare    string // the key under which a text or a list of messages makes a record; "" to refuse them
	line    int
	raw     json.RawMessage
	keys    []string
	index   map[string]int
	record  []Value
	ahead   bool // the first record was read for its keys, and has yet to be returned
}

func (r *Reader) newJSON(text io.Reader) *jsonSource {
	lines := &lineCounter{text: text}
	j := &jsonSource{path: r.path, lines: lines, dec: json.NewDecoder(lines), index: map[string]int{}}
	for _, c := range r.columns {
		if c.Bare && c.Named == "" {
			j.bare = c.Usual[0]
		}
	}
	return j
}

func (j *jsonSource) names() []string { return j.keys }

func (j *jsonSource) where() string { return fmt.Sprintf(":%d", j.line) }

func (j *jsonSource) next() ([]Value, error) {
	if j.ahead {
		j.ahead = false
		return j.record, nil
	}
	if !j.dec.More() && j.inArray {
		return nil, j.end()
	}
	if err := j.dec.Decode(&j.raw); errors.Is(err, io.EOF) && !j.inArray {
		return nil, io.EOF
	} else if err != nil {
		return nil, j.syntax(err)
	}
	j.line = j.lines.at(j.dec.InputOffset() - int64(len(j.raw)))
	object := gjson.Parse(string(j.raw))
	if j.bare != "" && (object.Type == gjson.String || object.IsArray() && object.Get("0").IsObject()) {
		object = gjson.Parse(fmt.Sprintf("{%q:%s}", j.bare, object.Raw))
	}
	if !object.IsObject() {
		return nil, fmt.Errorf(`%s:%d: %s is not a record; write each as an object, {"name": value}`,
			j.path, j.line, Excerpt(object.Raw))
	}
	clear(j.record)
	var err error
	object.ForEach(func(key, value gjson.Result) bool {
		i, known := j.index[key.Str]
		if !known {
			i = len(j.keys)
			j.index[key.Str], j.keys, j.record = i, append(j.keys, key.Str), append(j.record, Value{})
		}
		v := jsonValue(value)
		if j.record[i].Kind != Absent && j.record[i] != v {
			err = fmt.Errorf("%s:%d: the key %s has two values; delete one", j.path, j.line, Excerpt(key.Str))
		}
		j.record[i] = v
		return err == nil
	})
	return j.record, err
}

// end checks that the array closes, and that no records follow it.
func (j *jsonSource) end() error {
	if _, err := j.dec.Token(); err != nil {
		return j.syntax(err)
	}
	if j.wrapped {
		return io.EOF
	}
	if _, err := j.dec.Token(); !errors.Is(err, io.EOF) {
		return j.syntax(errors.Join(errMoreText, err))
	}
	return io.EOF
}

var errMoreText = errors.New("text follows the array")

func (j *jsonSource) syntax(err error) error {
	var cause string
	switch _, invalid := errors.AsType[*json.SyntaxError](err); {
	case errors.Is(err, errMoreText):
		cause = errMoreText.Error()
	case invalid:
		cause = err.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the file is cut short"
	default:
		return unreadable(j.path, err)
	}
	rest, _ := io.ReadAll(io.LimitReader(j.dec.Buffered(), 256))
	near := strings.TrimLeft(string(rest), " \t\n")
	line := j.lines.at(j.dec.InputOffset() + int64(len(rest)-len(near)))
	near, _, _ = strings.Cut(near, "\n")
	return fmt.Errorf("%s:%d: not valid JSON from %s on (%s); correct or delete that part", j.path, line, Excerpt(near), cause)
}

func jsonValue(v gjson.Result) Value {
	switch v.Type {
	case gjson.Null:
		return Value{}
	case gjson.String:
		return Value{Text, v.Str}
	case gjson.Number:
		return Value{Number, v.Raw}
	case gjson.JSON:
		return Value{Nested, v.Raw}
	}
	return Value{Text, v.Raw}
}

// lineCounter turns offsets into line numbers for a reader that reads ahead.
type lineCounter struct {
	text   io.Reader
	read   int64
	passed int
	ends   []int64 // the line ends that have been read, but not yet passed
}

func (l *lineCounter) Read(p []byte) (int, error) {
	n, err := l.text.Read(p)
	for i, c := range p[:n] {
		if c == '\n' {
			l.ends = append(l.ends, l.read+int64(i))
		}
	}
	l.read += int64(n)
	return n, err
}

// at must be given offsets that do not decrease.
func (l *lineCounter) at(offset int64) int {
	for len(l.ends) > 0 && l.ends[0] < offset {
		l.ends = l.ends[1:]
		l.passed++
	}
	return l.passed + 1
}
