package audit

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/internal/lib/words"
)

const (
	// maxPerTable keeps one forged table from hiding the next.
	maxPerTable = 5
	// spareRows is how many rows beyond those derived are read from a stored table, to name them.
	spareRows = 1000
)

// keyColumns can name a row. A table's key is as many of them as it takes, in the table's own order.
var keyColumns = []string{"cell", "workload", "baseline", "stage", "load", "trial", "eval", "item", "mix", "bucket", "metric", "device", "kind"}

// tables holds each stored table against the one just derived.
func (c *checker) tables(ctx context.Context, db *duck.DB, names []string, stored, interim map[string][]string) {
	var problems []string
	var values int64
	for _, name := range names {
		if stored[name] == nil {
			problems = append(problems, "table "+name+" is missing from "+layout.Tables)
			continue
		}
		differences, n, err := compareTable(ctx, db, name, stored[name][0])
		if err != nil {
			differences = []string{" cannot be read: " + firstLine(err)}
		}
		if more := len(differences) - maxPerTable; more > 0 {
			differences = append(differences[:maxPerTable], " has "+words.Plural(more, "more difference"))
		}
		for _, difference := range differences {
			problems = append(problems, "table "+name+difference)
		}
		values += n
		delete(stored, name)
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		problems = append(problems, "table "+name+" is in "+layout.Tables+", but the SQL does not make it")
	}
	if c.judge("tables", problems, fmt.Sprintf("%s derived again from the raw rows; all %s values agree", words.Plural(len(names), "table"), words.Count(values))) {
		// No other check reads these, so a fault in them holds none up.
		for _, problem := range capped(interimProblems(ctx, db, interim)) {
			c.fail("interim", problem)
		}
	}
}

// interimProblems holds the steps that a run has kept against the SQL's. None need be there, but a what-if believes those that are.
func interimProblems(ctx context.Context, db *duck.DB, interim map[string][]string) (problems []string) {
	for _, name := range slices.Sorted(maps.Keys(interim)) {
		if differences, _, err := compareTable(ctx, db, name, interim[name][0]); err != nil {
			problems = append(problems, layout.InterimTable(name)+" cannot be derived and read: "+firstLine(err))
		} else if differences != nil {
			problems = append(problems, layout.InterimTable(name)+differences[0])
		}
	}
	return problems
}

// compareTable words each difference so that it can follow the table's name, and counts the values.
func compareTable(ctx context.Context, db *duck.DB, name, path string) (differences []string, values int64, err error) {
	// Parquet lacks some of DuckDB's types, so both sides go through it.
	again := filepath.Join(db.Scratch, name+".parquet")
	if err := db.Save(ctx, name, again); err != nil {
		return nil, 0, err
	}
	if differences, err = compareSchemas(ctx, db, again, path); differences != nil || err != nil {
		return differences, 0, err
	}
	columns, derived, err := query(ctx, db, "from "+duck.Parquet(again)+" order by all")
	if err != nil {
		return nil, 0, err
	}
	_, stored, err := query(ctx, db, fmt.Sprintf("from (from %s limit %d) order by all", duck.Parquet(path), len(derived)+spareRows))
	if err != nil {
		return nil, 0, err
	}
	return compareRows(columns, derived, stored), int64(len(derived) * len(columns)), nil
}

func compareSchemas(ctx context.Context, db *duck.DB, derived, stored string) (differences []string, err error) {
	_, rows, err := query(ctx, db, `
		select column_name, d.column_type as derived, s.column_type as stored
		from (describe from `+duck.Parquet(derived)+`) d full join (describe from `+duck.Parquet(stored)+`) s using (column_name)
		where derived is distinct from stored order by column_name`)
	for _, r := range rows {
		what := fmt.Sprintf("stored as %s, but derived as %s", r["stored"], r["derived"])
		if r["stored"] == nil {
			what = "it is missing"
		} else if r["derived"] == nil {
			what = "the SQL does not make it"
		}
		differences = append(differences, ", column "+r.text("column_name")+": "+what)
	}
	return differences, err
}

// compareRows pairs rows by their key, and those that share one by their order.
func compareRows(columns []string, want, got []record) (differences []string) {
	if len(want) != len(got) {
		count := strconv.Itoa(len(got))
		if len(got) >= len(want)+spareRows {
			count += " or more"
		}
		differences = append(differences, fmt.Sprintf(" has %s rows, but the raw rows give %d", count, len(want)))
	}
	key := keyFor(columns, want)
	unpaired := map[string][]record{}
	for _, r := range got {
		unpaired[keyOf(r, key)] = append(unpaired[keyOf(r, key)], r)
	}
	for _, r := range want {
		name := keyOf(r, key)
		if len(unpaired[name]) == 0 {
			differences = append(differences, ", row "+name+": it is missing")
			continue
		}
		for _, column := range columns {
			if value := unpaired[name][0][column]; !sameValue(r[column], value) {
				differences = append(differences, fmt.Sprintf(", row %s, column %s: stored %s, but the raw rows give %s", name, column, shown(value), shown(r[column])))
			}
		}
		unpaired[name] = unpaired[name][1:]
	}
	for _, name := range slices.Sorted(maps.Keys(unpaired)) {
		if len(unpaired[name]) > 0 {
			differences = append(differences, ", row "+name+": the raw rows do not give it")
		}
	}
	return differences
}

func keyFor(columns []string, rows []record) (key []string) {
	for _, column := range columns {
		if !slices.Contains(keyColumns, column) {
			continue
		}
		key = append(key, column)
		seen := map[string]bool{}
		for _, r := range rows {
			seen[keyOf(r, key)] = true
		}
		if len(seen) == len(rows) {
			break
		}
	}
	if key == nil {
		return []string{"run_id"}
	}
	return key
}
