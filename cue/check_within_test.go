package cue

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWithinRefusesWhatItWouldIgnore(t *testing.T) {
	const base = `
name: "e"
slo: e2e: "1s"
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: engine: "sim"
	hardware: h: {}
	workload: w: synthetic: {input: 8, output: 8}
}
stages: sweep: within: "1m"
`
	const attached = "matrix: serving: s: url: \"http://127.0.0.1:1\"\n"
	for more, want := range map[string]string{
		"": "is for a server that is attached",
		attached + `matrix: workload: w: scenario: "server"`: `"concurrent" only`,
		attached + `matrix: workload: w: sweep: [1]`:         "chooses its own loads",
		attached + `stages: sweep: race: true`:               "does not go with race",
		attached + `trial: requests: 20`:                     "sizes its own trials",
	} {
		path := filepath.Join(t.TempDir(), "e.cue")
		if err := os.WriteFile(path, []byte(base+more), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q want %q, got %v", more, want, err)
		}
	}
}
