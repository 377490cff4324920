package tabular

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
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
	Bare     bool // in JSON, a text or a list of messages in a record's place is this column's value
}

type binding struct {
	name  string
	index int
	inner string // paths inside the column's JSON, one a line; a record's first that has a value counts
}

func isBound(bound []binding, index int) bool {
	return slices.ContainsFunc(bound, func(b binding) bool { return b.name != "" && b.index == index })
}

// Fold is a name as it is matched: its letters and digits, in lower case.
func Fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, norm.NFKC.String(name))
}

// candidates returns the best matches among names.
func (c Column) candidates(names []string) []binding {
	tiers := [][]string{c.Usual, c.Fallback}
	if c.Named != "" {
		if i := slices.Index(names, c.Named); i >= 0 && !slices.Contains(names[i+1:], c.Named) {
			return []binding{{name: c.Named, index: i}}
		}
		tiers = [][]string{{c.Named}}
	}
	for _, tier := range tiers {
		var found []binding
		for i, name := range names {
			if b, ok := match(name, tier); ok {
				b.index = i
				found = append(found, b)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func match(name string, wanted []string) (binding, bool) {
	folded := Fold(name)
	if folded == "" {
		return binding{}, false
	}
	var b binding
	for _, w := range wanted {
		if Fold(w) == folded {
			return binding{name: name}, true
		}
		if outer, inner, ok := strings.Cut(w, "."); ok && outer == name {
			b = binding{name: cmp.Or(b.name, w), inner: strings.TrimPrefix(b.inner+"\n"+inner, "\n")}
		}
	}
	return b, b.name != ""
}

func (c Column) required() bool { return !c.Optional || c.Named != "" }

// fit counts the columns that names has, and reports whether those are enough to read the file.
func fit(columns []Column, names []string) (found int, enough bool) {
	enough = true
	for _, c := range columns {
		if len(c.candidates(names)) > 0 {
			found++
		} else if c.required() {
			enough = false
		}
	}
	return found, enough && found > 0
}

func (r *Reader) bind() error {
	names := r.src.names()
	bound := make([]binding, len(r.columns))
	for i, c := range r.columns {
		found := c.candidates(names)
		// A column that the user gave one role is no candidate for another.
		found = slices.DeleteFunc(found, func(b binding) bool {
			return c.Named == "" && slices.ContainsFunc(r.columns, func(o Column) bool { return Fold(o.Named) == Fold(b.name) })
		})
		if len(found) == 1 && r.bound != nil && r.bound[i].name != "" && r.bound[i] != found[0] {
			found = append(found, r.bound[i])
		}
		switch {
		case len(found) > 1:
			remedy := "rename one"
			if c.Option != "" && found[0].name != found[1].name {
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
	r.bound, r.named = bound, len(names)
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
	case c.Named != "":
		return fmt.Errorf("%s has no column %q (found: %s); correct %s", r.path, c.Named, found, c.Option)
	case c.Option == "" && len(c.Usual) > 0:
		return fmt.Errorf("%s has no %s column (found: %s); add one headed %q", r.path, c.What, found, c.Usual[0])
	}
	return fmt.Errorf("%s has no %s column (found: %s); name it with %s", r.path, c.What, found, c.Option)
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
