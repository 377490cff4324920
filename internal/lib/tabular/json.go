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

	"assay/internal/lib/charset"
)

// jsonSource reads objects that follow one another, or that are the elements of an array.
type jsonSource struct {
	path    string
	lines   lineCounter
	dec     *json.Decoder
	inArray bool
	wrapped bool     // the array is a field of an object, which findRecords has read to its end
	outer   []string // that object's keys
	bare    string   // the key under which a text or a list of messages makes a record; "" to refuse them
	line    int
	raw     json.RawMessage
	keys    []string
	index   map[string]int
	record  []Value
	given   []int // the keys that the record has
	ahead   bool  // the first record has been read, and has yet to be returned
}

// openJSON positions a source at the first record. A file may open with its first record or with
// what holds them all, and only what follows can tell, so its start may be read twice.
func openJSON(path string, file input, text io.Reader, encoding charset.Encoding, wanted *matcher) (*jsonSource, error) {
	j := newJSONSource(path, text, wanted)
	opening, err := j.dec.Token()
	if err != nil {
		return nil, j.syntax(err)
	}
	var listAt int64
	switch opening {
	case json.Delim('['):
		j.inArray = true
		if err := j.readAhead(); err != nil || !j.atMessage(wanted) {
			return j, err
		}
	case json.Delim('{'):
		if listAt, err = j.findRecords(wanted); err != nil {
			return nil, err
		}
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, fmt.Errorf("%s cannot be read twice (%w); save it in a file", path, err)
	}
	content, _, err := unpack(path, file)
	if err != nil {
		return nil, err
	}
	outer := j.outer
	j = newJSONSource(path, decode(content, encoding), wanted)
	j.inArray, j.wrapped, j.outer = listAt > 0, listAt > 0, outer
	for j.dec.InputOffset() < listAt {
		if _, err := j.dec.Token(); err != nil {
			return nil, j.syntax(err)
		}
		j.lines.at(j.dec.InputOffset())
	}
	return j, j.readAhead()
}

func newJSONSource(path string, text io.Reader, wanted *matcher) *jsonSource {
	j := &jsonSource{path: path, index: map[string]int{}}
	j.dec = json.NewDecoder(io.TeeReader(text, &j.lines.unread))
	j.dec.UseNumber() // or Token would fail on a number beyond a float64, in a field that nobody asked for
	for _, c := range wanted.columns {
		if c.Bare && c.Named == "" {
			j.bare = c.Usual[0]
		}
	}
	return j
}

// readAhead reads the first record for its keys.
func (j *jsonSource) readAhead() error {
	_, err := j.next()
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s has no records", j.path)
	}
	j.ahead = true
	return err
}

func (j *jsonSource) names() []string { return j.keys }

func (j *jsonSource) present() []int { return j.given }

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
	for _, i := range j.given {
		j.record[i] = Value{}
	}
	j.given = j.given[:0]
	var err error
	object.ForEach(func(key, value gjson.Result) bool {
		i, known := j.index[key.Str]
		if !known && len(j.keys) == mostColumns {
			err = tooWide(j.path)
			return false
		} else if !known {
			i = len(j.keys)
			j.index[key.Str], j.keys, j.record = i, append(j.keys, key.Str), append(j.record, Value{})
		}
		v := jsonValue(value)
		if j.record[i].Kind != Absent && j.record[i] != v {
			err = fmt.Errorf("%s:%d: the key %s has two values; delete one", j.path, j.line, Excerpt(key.Str))
		}
		if j.record[i].Kind == Absent && v.Kind != Absent {
			j.given = append(j.given, i)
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

// atMessage reports whether what was read as a record is one message of a list that can stand for a record.
func (j *jsonSource) atMessage(wanted *matcher) bool {
	_, isRecord := wanted.fit(j.keys)
	has := func(key string) bool { return slices.Contains(j.keys, key) }
	return j.bare != "" && !isRecord && (has("role") && has("content") || has("from") && has("value"))
}

// findRecords reads the rest of the file's first object, and returns the offset at which its list
// of records begins, or 0 if the object is itself a record.
func (j *jsonSource) findRecords(wanted *matcher) (int64, error) {
	var lists, fitting []field
	for j.dec.More() {
		f, err := j.skipField()
		if err != nil {
			return 0, j.syntax(err)
		}
		j.outer = append(j.outer, f.key)
		if f.itemKeys == nil {
			continue
		}
		lists = append(lists, f)
		if _, enough := wanted.fit(f.itemKeys); enough {
			fitting = append(fitting, f)
		}
	}
	if _, err := j.dec.Token(); err != nil {
		return 0, j.syntax(err)
	}
	_, err := j.dec.Token()
	switch _, isRecord := wanted.fit(j.outer); {
	case !errors.Is(err, io.EOF): // another record follows
	case len(fitting) > 1 && fitting[0].key == fitting[1].key:
		return 0, fmt.Errorf("%s has the key %q twice, each with a list of records; make them one list", j.path, fitting[0].key)
	case len(fitting) > 1:
		return 0, fmt.Errorf("%s has records under both %q and %q; put the list to be read in a file of its own",
			j.path, fitting[0].key, fitting[1].key)
	case len(fitting) == 1:
		return fitting[0].offset, nil
	case len(lists) == 1 && !isRecord:
		return lists[0].offset, nil
	}
	return 0, nil
}

// field is one member of a file's outermost object.
type field struct {
	key      string
	offset   int64    // just after its value's first token
	itemKeys []string // those of the first item, if it is a list of objects
}

// skipField holds no more than one item of a list in memory.
func (j *jsonSource) skipField() (f field, err error) {
	key, err := j.dec.Token()
	if err != nil {
		return f, err
	}
	f.key, _ = key.(string)
	opening, err := j.dec.Token()
	if _, nested := opening.(json.Delim); !nested {
		return f, err
	}
	f.offset = j.dec.InputOffset()
	for n := 0; j.dec.More(); n++ {
		if opening == json.Delim('{') {
			if _, err := j.dec.Token(); err != nil {
				return f, err
			}
		}
		if err := j.dec.Decode(&j.raw); err != nil {
			return f, err
		}
		j.lines.at(j.dec.InputOffset())
		if n == 0 && opening == json.Delim('[') && j.raw[0] == '{' {
			for k := range gjson.ParseBytes(j.raw).ForEach {
				f.itemKeys = append(f.itemKeys, k.Str)
			}
		}
	}
	_, err = j.dec.Token()
	return f, err
}

// lineCounter turns offsets into line numbers for a decoder that reads ahead.
type lineCounter struct {
	unread bytes.Buffer // from offset on
	offset int64
	passed int
}

// at must be given offsets that do not decrease. It frees the text before them.
func (l *lineCounter) at(offset int64) int {
	l.passed += bytes.Count(l.unread.Next(int(offset-l.offset)), []byte("\n"))
	l.offset = offset
	return l.passed + 1
}
