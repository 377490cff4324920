package quality

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"assay/internal/lib/tabular"
)

// Scorer gives an answer a score from 0 to 1: its best against any expected answer.
// It is a pure function, safe for concurrent use.
type Scorer func(Answer) float64

// rule is how a built-in scorer scores.
type rule struct {
	against func(output, expected string) float64
	alone   func(output string) bool    // scores an item with no expected answer; nil if it needs one
	check   func(expected string) error // refuses an expected answer that could never score; may be nil

	// A scorer that needs more than texts has these two instead. The error continues a sentence about the expected answer.
	right     func(Answer) bool
	checkItem func(Item) error
}

// builtIn is one version of one scorer.
type builtIn struct {
	name    string
	version int64
	graded  bool // it gives scores between 0 and 1, and not only those two
	rule    rule
	// withPattern gives the rule under a pattern. It is nil for a scorer that takes none.
	withPattern func(pattern string) (rule, error)
}

// builtIns only grows. An audit scores a run's outputs again, so a change to how a scorer scores
// is a new entry with the next version, and the functions of the old one stay as they are.
var builtIns = []builtIn{
	{name: "exact", version: 1, rule: rule{against: binary(equalText)}},
	{name: "contains", version: 1, rule: rule{against: binary(containsText)}},
	{name: "number", version: 1, rule: rule{against: binary(equalNumber), check: checkNumber}},
	{name: "choice", version: 1, rule: rule{against: binary(equalChoice), check: checkChoice}},
	{name: "regex", version: 1, rule: rule{against: binary(matchesExpected), check: checkRegex}, withPattern: capturing},
	{name: "rougeL", version: 1, graded: true, rule: rule{against: rougeL, check: checkRouge}},
	{name: "json", version: 1, rule: rule{against: binary(equalJSON), alone: holdsJSON, check: checkJSON}},
	{name: toolCallScorer, version: 1, rule: rule{right: makesCalls, checkItem: checkCalls}},
	{name: schemaScorer, version: 1, rule: rule{right: meetsSchema, checkItem: checkSchema}},
}

// LatestVersion is the version of a scorer that a new run declares. A program or a person is always version 1.
func LatestVersion(scorer string) int64 {
	latest := int64(1)
	for _, b := range builtIns {
		if b.name == scorer {
			latest = max(latest, b.version)
		}
	}
	return latest
}

func find(name string, version int64) (builtIn, error) {
	var names []string
	for _, b := range builtIns {
		if b.name == name && b.version == version {
			return b, nil
		} else if b.version == 1 {
			names = append(names, b.name)
		}
	}
	if slices.Contains(names, name) {
		return builtIn{}, fmt.Errorf("this assay has the %s scorer up to version %d, and not version %d; use a newer assay", name, LatestVersion(name), version)
	}
	last := len(names) - 1
	return builtIn{}, fmt.Errorf("%q is not a built-in scorer; those are %s and %s", name, strings.Join(names[:last], ", "), names[last])
}

func newRule(name string, version int64, pattern string) (rule, error) {
	b, err := find(name, version)
	switch {
	case pattern == "":
		return b.rule, err
	case b.withPattern != nil:
		return b.withPattern(pattern)
	case err != nil && !External(name):
		return rule{}, err
	}
	return rule{}, fmt.Errorf("the %s scorer takes no pattern; remove it, or use the regex scorer", name)
}

// NewScorer returns one version of a built-in scorer. Only regex takes a pattern.
func NewScorer(name string, version int64, pattern string) (Scorer, error) {
	r, err := newRule(name, version, pattern)
	if err != nil {
		return nil, err
	}
	return func(a Answer) float64 {
		output := tidy(withoutReasoning(a.Output))
		switch {
		case r.right != nil && r.right(a), len(a.Expected) == 0 && r.alone != nil && r.alone(output):
			return 1
		case r.right != nil:
			return 0
		}
		best := 0.0
		for _, e := range a.Expected {
			best = max(best, r.against(output, tidy(e)))
		}
		return best
	}, nil
}

// Check refuses a set with an item that the scorer could never score. Any item suits command and file.
func Check(name, pattern string, items []Item) error {
	if External(name) && pattern == "" {
		return nil
	}
	r, err := newRule(name, LatestVersion(name), pattern)
	if err != nil {
		return err
	}
	for _, item := range items {
		if err := r.accepts(item); err != nil {
			return fmt.Errorf("the %s scorer cannot score item %d (%s): %w", name, item.Index, tabular.Excerpt(item.Prompt), err)
		}
	}
	return nil
}

func (r rule) accepts(item Item) error {
	if r.checkItem != nil {
		if err := r.checkItem(item); err != nil {
			return fmt.Errorf("its expected answer %w", err)
		}
		return nil
	}
	if len(item.Expected) == 0 && r.alone == nil {
		return errors.New("it has no expected answer; give it one, or name the column with columns.expected")
	}
	for _, e := range item.Expected {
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
func Graded(name string) bool {
	b, _ := find(name, LatestVersion(name))
	return b.graded || External(name)
}

// External reports whether a scorer's scores come from outside assay: from the user's program, or from people.
func External(name string) bool { return name == "command" || name == "file" }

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
