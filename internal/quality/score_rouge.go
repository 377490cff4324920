package quality

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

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
