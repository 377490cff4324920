package duck

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// Need is a table that a file reads and does not make, as one of its opening lines gives it:
//
//	-- needs: events(cell, kind)
//
// The column * means that the file passes on whatever columns there are. A file that needs
// no table holds macros, which any other may use.
type Need struct {
	Table   string
	Columns []string
}

var (
	needsLine = regexp.MustCompile(`(?m)^-- needs: (\w+)\((.*)\)$`)
	relation  = regexp.MustCompile(`(?m)^create (?:temp )?(?:table|view) (\w+)`)
)

// Needs reads the file's opening lines. A long list of columns takes several.
func (f File) Needs() (needs []Need) {
	for _, line := range needsLine.FindAllStringSubmatch(f.Text, -1) {
		needs = append(needs, Need{line[1], strings.Fields(strings.ReplaceAll(line[2], ",", " "))})
	}
	return needs
}

// Makes names the tables and views that the file creates.
func (f File) Makes() (names []string) {
	for _, match := range relation.FindAllStringSubmatch(f.Text, -1) {
		names = append(names, match[1])
	}
	return names
}

// Graph is a script, with what each file makes and needs.
type Graph []node

type node struct {
	File
	makes []string
	needs []Need
}

// Graph is for a script whose files say what they need. One that does not can only be run whole.
func (s Script) Graph() (graph Graph) {
	for _, file := range s {
		graph = append(graph, node{file, file.Makes(), file.Needs()})
	}
	return graph
}

// Script is every file.
func (g Graph) Script() (script Script) {
	for _, n := range g {
		script = append(script, n.File)
	}
	return script
}

// For keeps the files that it takes to make some tables. Inputs are the tables that it takes besides, which no file makes.
func (g Graph) For(tables ...string) (script Script, inputs []string) {
	wanted := slices.Clone(tables)
	for _, n := range slices.Backward(g) {
		if n.needs != nil && !n.makesAny(wanted) {
			continue
		}
		script = append(script, n.File)
		wanted = slices.DeleteFunc(wanted, func(table string) bool { return slices.Contains(n.makes, table) })
		for _, need := range n.needs {
			wanted = append(wanted, need.Table)
		}
	}
	slices.Reverse(script)
	slices.Sort(wanted)
	return script, slices.Compact(wanted)
}

// Making keeps only the macros and the files that make some tables, for a database that has all that those need.
func (g Graph) Making(tables ...string) (script Script, needs []Need) {
	for _, n := range g {
		if n.needs == nil || n.makesAny(tables) {
			script, needs = append(script, n.File), append(needs, n.needs...)
		}
	}
	return script, slices.DeleteFunc(needs, func(need Need) bool { return slices.Contains(tables, need.Table) })
}

func (n node) makesAny(tables []string) bool {
	return slices.ContainsFunc(n.makes, func(table string) bool { return slices.Contains(tables, table) })
}

// TablesIn has DuckDB's parser name the tables in a SELECT. It names none in a text that is not one.
func (db *DB) TablesIn(ctx context.Context, query string) (tables []string, err error) {
	_, rows, err := db.Query(ctx, "select lower(unnest(json_extract_string(json_serialize_sql("+Literal(query)+"), '$..table_name')))")
	for _, row := range rows {
		tables = append(tables, row[0].(string))
	}
	return tables, err
}
