package protocol

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"assay/internal/request"
)

// dialect is all that tells one API from another.
type dialect struct {
	// inputs and caps are the fields that a request fills. The first cap is the usual one, and an API with none has no output.
	inputs, caps []string
	// reserved are other fields that an experiment's body may not set.
	reserved []string
	// neededCap is sent for a request with no cap, if the API must have one.
	neededCap int
	// whole means that output is not streamed.
	whole bool
	// defaults are the body's fields beside model and stream.
	defaults func(Options) map[string]any

	carries func(*request.Request) error
	// settings writes with override. Shared has the members that it may build on.
	settings func(w *writer, s *request.Settings, shared members)
	input    func(w *writer, r *request.Request)
	decoder  func(*Options) Decoder
}

func (d dialect) api() API {
	return API{New: d.newEnvelope, Fields: slices.Concat(d.inputs, []string{"stream", "model"}, d.reserved), CapFields: d.caps, carries: d.carries}
}

// envelope is a JSON body less what each request puts in it, so that the shared fields are marshalled once.
type envelope struct {
	dialect
	options Options
	shared  members
	capKey  []byte
}

func (d dialect) newEnvelope(o Options) (Protocol, error) {
	e := &envelope{dialect: d, options: o}
	fromWorkload := slices.Concat(d.inputs, d.caps)
	fields := map[string]any{}
	if d.defaults != nil {
		fields = d.defaults(o)
	}
	if e.generates() {
		capField := cmp.Or(o.CapField, d.caps[0])
		fields["stream"], fromWorkload, e.capKey = e.Streams(), append(fromWorkload, capField), append(mustMarshal(capField), ':')
	}
	for _, name := range fromWorkload {
		if _, set := o.Body[name]; set {
			return nil, fmt.Errorf("body field %q comes from the workload; remove it", name)
		}
	}
	if n := o.Body["n"]; n != nil && fmt.Sprint(n) != "1" {
		return nil, errors.New(`body field "n" must be 1: several answers in one stream have no time per token`)
	}
	if o.Model != "" {
		fields["model"] = o.Model
	}
	merge(fields, o.Body)
	if _, set := fields["temperature"]; o.Greedy && !set && e.generates() {
		fields["temperature"] = 0
	}
	if on, _ := fields["stream"].(bool); !on && e.Streams() {
		return nil, errors.New(`body field "stream" must be true: only a stream shows when tokens come`)
	}
	var err error
	e.shared, err = membersOf(fields)
	return e, err
}

func (e *envelope) generates() bool { return len(e.caps) > 0 }

func (e *envelope) Streams() bool { return e.generates() && !e.whole }

func (e *envelope) NewDecoder() Decoder { return e.decoder(&e.options) }

// writers are reused, so that a body is allocated once and at its size, which is known only when its text has been escaped.
var writers = sync.Pool{New: func() any { return &writer{calls: map[string]int{}} }}

func (e *envelope) Encode(dst []byte, r *request.Request) ([]byte, error) {
	if err := e.carries(r); err != nil {
		return nil, err
	}
	w := writers.Get().(*writer)
	defer writers.Put(w)
	w.text, w.own = append(w.text[:0], '{'), w.own[:0]
	if r.Adapter != "" {
		w.override("model").quote(r.Adapter)
	}
	if r.Settings != nil && e.settings != nil {
		e.settings(w, r.Settings, e.shared)
	}
	for _, m := range e.shared {
		switch {
		case slices.Contains(w.own, m.name):
		case m.name == e.options.SaltField && m.value[0] == '"':
			w.next().json(m.key).raw(`"`).escape(r.Salt).json(m.value[1:])
		default:
			w.next().json(m.key).json(m.value)
		}
	}
	e.input(w, r)
	if limit := cmp.Or(r.MaxTokens, e.neededCap); limit > 0 && e.generates() {
		w.text = strconv.AppendInt(w.next().json(e.capKey).text, int64(limit), 10)
	}
	return append(dst, w.raw("}").text...), nil
}

// members are those of a JSON object, in the order of their names.
type members []member

type member struct {
	name       string
	key, value []byte  // as JSON; the key has its colon
	inner      members // of a value that is an object
}

func membersOf(object map[string]any) (all members, err error) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		m := member{name: name, key: append(mustMarshal(name), ':')}
		inner, _ := object[name].(map[string]any)
		if m.value, err = json.Marshal(object[name]); err != nil {
			return nil, fmt.Errorf("body: %w", err)
		}
		if m.inner, err = membersOf(inner); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	return all, nil
}

// within returns the members of the object of that name, if there is one.
func (ms members) within(name string) members {
	if i := slices.IndexFunc(ms, func(m member) bool { return m.name == name }); i >= 0 {
		return ms[i].inner
	}
	return nil
}

// amend overrides an object of the body with all of its members but one, and starts that one. The caller closes the object.
func (w *writer) amend(shared members, object, name string) *writer {
	w.override(object).raw("{")
	for _, m := range shared.within(object) {
		if m.name != name {
			w.next().json(m.key).json(m.value)
		}
	}
	return w.key(name)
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
