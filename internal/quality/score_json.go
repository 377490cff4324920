package quality

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var codeFence = regexp.MustCompile("(?s)```(?i:json)?(.*?)```")

// findJSON decodes the whole text or else its first fenced block that is JSON.
func findJSON(text string) (value any, found bool) {
	candidates := []string{text}
	for _, m := range codeFence.FindAllStringSubmatch(text, -1) {
		candidates = append(candidates, m[1])
	}
	for _, c := range candidates {
		dec := json.NewDecoder(strings.NewReader(c))
		dec.UseNumber()
		if json.Valid([]byte(c)) && dec.Decode(&value) == nil {
			return value, true
		}
	}
	return nil, false
}

func holdsJSON(text string) bool {
	_, found := findJSON(text)
	return found
}

func equalJSON(output, expected string) bool {
	got, gotFound := findJSON(output)
	want, wantFound := findJSON(expected)
	return gotFound && wantFound && sameValue(got, want)
}

// sameValue compares numbers exactly, as float64 would make neighbouring 64-bit ids equal.
func sameValue(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameValue)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameValue)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || sameNumber(rational(string(a)), rational(string(b))))
	}
	return a == b
}

func checkJSON(expected string) error {
	if !holdsJSON(expected) {
		return errors.New("is not JSON; correct it, or use another scorer")
	}
	return nil
}
