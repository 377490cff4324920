package artifacts

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
)

const pythonFormat = "../python/assay/format.json"

// The Python package includes the dictionary and the SQL as they are. What only Go declares, it reads from a file that is made here.
func TestDictionaryOfThePythonPackageIsCurrent(t *testing.T) {
	type rawTable struct {
		Declared    bool     `json:"declared"`
		CompletedBy string   `json:"completed_by"`
		Columns     []string `json:"columns"`
	}
	run, tables := opened(t, specimenArchive(t)), map[string]rawTable{}
	for _, table := range layout.RawTables {
		described, err := run.Describe(t.Context(), table.Name)
		succeed(t, err)
		entry := rawTable{Declared: table.Written == layout.WithRun, CompletedBy: table.CompletedBy()}
		for _, column := range described.Records() {
			entry.Columns = append(entry.Columns, strings.Join([]string{column.Text("column"), column.Text("type")}, " "))
		}
		tables[table.Name] = entry
	}
	want, err := json.MarshalIndent(map[string]any{
		"about":  "Made from the Go sources: go test ./artifacts -run Dictionary -update",
		"format": formatVersion, "archive_limits": bag.Standard, "raw_tables": tables,
		"latency_names": latencyNames, "latency_statistics": latencyStatistics,
	}, "", " ")
	succeed(t, err)
	if want = append(want, '\n'); *updateFiles {
		succeed(t, os.WriteFile(pythonFormat, want, 0o644))
	}
	if current, _ := os.ReadFile(pythonFormat); string(current) != string(want) {
		t.Error("python/assay/format.json is out of date; run: go test ./artifacts -run Dictionary -update")
	}
}
