package secret

import (
	"regexp"
	"strings"
)

// Marked reports whether a secret was taken out of a text.
func Marked(text string) bool { return mark.MatchString(text) }

// Hides reports whether marked is the text, with a mark in place of any parts of it. A part lies within
// one line and has no bare quote, so that a mark cannot stand for the fields between two strings.
func Hides(marked, text string) bool {
	parts := mark.Split(marked, -1)
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	pattern, err := regexp.Compile(`\A` + strings.Join(parts, `(?:[^"\n]|\\")+`) + `\z`)
	return err == nil && pattern.MatchString(text)
}
