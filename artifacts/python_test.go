package artifacts

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/layout"
	"assay/internal/lib/testenv"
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

func TestTheNotebookRuns(t *testing.T) {
	python, store := testenv.Need(t, "ASSAY_JUPYTER", "Python with nbclient, pandas and Polars"), emptyStore(t)
	twoCells().record(t, store)
	later := twoCells()
	later.commit, later.cells[1].baseMS = strings.Repeat("b", 40), 60
	later.record(t, store)
	succeed(t, store.Retract(pageRun{commit: strings.Repeat("c", 40), cells: []pageCell{{serving: "after", baseMS: 1, perHour: 1}}}.record(t, store), "wrong"))

	const execute = `
import sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], as_version=4)
assert not any(cell.get("outputs") for cell in notebook.cells), "strip the outputs"
nbclient.execute(notebook)
for cell in notebook.cells:
    for output in cell.get("outputs", []):
        print("a picture" if "image/png" in output.get("data", {}) else output.get("text") or output["data"]["text/plain"])`
	source, _ := filepath.Abs("../python")
	cmd := exec.CommandContext(t.Context(), python, "-c", execute, "../experiments/notebook/store.ipynb")
	cmd.Env = append(os.Environ(), "ASSAY_STORE="+store.location(), "PYTHONPATH="+source, "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// At 4 streams the cell's three buckets take 25, 50 and 87.5 ms on average: 0.2, 0.2 and 0.6 of those make 67.5.
	// At 16 streams it took 200 ms and then 220 ms, at 3.60 an hour.
	wantWords(t, string(out), "2 runs", "the mix 'brief' agrees", "67.5", "aaaaaaa", "0.0125", "bbbbbbb", "0.01375")
	if pictures := strings.Count(string(out), "a picture"); pictures != 4 || strings.Contains(string(out), "ccccccc") {
		t.Errorf("want four pictures, and no retracted run, in:\n%s", out)
	}
}
