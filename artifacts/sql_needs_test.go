package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/artifacts/internal/duck"
)

// needsBench runs one SQL file at a time, on no more of the specimen's tables than some needs allow.
type needsBench struct {
	*testing.T
	db *duck.DB
}

// newNeedsBench has the macros, and in the database `whole` every table and view that the whole script gives.
func newNeedsBench(t *testing.T, r rules) needsBench {
	raw, err := opened(t, specimenArchive(t)).rawPaths(t.Context())
	succeed(t, err)
	db, err := duck.Open(t.Context())
	succeed(t, err)
	defer db.Close()
	succeed(t, db.Derive(t.Context(), raw, r.script))
	attach := "attach " + duck.Literal(filepath.Join(t.TempDir(), "whole.db")) + " as whole"
	names, _ := needsBench{t, db}.texts("select distinct name from (show all tables)")
	succeed(t, db.Exec(t.Context(), attach))
	for _, name := range names {
		succeed(t, db.Exec(t.Context(), "create table whole."+name+" as from "+name))
	}
	succeed(t, db.Exec(t.Context(), "detach whole"))

	bare, err := duck.Open(t.Context())
	succeed(t, err)
	t.Cleanup(bare.Close)
	macros := slices.DeleteFunc(r.graph.Script(), func(file duck.File) bool { return file.Makes() != nil })
	succeed(t, cmp.Or(bare.Exec(t.Context(), attach+" (read_only); set threads = 1"), bare.Run(t.Context(), macros)))
	return needsBench{t, bare}
}

func (b needsBench) texts(sql string) (texts []string, err error) {
	_, rows, err := b.db.Query(b.Context(), sql)
	for _, row := range rows {
		texts = append(texts, row[0].(string))
	}
	return texts, err
}

func (b needsBench) columnsOf(table string) []string {
	columns, _ := b.texts("select column_name from (describe " + table + ")")
	return columns
}

// try fails unless the file, given only these columns by table, makes the same columns and rows as in the whole script.
func (b needsBench) try(file duck.File, needs map[string][]string) error {
	if err := b.tryWith(file, needs, false); err != nil {
		return err
	}
	// A subquery that misses a column takes the outer query's in silence, but it cannot use one of the wrong type.
	return b.tryWith(file, needs, true)
}

func (b needsBench) tryWith(file duck.File, needs map[string][]string, spoilTheRest bool) error {
	sql := "begin;"
	for table, columns := range needs {
		list := cmp.Or(strings.Join(columns, ", "), "null as no_column")
		if spoilTheRest && list != "*" {
			for _, column := range b.columnsOf("whole." + table) {
				if !slices.Contains(columns, column) {
					list += ", [{spoilt: true}] as " + column
				}
			}
		}
		sql += fmt.Sprintf("create view %s as select %s from whole.%[1]s;", table, list)
	}
	defer func() { succeed(b, b.db.Exec(b.Context(), "rollback")) }()
	if err := b.db.Exec(b.Context(), sql+file.Text); err != nil {
		return err
	}
	for _, table := range file.Makes() {
		if !slices.Equal(b.columnsOf(table), b.columnsOf("whole."+table)) {
			return errors.New(table + " has other columns")
		}
		differing, err := b.texts(fmt.Sprintf("select 'row' from ((from %s except all from whole.%[1]s) union all (from whole.%[1]s except all from %[1]s))", table))
		if err != nil || differing != nil {
			return errors.Join(errors.New(table+" has other rows"), err)
		}
	}
	return nil
}

var (
	sqlComment     = regexp.MustCompile(`--.*`)
	columnsPattern = regexp.MustCompile(`columns\('([^']*)'\)`)
	missingTable   = regexp.MustCompile(`Table with name "?(\w+)"? does not exist`)
	needsLines     = regexp.MustCompile(`^(-- needs: .*\n)*`)
)

// mentioned keeps the names that a file spells out, or picks by a pattern.
func mentioned(file duck.File, names ...string) []string {
	sql := sqlComment.ReplaceAllString(file.Text, "")
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		picks := func(pattern []string) bool { return regexp.MustCompile(pattern[1]).MatchString(name) }
		return name != "*" && !regexp.MustCompile(`\b`+name+`\b`).MatchString(sql) && !slices.ContainsFunc(columnsPattern.FindAllStringSubmatch(sql, -1), picks)
	})
}

func (b needsBench) check(file duck.File) error {
	needs := map[string][]string{}
	for _, need := range file.Needs() {
		if names := append([]string{need.Table}, need.Columns...); !slices.Equal(mentioned(file, names...), names) {
			return fmt.Errorf("it does not read all of %v", need)
		}
		needs[need.Table] = append(needs[need.Table], need.Columns...)
	}
	return b.try(file, needs)
}

// leastNeeds adds each table that DuckDB misses, and then takes away each column that the file does as well without.
func (b needsBench) leastNeeds(file duck.File) map[string][]string {
	needs := map[string][]string{}
	for err := b.try(file, needs); err != nil; err = b.try(file, needs) {
		missing := missingTable.FindStringSubmatch(err.Error())
		if missing == nil || needs[missing[1]] != nil {
			b.Fatalf("%s: %v", file.Name, err)
		}
		needs[missing[1]] = []string{"*"}
	}
	for _, table := range slices.Sorted(maps.Keys(needs)) {
		narrow := func(columns []string) bool {
			before := needs[table]
			if needs[table] = columns; b.try(file, needs) != nil {
				needs[table] = before
				return false
			}
			return true
		}
		if columns := mentioned(file, b.columnsOf("whole."+table)...); narrow(columns) {
			for _, column := range columns {
				narrow(slices.DeleteFunc(slices.Clone(needs[table]), func(c string) bool { return c == column }))
			}
		}
	}
	return needs
}

func needsText(needs map[string][]string) (text string) {
	const width = 130
	for _, table := range slices.Sorted(maps.Keys(needs)) {
		opening := "-- needs: " + table + "("
		line := opening
		for _, column := range needs[table] {
			if len(line+column) > width {
				text, line = text+strings.TrimSuffix(line, ", ")+")\n", opening
			}
			line += column + ", "
		}
		text += strings.TrimSuffix(line, ", ") + ")\n"
	}
	return text
}

func TestSQLFilesSayWhatTheyNeed(t *testing.T) {
	for folder, r := range map[string]rules{"sql": today, "sql/method1": methods[1]} {
		b := newNeedsBench(t, r)
		for _, file := range r.graph.Script() {
			name := folder + "/" + file.Name
			if _, err := os.Stat(name); err != nil || file.Makes() == nil {
				continue
			}
			if err := b.check(file); err != nil && *updateFiles {
				text := needsText(b.leastNeeds(file)) + needsLines.ReplaceAllString(file.Text, "")
				succeed(t, os.WriteFile(name, []byte(text), 0o644))
			} else if err != nil {
				t.Errorf("the needs of %s are wrong: %v\nrun: go test ./artifacts -run TheyNeed -update", name, err)
			}
		}
	}
}

func TestEveryMethodGivesTheSameColumns(t *testing.T) {
	const columns = `select concat_ws(' ', table_name, column_name, data_type) from duckdb_columns() where database_name = 'whole' and table_name in `
	published := "('" + strings.Join(today.script.Tables(), "', '") + "') order by all"
	now, err := newNeedsBench(t, today).texts(columns + published)
	succeed(t, err)
	first, err := newNeedsBench(t, methods[1]).texts(columns + published)
	succeed(t, err)
	for _, column := range slices.Concat(now, first) {
		if !slices.Contains(now, column) || !slices.Contains(first, column) {
			t.Errorf("only one method has %s", column)
		}
	}
}
