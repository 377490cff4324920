package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue/ast"
	cueformat "cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	"github.com/spf13/pflag"

	"assay/cue"
)

var updateReference = flag.Bool("update", false, "write docs/commands.md and docs/fields.md again")

const regenerate = "go test ./cmd/assay -run Reference -update"

func TestTheReferenceIsCurrent(t *testing.T) {
	for path, want := range map[string]string{"docs/commands.md": commandsPage(), "docs/fields.md": fieldsPage(t)} {
		if *updateReference {
			if err := os.WriteFile("../../"+path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if read(t, "../../"+path) != want {
			t.Errorf("%s is out of date; run: %s", path, regenerate)
		}
	}
}

func markdownRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func commandsPage() string {
	var index, sections strings.Builder
	for _, cmd := range newRoot().Commands() {
		if !cmd.IsAvailableCommand() || cmd.Name() == "completion" {
			continue
		}
		index.WriteString(markdownRow(fmt.Sprintf("[%s](#%[1]s)", cmd.Name()), cmd.Short))
		fmt.Fprintf(&sections, "\n## %s\n\n`%s`\n\n%s.\n", cmd.Name(), cmd.UseLine(), cmd.Short)
		if cmd.Long != "" {
			// Help indents a list by two spaces, and Markdown keeps its lines only at four.
			fmt.Fprintf(&sections, "\n%s\n", strings.ReplaceAll(cmd.Long, "\n  ", "\n    "))
		}
		if cmd.Example != "" {
			fmt.Fprintf(&sections, "\n```text%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
		if cmd.Name() == "sim" {
			sections.WriteString("\n[The simulator's page](simulator.md#flags) lists its flags.\n")
		} else if cmd.HasAvailableFlags() {
			sections.WriteString("\n| flag | default | meaning |\n|---|---|---|\n")
			cmd.Flags().VisitAll(func(f *pflag.Flag) { sections.WriteString(flagRow(f)) })
		}
	}
	return "# Commands\n\n<!-- Made from the commands' help: " + regenerate + " -->\n\n" +
		"`assay COMMAND --help` prints the same text. See also the [exit statuses](running.md#exit-statuses) and\n" +
		"[shell completions](install.md#completions).\n\n| command | does |\n|---|---|\n" + index.String() + sections.String()
}

func flagRow(f *pflag.Flag) string {
	value, meaning := pflag.UnquoteUsage(f)
	name := "--" + f.Name
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	switch {
	case value != "" && f.NoOptDefVal != "":
		name += "[=" + value + "]"
	case value != "":
		name += " " + value
	}
	byDefault := f.DefValue
	if byDefault == "false" || byDefault == "[]" || byDefault == "0" || byDefault == "0s" {
		byDefault = ""
	}
	return markdownRow("`"+name+"`", byDefault, meaning)
}

// fieldsPage reads the schema's syntax, not its value: evaluation would replace each type's name with its contents.
func fieldsPage(t *testing.T) string {
	schema, err := parser.ParseFile("schema.cue", cue.Schema(), parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	var structs, types strings.Builder
	for _, decl := range schema.Decls {
		definition, ok := decl.(*ast.Field)
		if !ok || slices.Contains([]string{"#Library", "#Routers", "#NoRating"}, cueSource(definition.Label)) {
			continue
		}
		name := strings.TrimPrefix(cueSource(definition.Label), "#")
		if rows := fieldRows("", definition.Value); rows != "" {
			fmt.Fprintf(&structs, "\n## %s\n\n%s\n\n| field | type | default | meaning |\n|---|---|---|---|\n%s", name, meaningOf(definition), rows)
		} else {
			kind, _ := describeType(definition.Value)
			fmt.Fprintf(&types, "\n### %s\n\n%s\n\nType: %s\n", name, meaningOf(definition), kind)
		}
	}
	return "# Fields of an experiment\n\n<!-- Made from the comments in cue/*.cue: " + regenerate + " -->\n\n" +
		"`assay schema` prints the schema itself, and [Describe an experiment](experiment.md) shows how the fields fit together.\n" +
		"`NAME` stands for a name that you choose. A field that is not marked as required may be left out.\n" +
		structs.String() + "\n## Other types\n" + types.String()
}

// fieldRows has a row for each field of a struct of several lines. A struct of one line reads better as a type.
func fieldRows(prefix string, value ast.Expr) string {
	if !isBlock(value) {
		return ""
	}
	var rows strings.Builder
	seen := map[string]bool{"name": prefix == ""}
	for _, decl := range value.(*ast.StructLit).Elts {
		field, ok := decl.(*ast.Field)
		// An entry's name is filled in from its key, and a field may be declared twice.
		if !ok || seen[cueSource(field.Label)] && meaningOf(field) == "" {
			continue
		}
		seen[cueSource(field.Label)] = true
		path, value := prefix+cueSource(field.Label), field.Value
		if entry := namedEntry(value); entry != nil {
			path, value = path+".NAME", entry
		}
		kind, byDefault := "", ""
		if !isBlock(value) {
			kind, byDefault = describeType(value)
		}
		if field.Constraint == token.NOT {
			byDefault = "required"
		}
		if text := meaningOf(field); kind != "" || text != "" {
			rows.WriteString(markdownRow("`"+path+"`", kind, byDefault, text))
		}
		rows.WriteString(fieldRows(path+".", value))
	}
	return rows.String()
}

func isBlock(value ast.Expr) bool {
	s, ok := value.(*ast.StructLit)
	return ok && s.Lbrace.Line() != s.Rbrace.Line()
}

// namedEntry is the T of `[name]: T`, or nil for any other value.
func namedEntry(value ast.Expr) ast.Expr {
	if s, ok := value.(*ast.StructLit); ok && len(s.Elts) == 1 {
		if field, ok := s.Elts[0].(*ast.Field); ok && strings.HasPrefix(cueSource(field.Label), "[") {
			return field.Value
		}
	}
	return nil
}

func describeType(value ast.Expr) (kind, byDefault string) {
	switch x := value.(type) {
	case *ast.Ident:
		if strings.HasPrefix(x.Name, "#") {
			return linkDefinitions(x.Name), ""
		}
	case *ast.UnaryExpr:
		if x.Op == token.MUL {
			return "", "`" + cueSource(x.X) + "`"
		}
	case *ast.BinaryExpr:
		left, byDefault := describeType(x.X)
		right, _ := describeType(x.Y)
		switch {
		case x.Op == token.OR && left == "" && !strings.HasPrefix(right, "`\""):
			return right, byDefault
		case x.Op == token.OR && left == "": // The default is one of a few words.
			return byDefault + " or " + right, byDefault
		case x.Op == token.OR:
			return left + " or " + right, byDefault
		case strings.HasPrefix(left, "["): // A definition, with what the schema fills in.
			return left, ""
		}
	}
	return "`" + cueSource(value) + "`", ""
}

func meaningOf(field *ast.Field) string {
	var words []string
	for _, comment := range ast.Comments(field) {
		words = append(words, strings.Fields(comment.Text())...)
	}
	return linkDefinitions(strings.Join(words, " "))
}

func linkDefinitions(text string) string {
	return regexp.MustCompile(`#[A-Z]\w+`).ReplaceAllStringFunc(text, func(name string) string {
		return fmt.Sprintf("[%s](%s)", name[1:], strings.ToLower(name))
	})
}

func cueSource(node ast.Node) string {
	text, _ := cueformat.Node(node)
	return strings.Join(strings.Fields(string(text)), " ")
}
