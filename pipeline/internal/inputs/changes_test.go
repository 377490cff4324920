package inputs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/cue"
	"assay/internal/spec"
)

const withTexts = `name: "texts"
slo: e2e: "2s"
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: engine: "sim"
	hardware: h: {}
	workload: w: prompts: "p.csv"
}
stages: quality: q: dataset: "q.csv"
`

// The releases read a repeated header as a row. Their runs go on with the rows that they stored.
func TestAnUnchangedFileMeansTheRowsThatWereStored(t *testing.T) {
	dir := t.TempDir()
	var earlier *Earlier
	read := func(prompts, questions string) *Inputs {
		t.Helper()
		for name, text := range map[string]string{"e.cue": withTexts, "p.csv": prompts, "q.csv": questions} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		loaded, err := cue.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		e := spec.Open(loaded)
		in, err := Reader{Experiment: e, Secrets: Secrets(e), Earlier: earlier}.Read(e.Cells)
		if err != nil {
			t.Fatal(err)
		}
		return in
	}
	const prompts, questions = "prompt\na\nprompt\nb\n", "question,answer\na,1\nQuestion,Answer\nb,2\n"
	earlier = &Earlier{Declaration: read("prompt\na\nx\nb\n", "question,answer\na,1\nx,y\nb,2\n").Declare()}
	in := read(prompts, questions)
	origin, err := in.Origin()
	if err != nil {
		t.Fatal(err)
	}
	earlier.Sources = origin.Sources
	in = read(prompts, questions)
	changes := func(in *Inputs) error {
		return in.Changes(earlier, in.e.JSON, in.e.JSON, func([]string) bool { return false })
	}
	if err := changes(in); err != nil || len(in.Workloads["w"].Rows) != 3 || len(in.sets["q"]) != 3 {
		t.Errorf("%d prompts and %d questions, want 3 of each; %v", len(in.Workloads["w"].Rows), len(in.sets["q"]), err)
	}
	if err := changes(read(prompts+"c\n", questions+"c,3\n")); err == nil || strings.Count(err.Error(), "content has changed") != 2 {
		t.Errorf("with both files edited: %v", err)
	}
}
