package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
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

// openJSON positions a source at the first record. An opening brace may start a record or a wrapper
// around all of them, and only what follows it can tell, so the first object is read twice.
func (r *Reader) openJSON(text io.Reader) error {
	j := r.newJSON(text)
	first, err := j.dec.Token()
	if err != nil {
		return j.syntax(err)
	}
	j.inArray = first == json.Delim('[')
	if !j.inArray {
		field := -1
		if first == json.Delim('{') {
			if field, err = j.findRecords(r.columns); err != nil {
				return err
			}
		}
		if j, err = r.restartJSON(); err != nil {
			return err
		}
		if field >= 0 {
			if err := j.enter(field); err != nil {
				return j.syntax(err)
			}
		}
	}
	if _, err := j.next(); errors.Is(err, io.EOF) {
		return fmt.Errorf("%s has no records", r.path)
	} else if err != nil {
		return err
	}
	if j.inArray && !j.wrapped && j.atMessage(r.columns) {
		// The bracket opened the first record, not a list of them.
		if j, err = r.restartJSON(); err != nil {
			return err
		}
		if _, err := j.next(); err != nil {
			return err
		}
	}
	j.ahead, r.src = true, j
	return nil
}

func (r *Reader) restartJSON() (*jsonSource, error) {
	content, _, err := r.openBytes()
	if err != nil {
		return nil, err
	}
	return r.newJSON(decode(content)), nil
}

// atMessage reports whether what was read as a record is one message of a list that can stand for a record.
func (j *jsonSource) atMessage(columns []Column) bool {
	_, isRecord := fit(columns, j.keys)
	has := func(key string) bool { return slices.Contains(j.keys, key) }
	return j.bare != "" && !isRecord && (has("role") && has("content") || has("from") && has("value"))
}

// findRecords reads the rest of the file's first object, and returns the position of its field that
// holds the records, or -1 if the object is itself a record.
func (j *jsonSource) findRecords(columns []Column) (int, error) {
	var keys []string
	var lists, fitting []int
	for j.dec.More() {
		key, inner, err := j.skipField()
		if err != nil {
			return 0, j.syntax(err)
		}
		if inner != nil {
			lists = append(lists, len(keys))
		}
		if _, enough := fit(columns, inner); enough {
			fitting = append(fitting, len(keys))
		}
		keys = append(keys, key)
	}
	if _, err := j.dec.Token(); err != nil {
		return 0, j.syntax(err)
	}
	_, err := j.dec.Token()
	alone := errors.Is(err, io.EOF)
	_, isRecord := fit(columns, keys)
	switch {
	case !alone:
		return -1, nil
	case len(fitting) > 1:
		return 0, fmt.Errorf("%s has records under both %q and %q; put the list to be read in a file of its own",
			j.path, keys[fitting[0]], keys[fitting[1]])
	case len(fitting) == 1:
		return fitting[0], nil
	case len(lists) == 1 && !isRecord:
		return lists[0], nil
	}
	return -1, nil
}

// skipField passes one field, holding no more than one element of a list in memory.
// If the field is a list of objects, inner is the first one's keys.
func (j *jsonSource) skipField() (key string, inner []string, err error) {
	token, err := j.dec.Token()
	if err != nil {
		return "", nil, err
	}
	key, _ = token.(string)
	j.dec.UseNumber()
	if token, err = j.dec.Token(); err != nil {
		return "", nil, err
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return key, nil, nil
	}
	for n := 0; j.dec.More(); n++ {
		if opening == '{' {
			if _, err := j.dec.Token(); err != nil {
				return "", nil, err
			}
		}
		if err := j.dec.Decode(&j.raw); err != nil {
			return "", nil, err
		}
		j.lines.at(j.dec.InputOffset())
		if n == 0 && opening == '[' && bytes.HasPrefix(j.raw, []byte("{")) {
			for k := range gjson.ParseBytes(j.raw).ForEach {
				inner = append(inner, strings.Clone(k.Str))
			}
		}
	}
	_, err = j.dec.Token()
	return key, inner, err
}

// enter moves into the array that is the given field of the outermost object.
func (j *jsonSource) enter(field int) error {
	j.inArray, j.wrapped = true, true
	_, err := j.dec.Token()
	for ; field > 0 && err == nil; field-- {
		_, _, err = j.skipField()
	}
	for keyAndBracket := 2; keyAndBracket > 0 && err == nil; keyAndBracket-- {
		_, err = j.dec.Token()
	}
	return err
}
