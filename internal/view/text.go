package view

import (
	"slices"
	"strings"
)

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// when is the text if the condition holds, and else empty.
func when(condition bool, text string) string { return pick(condition, text, "") }

// around wraps text, unless there is none.
func around(before, text, after string) string { return when(text != "", before+text+after) }

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func lines(parts ...string) string { return joined("\n", parts...) }

func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }

func capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
