package tabular

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
)

// Column describes a column to find. Names match whatever their letter case, spacing and
// punctuation. A name such as "usage.prompt_tokens" also reaches into a nested object.
type Column struct {
	What     string   // for messages, such as "output-length"
	Option   string   // the setting with which a user names it, such as "columns.output"; may be empty
	Named    string   // that setting's value; a column that was named is never optional
	Usual    []string // a file with two of these is ambiguous
	Fallback []string // tried when the file has none of Usual
	Optional bool
	Either   bool // a line is the header only if it has one of the optional columns that are marked so
	Bare     bool // a text in a record's place is this column's value: a line where it is the only column, or in JSON a text or a list of messages
}

type binding struct {
	name  string
	index int
	inner string // paths inside the column's JSON, one a line; a record's first that has a value counts
}

func isBound(bound []binding, index int) bool {
	return slices.ContainsFunc(bound, func(b binding) bool { return b.name != "" && b.index == index })
}

func (c Column) required() bool { return !c.Optional || c.Named != "" }

// mostColumns is as many as a spreadsheet holds.
const mostColumns = 16_384

func tooWide(place string) error {
	return fmt.Errorf("%s has over %s columns; keep those that are read, with a row for each record", place, words.Count(mostColumns))
}

func (r *Reader) bind() error {
	names := r.src.names()
	bound := make([]binding, len(r.columns))
	for i, found := range r.wanted.candidates(names) {
		c := r.columns[i]
		// A column that the user gave one role is no candidate for another.
		found = slices.DeleteFunc(found, func(b binding) bool {
			return c.Named == "" && slices.ContainsFunc(r.columns, func(o Column) bool { return Fold(o.Named) == Fold(b.name) })
		})
		if len(found) == 1 && r.bound != nil && r.bound[i].name != "" && r.bound[i] != found[0] {
			found = append(found, r.bound[i])
		}
		switch {
		case len(found) > 1 && names[found[0].index] == names[found[1].index]:
			return fmt.Errorf("%s has two columns named %q (numbers %d and %d), and either could be the %s column; delete or rename one",
				r.path, names[found[0].index], found[0].index+1, found[1].index+1, c.What)
		case len(found) > 1:
			remedy := "rename one"
			if c.Option != "" {
				remedy = "name one with " + c.Option
			}
			return fmt.Errorf("%s has both %q and %q, and either could be the %s column; %s",
				r.path, found[0].name, found[1].name, c.What, remedy)
		case len(found) == 1:
			bound[i] = found[0]
		case c.required():
			return r.Missing(i)
		}
	}
	r.bound = bound
	if p, ok := r.src.(*parquetSource); ok {
		return p.project(bound, false)
	}
	return nil
}

// Missing is the error for a column that the file lacks, for a caller that finds it needs an optional one.
func (r *Reader) Missing(column int) error {
	c, found := r.columns[column], listNames(r.src.names())
	misread := slices.IndexFunc(r.src.names(), func(name string) bool { return !r.isText(name) })
	switch {
	case misread >= 0:
		return fmt.Errorf("%s has no %s column (found: %s), and the name %s %s",
			r.path, c.What, found, Excerpt(r.src.names()[misread]), r.encoding.Refusal())
	case isHeadless(r.src.names()):
		return fmt.Errorf("%s has no header: its first row holds values (%s); add a line above it that names each column", r.path, found)
	case c.Named != "":
		return fmt.Errorf("%s has no column %q (found: %s); correct %s", r.path, c.Named, found, c.Option)
	case c.Option == "" && len(c.Usual) > 0:
		return fmt.Errorf("%s has no %s column (found: %s); add one headed %q", r.path, c.What, found, c.Usual[0])
	}
	return fmt.Errorf("%s has no %s column (found: %s); name it with %s", r.path, c.What, found, c.Option)
}

// isHeadless reports whether all that stands for a name is a number or a date.
func isHeadless(names []string) bool {
	return countFilled(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		name = strings.TrimSpace(name)
		return strings.Trim(name, "0123456789.,:+- ") != "" && layoutsOf(name) == nil
	})
}

func listNames(names []string) string {
	const most = 30
	var shown []string
	for _, name := range names {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		if len(shown) == most {
			shown = append(shown, "...")
			break
		}
		if quoted := Excerpt(name); quoted != `"`+name+`"` {
			name = quoted
		}
		shown = append(shown, name)
	}
	if len(shown) == 0 {
		return "none"
	}
	return strings.Join(shown, ", ")
}
