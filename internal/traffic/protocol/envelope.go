package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"assay/internal/request"
)

// envelope is a JSON body less what each request puts in it, so that the shared fields are marshalled once.
type envelope struct {
	fields   []byte // at least one, with no closing brace
	capKey   []byte
	saltFrom int // where the salt field's text starts in fields, or 0
}

func newEnvelope(fields map[string]any, capField, saltField string) (envelope, error) {
	text, err := json.Marshal(fields)
	if err != nil {
		return envelope{}, fmt.Errorf("body: %w", err)
	}
	e := envelope{fields: text[:len(text)-1], capKey: fmt.Appendf(nil, ",%s:", mustMarshal(capField))}
	key := append(mustMarshal(saltField), ':', '"')
	if at := bytes.Index(e.fields, key); saltField != "" && at >= 0 {
		e.saltFrom = at + len(key)
	}
	return e, nil
}

// fill appends the body of r, whose input is the value of one field.
func (e envelope) fill(dst []byte, r *request.Request, field string, input any) []byte {
	const spare = 32 // for punctuation and the cap's digits
	value := mustMarshal(input)
	dst = slices.Grow(dst, len(e.fields)+len(r.Salt)+len(field)+len(value)+len(e.capKey)+spare)
	dst = append(dst, e.fields[:e.saltFrom]...)
	if r.Salt != "" && e.saltFrom > 0 {
		salt := mustMarshal(r.Salt)
		dst = append(dst, salt[1:len(salt)-1]...)
	}
	dst = append(dst, e.fields[e.saltFrom:]...)
	dst = append(append(dst, `,"`+field+`":`...), value...)
	if r.MaxTokens > 0 {
		dst = strconv.AppendInt(append(dst, e.capKey...), int64(r.MaxTokens), 10)
	}
	return append(dst, '}')
}

// merge lays extra over defaults. A null removes a default, for servers that refuse the field.
func merge(defaults, extra map[string]any) {
	for name, value := range extra {
		old, had := defaults[name]
		oldObject, wasObject := old.(map[string]any)
		switch object, isObject := value.(map[string]any); {
		case had && value == nil:
			delete(defaults, name)
		case wasObject && isObject:
			merge(oldObject, object)
		default:
			defaults[name] = value
		}
	}
}

// mustMarshal is for strings and structs of them, which cannot fail.
func mustMarshal(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
