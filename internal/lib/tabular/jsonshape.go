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
