package quality

// The rules here are those by which the Berkeley Function Calling Leaderboard checks its Python questions.
// docs/quality.md has them in words, and says where they differ.

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/lib/tabular"
	"assay/internal/request"
)

// acceptedCall is a call that a reply must make.
type acceptedCall struct {
	name string
	// values has all that each parameter may be. Where one of them is "", the parameter may be left out.
	values map[string][]any
	tool   parameters
}

// parameters is as much of a tool's schema as bears on a score. A type that is not one name is any type.
type parameters struct {
	properties map[string]any
	required   []any
}

func (p parameters) typesOf(name string) (own, ofItems string) {
	property, _ := p.properties[name].(map[string]any)
	items, _ := property["items"].(map[string]any)
	own, _ = property["type"].(string)
	ofItems, _ = items["type"].(string)
	return own, ofItems
}

// decodeJSON keeps each number's spelling, which tells an integer from a float.
func decodeJSON(text string, into any) bool {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	return json.Valid([]byte(text)) && dec.Decode(into) == nil
}

var errNotCalls = errors.New(`is not a list of accepted calls; write it as [{"tool": {"parameter": ["a value", "another"]}}]`)

// acceptedCalls refuses calls that no reply could make. Its errors continue a sentence about the item's expected answer.
func acceptedCalls(item Item) ([]acceptedCall, error) {
	var list []map[string]map[string][]any
	if len(item.Expected) != 1 || item.Settings == nil || !decodeJSON(item.Expected[0], &list) || len(list) == 0 {
		return nil, errNotCalls
	}
	var calls []acceptedCall
	for _, entry := range list {
		if len(entry) != 1 {
			return nil, errNotCalls
		}
		for name, values := range entry {
			at := slices.IndexFunc(item.Settings.Tools, func(t request.Tool) bool { return t.Name == toolName(name) })
			if at < 0 {
				return nil, fmt.Errorf("calls %s, which is not among the question's tools; correct the name", tabular.Excerpt(name))
			}
			var schema map[string]any
			decodeJSON(string(item.Settings.Tools[at].Parameters), &schema)
			call := acceptedCall{name: toolName(name), values: values}
			call.tool.properties, _ = schema["properties"].(map[string]any)
			call.tool.required, _ = schema["required"].([]any)
			if err := call.check(); err != nil {
				return nil, fmt.Errorf("calls %s %w", tabular.Excerpt(name), err)
			}
			calls = append(calls, call)
		}
	}
	return calls, nil
}

func (c acceptedCall) check() error {
	for _, required := range c.tool.required {
		if name := fmt.Sprint(required); len(c.values[name]) == 0 {
			return fmt.Errorf("with no value for %s, which the tool requires; give it one", tabular.Excerpt(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		values := c.values[name]
		own, ofItems := c.tool.typesOf(name)
		switch _, declared := c.tool.properties[name]; {
		case len(values) == 0:
			return fmt.Errorf(`with no value for %s; give it one, or "" if it may be left out`, tabular.Excerpt(name))
		case !declared && !optional(values):
			return fmt.Errorf("with %s, which the tool does not have; correct the name", tabular.Excerpt(name))
		case (own == "object" || ofItems == "object") && slices.ContainsFunc(values, hasBareMember):
			return fmt.Errorf(`with an object for %s whose members are not lists of values; write it as {"key": ["a value"]}`, tabular.Excerpt(name))
		}
	}
	return nil
}

func hasBareMember(v any) bool {
	if list, isList := v.([]any); isList {
		return slices.ContainsFunc(list, hasBareMember)
	}
	object, _ := v.(map[string]any)
	return slices.ContainsFunc(slices.Collect(maps.Values(object)), func(member any) bool { return typeOf(member) != "array" })
}

func checkCalls(item Item) error {
	_, err := acceptedCalls(item)
	return err
}

// makesCalls reports whether a reply makes each accepted call once, in any order, and no other.
func makesCalls(a Answer) bool {
	accepted, err := acceptedCalls(a.Item)
	var made []request.Call
	if err != nil || json.Unmarshal([]byte(a.Calls), &made) != nil || len(made) != len(accepted) {
		return false
	}
	fits := make([][]int, len(made))
	for i, call := range made {
		var arguments map[string]any
		if !decodeJSON(cmp.Or(strings.TrimSpace(call.Arguments), "{}"), &arguments) || arguments == nil {
			return false
		}
		for j, c := range accepted {
			if c.name == call.Name && c.takes(arguments) {
				fits[i] = append(fits[i], j)
			}
		}
	}
	return pairsOff(fits)
}

// pairsOff reports whether each row can have one of its columns to itself. Taking the first that is
// free would make the score depend on the order of the calls.
func pairsOff(fits [][]int) bool {
	holder := map[int]int{}
	var place func(row int, tried map[int]bool) bool
	place = func(row int, tried map[int]bool) bool {
		for _, column := range fits[row] {
			if tried[column] {
				continue
			}
			tried[column] = true
			if other, held := holder[column]; !held || place(other, tried) {
				holder[column] = row
				return true
			}
		}
		return false
	}
	for row := range fits {
		if !place(row, map[int]bool{}) {
			return false
		}
	}
	return true
}

func (c acceptedCall) takes(arguments map[string]any) bool {
	for name, values := range c.values {
		if _, given := arguments[name]; !given && (!optional(values) || slices.Contains(c.tool.required, any(name))) {
			return false
		}
	}
	for name, value := range arguments {
		own, ofItems := c.tool.typesOf(name)
		if _, declared := c.tool.properties[name]; !declared || !isAccepted(value, c.values[name], cmp.Or(own, typeOf(value)), ofItems) {
			return false
		}
	}
	return true
}

func optional(values []any) bool { return slices.Contains(values, any("")) }

// typeOf is JSON Schema's name for a value's type, except that 1.0 is no integer.
func typeOf(v any) string {
	switch v := v.(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return "number"
		}
		return "integer"
	}
	return "null"
}

// typeOfFirst is that of the first value other than "", or else the declared one.
func typeOfFirst(values []any, declared string) string {
	if at := slices.IndexFunc(values, func(v any) bool { return v != "" }); at >= 0 {
		return typeOf(values[at])
	}
	return declared
}

func isAccepted(value any, values []any, declared, ofItems string) bool {
	own, written := typeOf(value), typeOfFirst(values, declared)
	if own == "integer" && declared == "number" {
		own = declared
	}
	list, _ := value.([]any)
	switch {
	case own != declared && own != written, own == declared && ofItems != "" && !itemsAreTyped(list, values, ofItems):
		return false
	case written != declared:
		// An answer of another type than the tool's names a variable, whose spelling counts.
		return slices.ContainsFunc(values, func(v any) bool { return sameValue(value, v) })
	}
	return slices.ContainsFunc(values, func(v any) bool {
		items, isList := v.([]any)
		switch {
		case own == "object":
			return fitsObject(value, v)
		case own != "array":
			return alike(value, v)
		case ofItems == "object":
			return (isList || v == "") && slices.EqualFunc(list, items, fitsObject)
		}
		return (isList || v == "") && slices.EqualFunc(list, items, alike)
	})
}

// itemsAreTyped reports whether a list's items have the declared type, or that of an accepted list's.
func itemsAreTyped(list, values []any, declared string) bool {
	return slices.ContainsFunc(values, func(v any) bool {
		items, isList := v.([]any)
		written := typeOfFirst(items, declared)
		return !isList || !slices.ContainsFunc(list, func(item any) bool { return typeOf(item) != declared && typeOf(item) != written })
	})
}

// fitsObject holds an object against one that has a list of values for each key.
func fitsObject(value, accepted any) bool {
	got, isObject := value.(map[string]any)
	want, wantsObject := accepted.(map[string]any)
	for key := range got {
		if _, known := want[key]; !known {
			return false
		}
	}
	for key, list := range want {
		values, _ := list.([]any)
		member, given := got[key]
		if given && !slices.ContainsFunc(values, func(v any) bool { return alike(member, v) }) || !given && !optional(values) {
			return false
		}
	}
	return isObject && wantsObject
}

var unpunctuated = strings.NewReplacer(" ", "", ",", "", ".", "", "/", "", "-", "", "_", "", "*", "", "^", "", "'", `"`)

func bare(text string) string { return strings.ToLower(unpunctuated.Replace(text)) }

// alike is sameValue, except that two strings may differ in case, spaces and some punctuation.
func alike(a, b any) bool {
	x, isText := a.(string)
	if y, alsoText := b.(string); isText && alsoText {
		return bare(x) == bare(y)
	}
	return sameValue(a, b)
}
