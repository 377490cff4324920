package quality

import (
	"fmt"
	"regexp"
	"strings"
)

// capturing holds the pattern's first group, or else its whole match, against the expected answer.
func capturing(pattern string) (rule, error) {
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
