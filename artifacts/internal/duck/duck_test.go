package duck

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func opened(t *testing.T) *DB {
	t.Helper()
	db, err := Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func TestForKeepsOnlyWhatAQueryNeeds(t *testing.T) {
	graph := Script{
		{"macros", "-- needs: nothing\ncreate temp macro twice(x) as 2 * x;\n"},
		{"a", "-- needs: raw_a(x)\ncreate table a as select x from raw_a;\n"},
		{"b", "-- needs: raw_b(*)\ncreate table b as from raw_b;\n"},
		{"c", "-- needs: a(x)\n-- Unlike b.\ncreate view c as select twice(x) as b, 'b' from a;\n"},
	}.Graph()
	tables, err := opened(t).TablesIn(t.Context(), "select b, 'from b' FROM C where b in (from raw_c)")
	if err != nil {
		t.Fatal(err)
	}
	script, inputs := graph.For(tables...)
	var got []string
	for _, file := range script {
		got = append(got, file.Name)
	}
	if !slices.Equal(got, []string{"macros", "a", "c"}) || !slices.Equal(inputs, []string{"raw_a", "raw_c"}) {
		t.Errorf("kept %v, which read %v", got, inputs)
	}
	if script, needs := graph.Making("c"); len(script) != 2 || fmt.Sprint(needs) != "[{a [x]}]" {
		t.Errorf("c alone takes %v, and needs %v", script, needs)
	}
}

func TestOnlyMacrosThatAreCalledAreKept(t *testing.T) {
	const used = "create temp macro a() as 1;\ncreate temp macro b() as a();\n"
	var got string
	for _, statement := range (Script{{"1.sql", used + "create temp macro c() as b();\n"}}).WithoutUnusedMacros("select B()") {
		got += statement.Text
	}
	if got != used {
		t.Errorf("kept %q", got)
	}
}

func TestAStepThatCannotSpillIsGivenMoreMemory(t *testing.T) {
	db := opened(t)
	// A list of a million values takes 8 MB.
	script := Script{{"1.sql", "set memory_limit = '2MB';\ncreate table t as select list(range) as numbers from range(1000000);\n"}}
	if err := db.runBounded(t.Context(), script); err != nil {
		t.Fatal(err)
	}
	if _, rows, err := db.Query(t.Context(), "select len(numbers) from t"); err != nil || rows[0][0] != int64(1_000_000) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestViewsAreOpenedAsQueriesNeedThem(t *testing.T) {
	db, views := opened(t), Views{}
	path := filepath.Join(db.Scratch, "rows.parquet")
	if err := db.Exec(t.Context(), "copy (select range as c from range(3)) to "+Literal(path)); err != nil {
		t.Fatal(err)
	}
	var listed string
	for _, name := range []string{"a", "b", "c", "d"} {
		views[name] = func(ctx context.Context, _ *DB) ([]string, error) { listed += name; return []string{path}, ctx.Err() }
	}
	for _, step := range []struct {
		sql, listed string
		want        any
	}{
		{"select count(a.c) from a, B", "ab", int64(9)},
		{"select count(*) from a, query_table('d')", "abd", int64(9)},
		// A name that is no table's opens nothing, and DuckDB still suggests among them all.
		{"from cc", "abd", `Did you mean "c"`},
		{"select count(*) from information_schema.tables", "abdc", int64(4)},
	} {
		var rows [][]any
		err := views.With(t.Context(), db, step.sql, func() (err error) {
			_, rows, err = db.Query(t.Context(), step.sql)
			return err
		})
		if text, fails := step.want.(string); fails != (err != nil) || fails && !strings.Contains(err.Error(), text) || !fails && rows[0][0] != step.want {
			t.Errorf("%s: got %v, %v; want %v", step.sql, rows, err, step.want)
		}
		if listed != step.listed {
			t.Errorf("%s: the files of %q were listed, want %q", step.sql, listed, step.listed)
		}
	}
}

func TestViewsAreNamedWithoutBeingOpened(t *testing.T) {
	const sql = "select table_name from information_schema.tables"
	db, views := opened(t), Views{"a": func(context.Context, *DB) ([]string, error) { return nil, errors.New("it was opened") }}
	var during [][]any
	err := views.With(t.Context(), db, sql, func() (err error) {
		_, during, err = db.Query(t.Context(), sql)
		return err
	})
	if _, after, _ := db.Query(t.Context(), sql); err != nil || len(during) != 1 || len(after) != 0 {
		t.Errorf("the tables were %v, and are now %v: %v", during, after, err)
	}
}
