package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	anyObject = `{"properties":{"text":{"type":"string"}}}`
	// stretch follows a string's text if more words may follow. Valid JSON never holds it.
	stretch = "\x00"
	// effort bounds the bytes of schema that are read and of value that are written, in one request.
	effort   = 4 << 20
	maxDepth = 64
)

var errTooLarge = errors.New("it is too large, or asks for too large a value")

// The keywords that a value is made to meet, and those that it cannot be. Any other is an annotation.
var (
	metKeywords = strings.Fields(`type const enum items prefixItems minItems maxItems uniqueItems additionalProperties
		minLength maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf`)
	unmetKeywords = strings.Fields(`not if contains minProperties maxProperties patternProperties propertyNames
		dependencies dependentRequired dependentSchemas unevaluatedItems $dynamicRef`)
)

// instance returns JSON that is valid for a JSON Schema. It is an object unless the schema says otherwise.
func instance(schema string, seed uint64) (string, error) {
	m := &maker{root: gjson.Parse(schema), seed: seed}
	value, err := m.value([]gjson.Result{m.root}, place{})
	if m.spent > effort {
		return "", errTooLarge
	}
	return value, err
}

// A maker makes up values. What fails is left out where the schema allows that,
// which is also how a recursive schema ends.
type maker struct {
	root  gjson.Result
	seed  uint64
	spent int
}

// A place is where a value goes.
type place struct {
	depth int
	refs  []string // that lead to it
}

// demands are those of all the schemas that one value must meet.
type demands struct {
	keywords   map[string]gjson.Result
	names      []string // of properties, in the order of their first mention
	properties map[string][]gjson.Result
	required   map[string]bool
}

func (m *maker) pick(n int) int {
	m.seed = hashInt(m.seed, 0)
	return int(m.seed % uint64(n))
}

func (m *maker) spend(bytes int) error {
	if m.spent += bytes + 16; m.spent > effort {
		return errTooLarge
	}
	return nil
}

// value meets all of schemas, once it has resolved what they refer to and chosen among their branches.
func (m *maker) value(schemas []gjson.Result, at place) (string, error) {
	return m.resolve(nil, schemas, nil, at)
}

func (m *maker) resolve(done, open, choices []gjson.Result, at place) (string, error) {
	if at.depth++; at.depth > maxDepth {
		return "", errTooLarge
	}
	done, open, choices = slices.Clip(done), slices.Clip(open), slices.Clip(choices)
	for ; len(open) > 0; open = open[1:] {
		s := open[0]
		if err := m.spend(len(s.Raw)); err != nil {
			return "", err
		}
		if s.Type == gjson.False {
			return "", errors.New("it allows no value")
		}
		keywords := s.Map()
		done, open = append(done, s), append(open, keywords["allOf"].Array()...)
		for _, name := range []string{"anyOf", "oneOf"} {
			if len(keywords[name].Array()) > 0 {
				choices = append(choices, keywords[name])
			}
		}
		if ref := keywords["$ref"]; ref.Exists() {
			target, err := m.follow(ref.Str, at)
			if err != nil {
				return "", err
			}
			open, at.refs = append(open, target), append(slices.Clip(at.refs), ref.Str)
		}
	}
	if len(choices) == 0 {
		return m.meet(done, at)
	}
	var value string
	err := m.spend(len(choices[0].Raw))
	if err != nil {
		return "", err
	}
	for _, branch := range choices[0].Array() {
		if value, err = m.resolve(done, []gjson.Result{branch}, choices[1:], at); err == nil {
			break
		}
	}
	return value, err
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (m *maker) follow(ref string, at place) (gjson.Result, error) {
	steps, target := strings.Split(ref, "/"), m.root
	if len(steps) > maxDepth {
		return target, errTooLarge
	}
	for _, step := range steps[1:] {
		m.spent += len(target.Raw) / 16 // a search skips far faster than a reading
		target = target.Get(gjson.Escape(pointerEscapes.Replace(step)))
	}
	switch {
	case steps[0] != "#" || !target.Exists():
		return target, fmt.Errorf("$ref %q points to nothing in it", ref)
	case slices.Contains(at.refs, ref):
		return target, fmt.Errorf("$ref %q must hold itself", ref)
	}
	return target, nil
}

func (m *maker) gather(schemas []gjson.Result) (demands, error) {
	d := demands{keywords: map[string]gjson.Result{}, properties: map[string][]gjson.Result{}, required: map[string]bool{}}
	mention := func(name string, schemas ...gjson.Result) {
		if _, seen := d.properties[name]; !seen {
			d.names = append(d.names, name)
		}
		d.properties[name] = append(d.properties[name], schemas...)
	}
	for _, s := range schemas {
		if err := m.spend(len(s.Raw)); err != nil {
			return d, err
		}
		keywords := s.Map()
		for _, name := range unmetKeywords {
			if keywords[name].Exists() {
				return d, fmt.Errorf("it uses %q", name)
			}
		}
		for _, name := range metKeywords {
			if v := keywords[name]; v.Exists() {
				if other, twice := d.keywords[name]; twice && other.Raw != v.Raw {
					return d, fmt.Errorf("it gives one value two different %q", name)
				}
				d.keywords[name] = v
			}
		}
		for name, schema := range keywords["properties"].ForEach {
			mention(name.Str, schema)
		}
		for _, name := range keywords["required"].Array() {
			if name.Type == gjson.String {
				mention(name.Str)
				d.required[name.Str] = true
			}
		}
	}
	return d, nil
}

func (m *maker) meet(schemas []gjson.Result, at place) (value string, err error) {
	d, err := m.gather(schemas)
	if err != nil {
		return "", err
	}
	if only := d.keywords["const"]; only.Exists() {
		return only.Raw, nil
	}
	if allowed := d.keywords["enum"].Array(); len(allowed) > 0 {
		return allowed[m.pick(len(allowed))].Raw, nil
	}
	kinds := d.keywords["type"].Array()
	if len(kinds) == 0 {
		kinds = []gjson.Result{{}}
	}
	for _, kind := range kinds {
		if value, err = m.ofKind(kind.Str, d, at); err == nil {
			break
		}
	}
	return value, err
}

// ofKind also knows Python's names for types, which public sets of tools use.
func (m *maker) ofKind(kind string, d demands, at place) (string, error) {
	switch kind {
	case "object", "dict":
		return m.object(d, at)
	case "array", "tuple":
		return m.array(d, at)
	case "integer", "number", "float":
		return m.number(d.keywords, kind == "integer")
	case "boolean":
		return fmt.Sprint(m.pick(2) == 0), nil
	case "null":
		return "null", nil
	case "", "any":
		if at.depth == 1 || d.names != nil {
			return m.object(d, at)
		}
		fallthrough
	case "string":
		return m.text(d.keywords)
	}
	return "", fmt.Errorf("%q is not a type", kind)
}

func (m *maker) object(d demands, at place) (string, error) {
	var members []string
	for _, name := range d.names {
		schemas := d.properties[name]
		if schemas == nil {
			schemas = []gjson.Result{d.keywords["additionalProperties"]}
		}
		value, err := m.value(schemas, at)
		if err == nil {
			members = append(members, string(encode(name))+":"+value)
		} else if d.required[name] {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return "{" + strings.Join(members, ",") + "}", nil
}

func (m *maker) array(d demands, at place) (string, error) {
	const tries = 100 // at an item that differs from those before it
	first, rest := d.keywords["prefixItems"].Array(), d.keywords["items"]
	if rest.IsArray() {
		first, rest = rest.Array(), gjson.Result{}
	}
	least := d.keywords["minItems"].Float()
	most := min(max(least, 1, float64(len(first))), bound(d.keywords["maxItems"], effort))
	var items []string
	seen := map[string]bool{}
	for repeats := 0; float64(len(items)) < most && repeats < tries; {
		schema := rest
		if len(items) < len(first) {
			schema = first[len(items)]
		}
		item, err := m.value([]gjson.Result{schema}, at)
		if err != nil && float64(len(items)) < least {
			return "", err
		} else if err != nil {
			break
		}
		if d.keywords["uniqueItems"].Bool() && seen[item] {
			repeats++
			continue
		}
		items, seen[item], repeats = append(items, item), true, 0
	}
	if float64(len(items)) < least {
		return "", fmt.Errorf("it needs %v items, and only %d were found", least, len(items))
	}
	return "[" + strings.Join(items, ",") + "]", nil
}

func bound(keyword gjson.Result, otherwise float64) float64 {
	if keyword.Type == gjson.Number {
		return keyword.Num
	}
	return otherwise
}
