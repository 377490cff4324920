package quality

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"assay/internal/lib/tabular"
)

// Scorer gives an output a score from 0 to 1: its best against any expected answer.
// It is a pure function, safe for concurrent use.
type Scorer func(output string, expected []string) float64

// rule is a built-in scorer.
type rule struct {
	against func(output, expected string) float64
	alone   func(output string) bool    // scores an item with no expected answer; nil if it needs one
	check   func(expected string) error // refuses an expected answer that could never score; may be nil
}

func newRule(name, pattern string) (rule, error) {
	if pattern != "" && name != "regex" {
		return rule{}, fmt.Errorf("the %s scorer takes no pattern; remove it, or use the regex scorer", name)
	}
	switch name {
	case "exact":
		return rule{against: binary(equalText)}, nil
	case "contains":
		return rule{against: binary(containsText)}, nil
	case "number":
		return rule{against: binary(equalNumber), check: checkNumber}, nil
	case "choice":
		return rule{against: binary(equalChoice), check: checkChoice}, nil
	case "rougeL":
		return rule{against: rougeL, check: checkRouge}, nil
	case "json":
		return rule{against: binary(equalJSON), alone: holdsJSON, check: checkJSON}, nil
	case "regex":
		return regexRule(pattern)
	}
	return rule{}, fmt.Errorf("%q is not a built-in scorer; those are exact, contains, number, choice, regex, rougeL and json", name)
}

// NewScorer returns a built-in scorer. Only regex takes a pattern.
func NewScorer(name, pattern string) (Scorer, error) {
	r, err := newRule(name, pattern)
	if err != nil {
		return nil, err
	}
	return func(output string, expected []string) float64 {
		output = tidy(withoutReasoning(output))
		if len(expected) == 0 && r.alone != nil && r.alone(output) {
			return 1
		}
		best := 0.0
		for _, e := range expected {
			best = max(best, r.against(output, tidy(e)))
		}
		return best
	}, nil
}

// Check refuses a set with an item that the scorer could never score. Any item suits command and file.
func Check(name, pattern string, items []Item) error {
	if external(name) && pattern == "" {
		return nil
	}
	r, err := newRule(name, pattern)
	if err != nil {
		return err
	}
	for _, item := range items {
		if err := r.accepts(item.Expected); err != nil {
			return fmt.Errorf("the %s scorer cannot score item %d (%s): %w", name, item.Index, tabular.Excerpt(item.Prompt), err)
		}
	}
	return nil
}

func (r rule) accepts(expected []string) error {
	if len(expected) == 0 && r.alone == nil {
		return errors.New("it has no expected answer; give it one, or name the column with columns.expected")
	}
	for _, e := range expected {
		if e = tidy(e); e == "" {
			return errors.New("an expected answer is blank; fill it in")
		}
		if r.check == nil {
			continue
		}
		if err := r.check(e); err != nil {
			return fmt.Errorf("the expected answer %s %w", tabular.Excerpt(e), err)
		}
	}
	return nil
}

// Graded reports whether a scorer can give scores between 0 and 1, and not only those two.
func Graded(name string) bool { return name == "rougeL" || external(name) }

func external(name string) bool { return name == "command" || name == "file" }

func binary(right func(output, expected string) bool) func(output, expected string) float64 {
	return func(output, expected string) float64 {
		if right(output, expected) {
			return 1
		}
		return 0
	}
}

// withoutReasoning drops the thinking that some servers stream as content and others apart from it,
// so that one model scores the same on both. Thinking that never ended leaves no answer.
func withoutReasoning(output string) string {
	if _, answer, ended := strings.Cut(output, "</think>"); ended {
		return answer
	}
	if strings.HasPrefix(strings.TrimSpace(output), "<think>") {
		return ""
	}
	return output
}

// tidy removes differences that a reader cannot see.
func tidy(text string) string {
	return norm.NFC.String(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))
}

func regexRule(pattern string) (rule, error) {
	if pattern == "" {
		return rule{against: binary(matchesExpected), check: checkRegex}, nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return rule{}, fmt.Errorf("pattern %q is not a regular expression in RE2 syntax: %w", pattern, err)
	}
	captures := func(output, expected string) bool {
		m := re.FindStringSubmatch(output)
		return m != nil && equalText(strings.TrimSpace(m[min(1, len(m)-1)]), expected)
	}
	return rule{against: binary(captures), alone: re.MatchString}, nil
}

func matchesExpected(output, expected string) bool {
	re, err := regexp.Compile(expected)
	return err == nil && expected != "" && re.MatchString(output)
}

func checkRegex(expected string) error {
	if _, err := regexp.Compile(expected); err != nil {
		return fmt.Errorf("is not a regular expression in RE2 syntax: %w", err)
	}
	return nil
}
