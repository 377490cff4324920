// Package unread keeps count of what a file holds that its reader passes over, and words it as notes.
//
// A survey never changes how a file is read, so a rule can be added without changing anybody's rows.
package unread

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"

	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
)

// Rule is one kind of thing that would matter if it were read.
type Rule struct {
	// Names matches the names, folded, of the columns that may hold it.
	Names func(folded string) bool
	// EvenIfAsked includes the columns that the reader asked for, since it may not use their every value.
	EvenIfAsked bool
	// Count is how many of the thing a value holds. If it is nil, each value that is not empty counts.
	Count func(name string, v tabular.Value) int
	// Noun, if set, has the note give the sum of the counts or, with Distinct, the number of different values.
	Noun     string
	Distinct bool
	// When, if set, decides whether a column is worth a note.
	When func(Tally) bool
	// Say is what follows from it, and what to do.
	Say string
}

// Tally is what a rule found in one column.
type Tally struct {
	// Rows hold the thing, Of all the file's rows. Count is the number of the rule's Noun.
	Rows, Of, Count int
}

// Named matches whole names against a pattern, in which white space parts the alternatives.
func Named(pattern string) func(folded string) bool {
	return regexp.MustCompile("^(?:" + strings.Join(strings.Fields(pattern), "|") + ")$").MatchString
}

// Survey applies rules to the records of one file.
type Survey struct {
	r       *tabular.Reader
	rules   []*Rule
	rows    int
	columns []*column
	// byIndex has the same columns, for each of the file's that has been held against the rules. inner has the others.
	byIndex [][]*column
	inner   map[innerKey]*column
}

type innerKey struct {
	rule *Rule
	name string
}

// column is one column under one rule.
type column struct {
	Tally
	rule    *Rule
	name    string
	lastRow int
	values  map[uint64]struct{}
}

// New must be called before the first record is read. A column is noted under the first rule that finds fault with it.
func New(r *tabular.Reader, rules ...*Rule) (*Survey, error) {
	return &Survey{r: r, rules: rules, inner: map[innerKey]*column{}}, r.ReadEveryColumn()
}

// Add surveys the current record.
func (s *Survey) Add() {
	s.rows++
	for _, name := range s.r.Names()[len(s.byIndex):] {
		var under []*column
		folded, asked := tabular.Fold(name), s.r.Asked(len(s.byIndex))
		for _, rule := range s.rules {
			if (rule.EvenIfAsked || !asked) && rule.Names(folded) {
				under = append(under, &column{rule: rule, name: strings.TrimSpace(name)})
			}
		}
		s.columns, s.byIndex = append(s.columns, under...), append(s.byIndex, under)
	}
	for _, i := range s.r.Present() {
		for _, c := range s.byIndex[i] {
			c.add(s.rows, s.r.Field(i))
		}
	}
}

// AddInner puts a field that lies inside one of the last record's values under one of the survey's rules.
func (s *Survey) AddInner(rule *Rule, name string, v tabular.Value) {
	c := s.inner[innerKey{rule, name}]
	if c == nil {
		c = &column{rule: rule, name: name}
		s.columns, s.inner[innerKey{rule, name}] = append(s.columns, c), c
	}
	c.add(s.rows, v)
}

var seed = maphash.MakeSeed()

func (c *column) add(row int, v tabular.Value) {
	if v.Empty() {
		return
	}
	n := 1
	if c.rule.Count != nil {
		n = c.rule.Count(c.name, v)
	}
	if n > 0 && c.lastRow != row {
		c.Rows, c.lastRow = c.Rows+1, row
	}
	if c.Count += n; n > 0 && c.rule.Distinct {
		if c.values == nil {
			c.values = map[uint64]struct{}{}
		}
		c.values[maphash.String(seed, v.Text)] = struct{}{}
		c.Count = len(c.values)
	}
}

// mostListed bounds the columns that one note names.
const mostListed = 8

// Notes has the reader's own, and a sentence for each rule that found something.
func (s *Survey) Notes() []string {
	notes := s.r.Notes()
	noted := map[string]bool{}
	for _, rule := range s.rules {
		var found []string
		for _, c := range s.columns {
			if c.Of = s.rows; c.rule == rule && c.Rows > 0 && !noted[c.name] && (rule.When == nil || rule.When(c.Tally)) {
				found, noted[c.name] = append(found, c.String()), true
			}
		}
		if more := len(found) - mostListed; more > 0 {
			found = append(found[:mostListed], words.Plural(more, "more column"))
		}
		if found != nil {
			notes = append(notes, fmt.Sprintf("the file has %s: %s", strings.Join(found, ", and "), rule.Say))
		}
	}
	return notes
}

func (c *column) String() string {
	text := fmt.Sprintf("%s in %s of %s", tabular.Excerpt(c.name), words.Count(int64(c.Rows)), words.Plural(c.Of, "row"))
	if c.rule.Noun != "" {
		return words.Plural(c.Count, c.rule.Noun) + " under " + text
	}
	return text
}
