// Package unread keeps count of what a file holds that its reader passes over, and words it as notes.
//
// A survey never changes how a file is read, so a rule can be added without changing anybody's rows.
package unread

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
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
	named   int // how many of the file's columns have been held against the rules
	columns []*column
}

// column is one column under one rule.
type column struct {
	Tally
	rule    *Rule
	name    string
	index   int // negative for a field inside a value
	lastRow int
	values  map[uint64]struct{}
}

// New must be called before the first record is read. A column is noted under the first rule that finds fault with it.
func New(r *tabular.Reader, rules ...*Rule) (*Survey, error) {
	return &Survey{r: r, rules: rules}, r.ReadEveryColumn()
}

// Add surveys the current record.
func (s *Survey) Add() {
	s.rows++
	for names := s.r.Names(); s.named < len(names); s.named++ {
		name := strings.TrimSpace(names[s.named])
		for _, rule := range s.rules {
			if rule.Names(tabular.Fold(name)) && (rule.EvenIfAsked || !s.r.Asked(s.named)) {
				s.columns = append(s.columns, &column{rule: rule, name: name, index: s.named})
			}
		}
	}
	for _, c := range s.columns {
		if c.index >= 0 {
			c.add(s.rows, s.r.Field(c.index))
		}
	}
}

// AddInner puts a field that lies inside one of the last record's values under one of the survey's rules.
func (s *Survey) AddInner(rule *Rule, name string, v tabular.Value) {
	i := slices.IndexFunc(s.columns, func(c *column) bool { return c.rule == rule && c.name == name })
	if i < 0 {
		i, s.columns = len(s.columns), append(s.columns, &column{rule: rule, name: name, index: -1})
	}
	s.columns[i].add(s.rows, v)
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

// Notes has a sentence for each rule that found something.
func (s *Survey) Notes() []string {
	var notes []string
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
