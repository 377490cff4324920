package quality

import (
	"errors"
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

// rougeWords splits as the rouge-score package does without its stemmer: into runs of a-z and 0-9.
func rougeWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(c rune) bool {
		return c >= utf8.RuneSelf || !isLetter(byte(c)) && !isDigit(byte(c))
	})
}

// rougeL is the F1 of the longest common subsequence of words, which reduces to 2·LCS / (m + n).
func rougeL(output, expected string) float64 {
	a, b := rougeWords(output), rougeWords(expected)
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	longest := make([]int, len(b)+1)
	for _, word := range a {
		diagonal := 0
		for j := range b {
			above := longest[j+1]
			if word == b[j] {
				longest[j+1] = diagonal + 1
			} else {
				longest[j+1] = max(above, longest[j])
			}
			diagonal = above
		}
	}
	return float64(2*longest[len(b)]) / float64(len(a)+len(b))
}

func checkRouge(expected string) error {
	seen, unseen := len(strings.Join(rougeWords(expected), "")), 0
	for _, c := range expected {
		if c >= utf8.RuneSelf && unicode.IsLetter(c) {
			unseen++
		}
	}
	if seen <= unseen {
		return errors.New("is mostly not in a-z and 0-9, which are all that ROUGE counts; use the command scorer")
	}
	return nil
}
