package artifacts

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"assay/artifacts/internal/layout"
)

const tablesPage = "../docs/tables.md"

const tablesIntroduction = `# Tables

<!-- Made from artifacts/dictionary: go test ./artifacts -run Dictionary -update -->

` + "`assay query` lists the tables, and `assay query TABLE` prints one's columns. Every table starts with `git_commit`\n" +
	"and `run_id`, which are left out below. A share runs from 0 to 1, money is in the row's `currency`, and a figure that\n" +
	"is undefined or infinite is null. Raw tables hold what happened, and the run's SQL derives the rest from them;\n" +
	"[format.md](format.md) says where the files are.\n"

func tablesReference(t *testing.T, run *Run, names []Record, used map[string]bool) string {
	var index, pages strings.Builder
	for _, table := range names {
		name, kind := table.Text("table"), "raw"
		if slices.Contains(today.script.Tables(), name) {
			kind = "derived"
		}
		fmt.Fprintf(&index, "| [%s](#%s) | %s | %s |\n", name, name, kind, table.Text("a row is"))
		fmt.Fprintf(&pages, "\n## %s\n\nA row is %s.\n\n| column | type | unit | description |\n|---|---|---|---|\n", name, table.Text("a row is"))
		columns, err := run.Describe(context.Background(), name)
		succeed(t, err)
		var latencies []string
		for _, c := range columns.Records() {
			column := c.Text("column")
			used[name+"."+column], used[sharedColumns+"."+column] = true, true
			switch parts := latencyColumn.FindStringSubmatch(column); {
			case c.Text("description") == "":
				t.Errorf("the dictionary lacks the column %s of [%s]", column, name)
			case column == "git_commit" || column == "run_id":
			case parts != nil && latencyNames[parts[1]] != "":
				latencies = append(latencies, "`"+column+"`")
			default:
				fmt.Fprintf(&pages, "| `%s` | %s | %s | %s |\n", column, c["type"], c["unit"], c["description"])
			}
		}
		if latencies != nil {
			fmt.Fprintf(&pages, "| %s | double | ms | see [latencies](#latencies) |\n", strings.Join(latencies, ", "))
		}
	}
	latencies := "\n## Latencies\n\nA column named `LATENCY_STATISTIC_ms` is taken over valid measured requests, by nearest rank.\n\n| part | meaning |\n|---|---|\n"
	for _, parts := range []map[string]string{latencyNames, latencyStatistics} {
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			latencies += fmt.Sprintf("| `%s` | %s |\n", part, parts[part])
		}
	}
	return tablesIntroduction + "\n| table | kind | a row is |\n|---|---|---|\n" + index.String() + latencies + pages.String()
}

func TestDictionaryAndItsPageMatchTheRealColumns(t *testing.T) {
	run := opened(t, specimenArchive(t))
	names := today.script.Tables()
	for _, table := range layout.RawTables {
		names = append(names, table.Name)
	}
	for _, name := range names {
		if dictionary()[name].row == "" {
			t.Errorf("the dictionary lacks the table [%s]", name)
		}
	}
	tables, err := run.Describe(context.Background(), "")
	succeed(t, err)
	used := map[string]bool{}
	page := tablesReference(t, run, tables.Records(), used)
	for name, entry := range dictionary() {
		for column := range entry.columns {
			if !used[name+"."+column] {
				t.Errorf("the dictionary has %s under [%s], and there is no such column", column, name)
			}
		}
	}
	if *updateFiles {
		succeed(t, os.WriteFile(tablesPage, []byte(page), 0o644))
	}
	if current, _ := os.ReadFile(tablesPage); string(current) != page {
		t.Error("docs/tables.md is out of date; run: go test ./artifacts -run Dictionary -update")
	}
}
