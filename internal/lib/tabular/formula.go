package tabular

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var signedNumber = regexp.MustCompile(`^[-+]\d+(\.\d+)?([eE][-+]?\d+)?$`)

// EscapeFormula puts an apostrophe before a CSV cell that a spreadsheet would run as a formula.
// A signed number stays a number.
func EscapeFormula(text string) string {
	visible := strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	first, _ := utf8.DecodeRuneInString(visible)
	if strings.ContainsRune("=+-@＝＋－＠", first) && !signedNumber.MatchString(text) {
		return "'" + text
	}
	return text
}
