package tabular

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold is a name as it is matched: its letters and digits, in lower case.
func Fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, norm.NFKC.String(name))
}

// matcher finds the wanted columns among a file's names, in time proportional to their number.
type matcher struct {
	columns []Column
	// whole is by folded name. inner is by the exact name of a column that has the wanted one inside.
	whole map[string][]rank
	inner map[string]map[rank]binding
}

// rank is a column, and how well a name suits it: a lower tier is better.
type rank struct{ column, tier int }

func newMatcher(columns []Column) *matcher {
	m := &matcher{columns: columns, whole: map[string][]rank{}, inner: map[string]map[rank]binding{}}
	for i, c := range columns {
		tiers := [][]string{c.Usual, c.Fallback}
		if c.Named != "" {
			tiers = [][]string{{c.Named}}
		}
		for tier, names := range tiers {
			for _, name := range names {
				m.add(rank{i, tier}, name)
			}
		}
	}
	return m
}

func (m *matcher) add(at rank, name string) {
	if folded := Fold(name); folded != "" && !slices.Contains(m.whole[folded], at) {
		m.whole[folded] = append(m.whole[folded], at)
	}
	if outer, path, ok := strings.Cut(name, "."); ok && Fold(outer) != "" {
		if m.inner[outer] == nil {
			m.inner[outer] = map[rank]binding{}
		}
		b := m.inner[outer][at]
		m.inner[outer][at] = binding{name: cmp.Or(b.name, name), inner: strings.TrimPrefix(b.inner+"\n"+path, "\n")}
	}
}

// wants reports whether the name could be that of any of the columns.
func (m *matcher) wants(name string) bool {
	return m.whole[Fold(name)] != nil || m.inner[name] != nil ||
		name != "" && slices.ContainsFunc(m.columns, func(c Column) bool { return c.Named == name })
}

// candidates returns, for each column, its best matches among names.
func (m *matcher) candidates(names []string) [][]binding {
	found := map[rank][]binding{}
	for i, name := range names {
		whole := m.whole[Fold(name)]
		for _, at := range whole {
			found[at] = append(found[at], binding{name: name, index: i})
		}
		for at, b := range m.inner[name] {
			if b.index = i; !slices.Contains(whole, at) {
				found[at] = append(found[at], b)
			}
		}
	}
	best := make([][]binding, len(m.columns))
	for column, c := range m.columns {
		if best[column] = found[rank{column, 0}]; best[column] == nil {
			best[column] = found[rank{column, 1}]
		}
		if c.Named == "" {
			continue
		}
		if i := slices.Index(names, c.Named); i >= 0 && !slices.Contains(names[i+1:], c.Named) {
			best[column] = []binding{{name: c.Named, index: i}}
		}
	}
	return best
}

// fit counts the columns that names has, and reports whether those are enough to read the file.
func (m *matcher) fit(names []string) (found int, enough bool) {
	enough = true
	either := !slices.ContainsFunc(m.columns, func(c Column) bool { return c.Either })
	for i, candidates := range m.candidates(names) {
		if len(candidates) > 0 {
			found, either = found+1, either || m.columns[i].Either
		} else if m.columns[i].required() {
			enough = false
		}
	}
	return found, enough && either && found > 0
}

// bare is the position of the column that a text by itself stands for, or -1.
func (m *matcher) bare() int {
	return slices.IndexFunc(m.columns, func(c Column) bool { return c.Bare })
}
