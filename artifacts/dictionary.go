package artifacts

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"assay/artifacts/internal/duck"
)

//go:embed dictionary/*.txt
var dictionaryFiles embed.FS

func dictionaryText() (text string) {
	entries, _ := dictionaryFiles.ReadDir("dictionary")
	for _, entry := range entries {
		content, _ := dictionaryFiles.ReadFile("dictionary/" + entry.Name())
		text += string(content)
	}
	return text
}

// sharedColumns is the dictionary's entry for columns that mean the same in many tables.
const sharedColumns = "*"

type meaning struct{ unit, text string }

type dictionaryEntry struct {
	position  int
	row, like string
	columns   map[string]meaning
}

var dictionaryHeading = regexp.MustCompile(`^\[(\S+?)(?: < (\w+))?\] ?(.*)`)

var dictionary = sync.OnceValue(func() map[string]dictionaryEntry {
	entries := map[string]dictionaryEntry{}
	var columns map[string]meaning
	for line := range strings.SplitSeq(dictionaryText(), "\n") {
		if heading := dictionaryHeading.FindStringSubmatch(line); heading != nil {
			columns = map[string]meaning{}
			entries[heading[1]] = dictionaryEntry{position: len(entries), like: heading[2], row: heading[3], columns: columns}
		} else if fields := strings.Split(line, "|"); len(fields) == 3 && line[0] != '#' {
			columns[strings.TrimSpace(fields[0])] = meaning{strings.TrimSpace(fields[1]), strings.TrimSpace(fields[2])}
		}
	}
	return entries
})

// A latency column is named LATENCY_STATISTIC_ms.
var (
	latencyColumn = regexp.MustCompile(`^([a-z2]+)_(\w+)_ms$`)
	latencyNames  = map[string]string{
		"ttft": "time from scheduled to the first token", "tpot": "time per output token after the first",
		"e2e": "time from scheduled to the end", "stall": "a request's longest gap between chunks",
	}
	latencyStatistics = map[string]string{
		"mean": "mean", "p50": "median", "p90": "90th percentile", "p95": "95th percentile", "p99": "99th percentile", "max": "greatest",
		"at_slo": "the SLO's percentile, with failures as infinitely slow", "at_peak": "the SLO's percentile at the peak's load",
		"at_capacity": "the SLO's percentile as measured at feasible_load, the load to run it at; null with no capacity",
	}
)

func meaningOf(table, column string) meaning {
	entries := dictionary()
	for _, name := range []string{table, entries[table].like, sharedColumns} {
		if m, ok := entries[name].columns[column]; ok {
			return m
		}
	}
	if parts := latencyColumn.FindStringSubmatch(column); parts != nil && latencyNames[parts[1]] != "" && latencyStatistics[parts[2]] != "" {
		return meaning{"ms", latencyNames[parts[1]] + ": " + latencyStatistics[parts[2]]}
	}
	return meaning{}
}

// Describe lists a table's columns with their type, unit and description. For "" it lists the tables, with what a row is.
func (d *database) Describe(ctx context.Context, table string) (*Table, error) {
	if table != "" {
		return d.describeColumns(ctx, table)
	}
	found, err := d.Query(ctx, "select name, max(len(column_names)) as columns from (show all tables) group by name order by name")
	if err != nil {
		return nil, err
	}
	entries, list := dictionary(), &Table{Columns: []string{"table", "columns", "a row is"}}
	// An unfinished run also has the SQL's working tables, which are no part of the format.
	for _, r := range found.Records() {
		if entry, ok := entries[r.Text("name")]; ok {
			list.Rows = append(list.Rows, []any{r["name"], r["columns"], entry.row})
		}
	}
	slices.SortFunc(list.Rows, func(a, b []any) int {
		return cmp.Compare(entries[a[0].(string)].position, entries[b[0].(string)].position)
	})
	return list, nil
}

func (d *database) describeColumns(ctx context.Context, table string) (*Table, error) {
	found, err := d.Query(ctx, "select column_name, lower(column_type) as type from (describe "+duck.Identifier(table)+")")
	if err != nil {
		return nil, fmt.Errorf("describing %s: %w", table, err)
	}
	list := &Table{Columns: []string{"column", "type", "unit", "description"}}
	for _, r := range found.Records() {
		m := meaningOf(strings.ToLower(table), r.Text("column_name"))
		list.Rows = append(list.Rows, []any{r["column_name"], r["type"], m.unit, m.text})
	}
	return list, nil
}
