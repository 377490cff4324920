package duck

import (
	"context"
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
	index := Script{
		{"1.sql", "create table a as select 1;\ncreate table b as select 2;\ncreate temp macro twice(x) as 2 * x;\n"},
		{"2.sql", "-- Unlike b.\ncreate view c as select twice(1) as b, 'b' from a;\n"},
	}.Index()
	var got []string
	for _, statement := range index.For("FROM C") {
		got = append(got, created.FindStringSubmatch(statement.Text)[1])
	}
	if want := []string{"a", "twice", "c"}; !slices.Equal(got, want) {
		t.Errorf("kept %v, want %v", got, want)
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
		views[name] = func(context.Context, *DB) ([]string, error) { listed += name; return []string{path}, nil }
	}
	for _, step := range []struct {
		sql, listed string
		want        any
	}{
		{"select count(a.c) from a, B", "ab", int64(9)},
		{"select count(*) from a, query_table('d')", "abd", int64(9)},
		// A name that is no table's opens the rest, for DuckDB to suggest among.
		{"from e", "abdc", "e does not exist"},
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
