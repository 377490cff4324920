package tabular

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var signedNumber = regexp.MustCompile(`^[-+]\d+(\.\d+)?([eE][-+]?\d+)?$`)

// EscapeFormula returns text for a CSV cell, with an apostrophe in front if a spreadsheet could take it for
// a formula. Negative numbers are left as they are.
func EscapeFormula(text string) string {
	visible := strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	first, _ := utf8.DecodeRuneInString(visible)
	if strings.ContainsRune("=+-@＝＋－＠", first) && !signedNumber.MatchString(text) {
		return "'" + text
	}
	return text
}
