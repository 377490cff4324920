package quality

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	emphasis     = regexp.MustCompile("\\\\(?:text|textbf|mathrm|mathbf)\\b|\\\\[()\\[\\]]|[*_`$\"{}]")
	choiceMarker = regexp.MustCompile(`(?i)(?:\b(?:answer|(?:correct|right|best) (?:choice|option))\s*(?:is\b|would be\b|[:=])|\\boxed|####)[\s:]*(?:(?:option|choice|letter)\s+)?`)
	// A small letter counts only in brackets or by itself, since "a" and "e.g." are common.
	labelled     = regexp.MustCompile(`^(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])\)|([A-Za-z])[.:,]?[ \t]*(?:\n|$)|([A-Z])[.:]\s)`)
	capital      = regexp.MustCompile(`^([A-Z])(?:[\s,;!]|[.:](?:\s|$)|$)`)
	asWord       = regexp.MustCompile(`^[AI] +([\pL\d]+)`)
	afterLetter  = []string{"is", "because", "since", "as", "and", "or", "but", "seems", "which"}
	alternative  = regexp.MustCompile(`^\S+ +(?:or|and) +\(?[A-Z](?:\)|[.,]|\s*$)`)
	secondOption = regexp.MustCompile(`\n *\(?B[.):] |\(B\)[^.]*\(C\)`)
	bracketed    = regexp.MustCompile(`\(([A-Z])\)`)
)

// chosenLetter is the letter after the last marker such as "the answer is"; else the label that the
// output opens with; else the only letter that it mentions. It is "" if the output settles on none.
func chosenLetter(output string) string {
	text := strings.TrimSpace(emphasis.ReplaceAllString(output, ""))
	for _, m := range slices.Backward(choiceMarker.FindAllStringIndex(text, -1)) {
		rest := text[m[1]:]
		if letter := openingLetter(rest); letter != "" {
			if alternative.MatchString(rest) {
				return ""
			}
			return letter
		}
	}
	if letter := label(text); letter != "" && !alternative.MatchString(text) && !listsOptions(text) {
		return letter
	}
	var letters []string
	for _, m := range bracketed.FindAllStringSubmatch(text, -1) {
		letters = append(letters, m[1])
	}
	if letters == nil {
		for i := range len(text) {
			if (i == 0 || text[i-1] == ' ' || text[i-1] == '\n') && 'A' <= text[i] && text[i] <= 'Z' {
				if letter := openingLetter(text[i:]); letter != "" {
					letters = append(letters, letter)
				}
			}
		}
	}
	if letters = slices.Compact(letters); len(letters) == 1 {
		return letters[0]
	}
	return ""
}

// label is the letter of an opening such as "(B)", "B)" or "B.".
func label(text string) string {
	if m := labelled.FindStringSubmatch(text); m != nil {
		return strings.ToUpper(strings.Join(m[1:], ""))
	}
	return ""
}

// openingLetter also takes a bare capital, unless it is the article "A" or the pronoun "I".
func openingLetter(text string) string {
	if letter := label(text); letter != "" {
		return letter
	}
	if m := asWord.FindStringSubmatch(text); m != nil && !slices.Contains(afterLetter, m[1]) {
		return ""
	}
	if m := capital.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// listsOptions reports whether the opening "A" is only the first in a list of the options.
func listsOptions(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return label(text) == "A" && strings.Contains(first, " ") && secondOption.MatchString(text)
}

func expectedLetter(expected string) string { return label(strings.TrimSpace(expected)) }

func equalChoice(output, expected string) bool {
	letter := expectedLetter(expected)
	return letter != "" && chosenLetter(output) == letter
}

func checkChoice(expected string) error {
	if expectedLetter(expected) == "" {
		return errors.New(`is not a letter such as B or (B); write it as one, or give the item a "choices" list`)
	}
	return nil
}
