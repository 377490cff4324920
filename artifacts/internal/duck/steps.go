package duck

import (
	"regexp"
	"slices"
	"strings"
)

// Step is one statement of a script, which makes a table, a view or a macro.
type Step struct {
	File
	Makes string
	// Uses names what earlier steps make and this one may read or call.
	Uses []string

	needs []Need
}

// Steps are a script taken apart, so that a table can be made with no more than it takes.
type Steps []Step

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*--.*\n`)
	creation    = regexp.MustCompile(`^\s*create (?:temp )?(table|view|macro) (\w+)`)
	// A string or a comment is one token, so that its words name nothing.
	token = regexp.MustCompile(`'[^']*'|--.*|\w+\(?`)
)

// Steps takes a statement to use each earlier name that it mentions. Many columns are named as tables are, so a file
// that says what it needs can use only that, what it makes itself, and the macros of files that need nothing.
func (s Script) Steps() (steps Steps) {
	type origin struct {
		name, file string
		shared     bool
	}
	mentionedAs := map[string]origin{}
	for _, file := range s {
		needs := file.Needs()
		for _, statement := range (Script{{file.Name, commentLine.ReplaceAllString(file.Text, "")}}).statements() {
			created := creation.FindStringSubmatch(statement.Text)
			if created == nil {
				continue
			}
			step, isMacro := Step{File: statement, Makes: created[2], needs: needs}, created[1] == "macro"
			for _, word := range token.FindAllString(statement.Text, -1) {
				o, known := mentionedAs[word]
				if known && !slices.Contains(step.Uses, o.name) && (needs == nil || o.shared || o.file == file.Name ||
					slices.ContainsFunc(needs, func(n Need) bool { return n.Table == o.name })) {
					step.Uses = append(step.Uses, o.name)
				}
			}
			if isMacro {
				// A macro and a table may have one name.
				step.Makes += "("
			}
			mentionedAs[step.Makes], steps = origin{step.Makes, file.Name, isMacro && needs == nil}, append(steps, step)
		}
	}
	return steps
}

// Affected names all that may come out otherwise when some columns of some tables change. The column * stands for all.
// The steps that the caller knows to be unmoved pass no change on.
func (s Steps) Affected(changed map[string][]string, unmoved ...string) map[string]bool {
	affected := map[string]bool{}
	for _, step := range s {
		affected[step.Makes] = !slices.Contains(unmoved, step.Makes) && slices.ContainsFunc(step.Uses, func(used string) bool {
			return affected[used] || changed[used] != nil && step.reads(used, changed[used])
		})
	}
	return affected
}

func (s Step) reads(table string, columns []string) bool {
	return s.needs == nil || slices.Contains(columns, "*") || slices.ContainsFunc(s.needs, func(need Need) bool {
		return need.Table == table && slices.ContainsFunc(need.Columns, func(c string) bool { return c == "*" || slices.Contains(columns, c) })
	})
}

// For keeps the steps that it takes to make some tables, when others are given. Inputs are those of the others that it reads.
func (s Steps) For(given func(name string) bool, tables ...string) (steps Steps, inputs []string) {
	wanted := map[string]bool{}
	for _, table := range tables {
		wanted[table] = true
	}
	for _, step := range slices.Backward(s) {
		switch {
		case !wanted[step.Makes]:
		case given(step.Makes):
			inputs = append(inputs, step.Makes)
		default:
			steps = append(steps, step)
			for _, used := range step.Uses {
				wanted[used] = true
			}
		}
	}
	slices.Reverse(steps)
	return steps, inputs
}

// IsMacro tells a macro's name, which ends in a bracket, from a table's.
func IsMacro(name string) bool { return strings.HasSuffix(name, "(") }

// AsCommon is the step of a table or a view as a part of a with clause.
func (s Step) AsCommon() string {
	_, query, _ := strings.Cut(s.Text[len(creation.FindString(s.Text)):], " as")
	return s.Makes + " as (" + strings.TrimSuffix(strings.TrimSpace(query), ";") + "\n)"
}

// Script is the steps, to be run.
func (s Steps) Script() (script Script) {
	for _, step := range s {
		script = append(script, step.File)
	}
	return script
}
