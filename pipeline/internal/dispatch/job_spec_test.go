package dispatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"assay/cue"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

func TestPackingAnExperimentLosesNothing(t *testing.T) {
	for _, key := range []string{`kq"u\o$te`, "k<a&b>/c d%", "kline one\nline two"} {
		notes := []string{"[withheld value 0]", "see " + key, "see " + url.QueryEscape(key)}
		written, _ := json.Marshal(notes)
		text := fmt.Sprintf(`name: "e", slo: e2e: "1s", notes: %s
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: a: {engine: "sim", env: MY_KEY: %q, flags: "--api-key": 12345678}
	hardware: h: {}
	workload: w: synthetic: {input: 8, output: 4}
}`, written, key)
		e := load(t, text)
		packed, withheld := pack(e.JSON, inputs.Secrets(e))
		unpacked, _, err := unpack(packed, withheld)
		parsed, parseErr := cue.Parse("resolved.json", unpacked)
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		if whole := spec.Open(parsed); whole.Cells[0].Serving.Env["MY_KEY"] != key || !slices.Equal(whole.Notes, notes) || !slices.Contains(whole.Cells[0].Args(), "12345678") {
			t.Errorf("something is lost:\n%s", packed)
		}
		if bytes.Contains(packed, []byte("12345678")) || bytes.Contains(packed, []byte("see k")) {
			t.Errorf("a secret is left:\n%s", packed)
		}
	}
}

func load(t *testing.T, text string) *spec.Experiment {
	t.Helper()
	path := filepath.Join(t.TempDir(), "e.cue")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	e, err := cue.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return spec.Open(e)
}
