package quality

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func equalText(output, expected string) bool { return expected != "" && output == expected }

// containsText ignores letter case and spacing. A match inside a longer word or number does not
// count: "no" is not in "know", nor 4 in 42 or 4.5.
func containsText(output, expected string) bool {
	output, expected = loosen(output), loosen(expected)
	for from := 0; expected != ""; {
		i := strings.Index(output[from:], expected)
		if i < 0 {
			break
		}
		if start := from + i; !splitsWord(output, start) && !splitsWord(output, start+len(expected)) {
			return true
		}
		from += i + 1
	}
	return false
}

func loosen(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Join(strings.Fields(text), " ")), "’", "'")
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return inWord(before) && inWord(after) || marksDigits(text, at) || marksDigits(text, at-1)
}

// inWord covers scripts that put spaces between words; in the others a match may start anywhere.
func inWord(c rune) bool {
	return '0' <= c && c <= '9' || unicode.In(c, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

// marksDigits reports whether text[i] is a point or a comma inside a number.
func marksDigits(text string, i int) bool {
	return i > 0 && i+1 < len(text) && (text[i] == '.' || text[i] == ',') && isDigit(text[i-1]) && isDigit(text[i+1])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
