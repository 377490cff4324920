package sim

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const maxBodyBytes = 32 << 20

// readRequest reads the body to its end: only then does net/http notice a
// client that hangs up.
func readRequest(w http.ResponseWriter, r *http.Request, read func(members) *request) (*request, *refusal) {
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), maxBodyBytes)))
	_, err := io.CopyBuffer(&body, http.MaxBytesReader(w, r.Body, maxBodyBytes), make([]byte, 4096))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &refusal{http.StatusRequestEntityTooLarge, "request_too_large", "the body is over 32 MiB"}
	}
	if err != nil {
		return nil, invalid("cannot read the request: %v", err)
	}
	return parseRequest(body.String(), read)
}

// parseRequest reads a route's own fields with read, and then those of every route.
func parseRequest(body string, read func(members) *request) (*request, *refusal) {
	// gjson is several times faster on a long prompt, but only encoding/json bounds its depth and says what is wrong.
	if strings.Count(body, "[")+strings.Count(body, "{") > 100_000 || !gjson.Valid(body) {
		if err := json.Unmarshal([]byte(body), new(json.RawMessage)); err != nil {
			return nil, invalid("cannot read the request: %v", err)
		}
	}
	var refused *refusal
	top := field{Result: gjson.Parse(body), refused: &refused}.object()
	r := read(top)
	r.model = top.get("model").Str
	r.salt = top.get("cache_salt").text()
	r.handoff = readHandoff(top)
	r.ignoreEOS = top.get("ignore_eos").flag()
	r.stream = top.get("stream").flag()
	return r, refused
}

// A field is a value in a request's body. One that is absent or null reads as
// zero. So does one of the wrong type, and the first such is why the request is refused.
type field struct {
	gjson.Result
	path    string
	refused **refusal
}

// members are the fields of an object.
type members struct {
	field
	byName map[string]gjson.Result
}

func (m members) get(name string) field {
	path := name
	if m.path != "" {
		path = m.path + "." + name
	}
	return field{m.byName[name], path, m.refused}
}

func (f field) given() bool { return f.Type != gjson.Null }

func (f field) must(ok bool, what string) bool {
	if !ok && *f.refused == nil {
		if f.path == "" {
			f.path = "the body"
		}
		*f.refused = invalid("%s must %s", f.path, what)
	}
	return ok
}

func (f field) required() field {
	f.must(f.given(), "be given")
	return f
}

func (f field) is(ok bool, kind string) bool { return f.given() && f.must(ok, "be "+kind) }

func (f field) text() string {
	f.is(f.Type == gjson.String, "a string")
	return f.Str
}

func (f field) oneOf(known ...string) string {
	if f.given() && !slices.Contains(known, f.Str) {
		f.must(false, "be one of "+strings.Join(known, ", "))
	}
	return f.Str
}

func (f field) flag() bool { return f.is(f.IsBool(), "true or false") && f.Bool() }

func (f field) integer() *int {
	if n, err := strconv.Atoi(f.Raw); f.is(err == nil, "an integer") {
		return &n
	}
	return nil
}

func (f field) object() members {
	if !f.is(f.IsObject(), "an object") {
		return members{field: field{path: f.path, refused: f.refused}}
	}
	return members{f, f.Map()}
}

// rawObject is an object as it was sent, for one whose fields are the client's own.
func (f field) rawObject() string {
	if !f.is(f.IsObject(), "an object") {
		return ""
	}
	return f.Raw
}

func (f field) list() []field {
	if !f.is(f.IsArray(), "a list") {
		return nil
	}
	var items []field
	for i, item := range f.Array() {
		items = append(items, field{item, f.path + "[" + strconv.Itoa(i) + "]", f.refused})
	}
	return items
}

// content reads a string, or a list whose entries read turns into parts.
func (f field) content(read func(members) []part) []part {
	if !f.IsArray() {
		f.is(f.Type == gjson.String, "a string or a list")
		return []part{{text: f.Str}}
	}
	var parts []part
	for _, item := range f.list() {
		parts = append(parts, read(item.object())...)
	}
	return parts
}
