package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"assay/cue"
	"assay/internal/lib/testenv"
)

// useReal puts a server's folder on PATH, and returns the line that gives every cell the q8_0 model.
func useReal(t *testing.T, variable, program string) (checkpoint string) {
	t.Helper()
	t.Setenv("PATH", testenv.Need(t, variable, "the folder that holds "+program)+":"+os.Getenv("PATH"))
	models := testenv.Need(t, "ASSAY_MODELS", "the folder of models that experiments/llamacpp/prepare.sh makes")
	return fmt.Sprintf("cells: [_]: checkpoint: path: %q\n", filepath.Join(models, "smol-q8_0.gguf"))
}

func TestLlamaServer(t *testing.T) {
	r := measure(t, useReal(t, "ASSAY_LLAMACPP", "llama-server")+`
matrix: precision: {q8_0: {}, f16: {}}
matrix: serving: s: {engine: "llamacpp", flags: {"--ctx-size": 256, "--parallel": 1, "--threads": 1}}`, "warm")
	r.wantFacts("q8_0/s", "context_length 256 verified", "precision q8_0 verified")
	r.wantFacts("f16/s", "precision q8_0 mismatch")
	r.want("select precision, status from cells order by 1", "f16 error", "q8_0 ok")
	r.want("select distinct outcome, output_tokens, server_tokens from requests where outcome != 'cancelled'", "ok 4 4")
}

func TestOllama(t *testing.T) {
	checkpoint := useReal(t, "ASSAY_OLLAMA", "ollama")
	// It keeps its key and its store under HOME.
	t.Setenv("HOME", t.TempDir())
	t.Setenv("OLLAMA_MODELS", "")
	long := filepath.Join(t.TempDir(), "long.jsonl")
	if err := os.WriteFile(long, fmt.Appendf(nil, `{"prompt": "%0300d", "expected": "0"}`, 0), 0o644); err != nil {
		t.Fatal(err)
	}
	r := measure(t, checkpoint+fmt.Sprintf(`
matrix: precision: {q8_0: {}, f16: {}}
matrix: serving: s: {engine: "ollama", env: OLLAMA_CONTEXT_LENGTH: "128"}
stages: quality: long: {dataset: %q, maxOutput: 2}`, long), "warm", "quality")
	r.wantFacts("q8_0/s", "context_length 128 verified", "precision Q8_0 verified")
	r.wantFacts("f16/s", "precision Q8_0 mismatch")
	r.want("select bool_and(outcome = 'ok' and output_tokens between 1 and 4 and abs(input_tokens - 40) <= 4) from requests where stage = 'warm' and outcome != 'cancelled'", "true")
	// Each of the 300 digits is a token.
	r.want("select contains(error, 'cut a prompt') from cells where precision = 'q8_0'", "true")
}

// PyTorch is too large to install for every check, so this runs only where it is named.
func TestOwnEngine(t *testing.T) {
	e, err := cue.Load("../../experiments/engines/transformers.cue")
	if err != nil {
		t.Fatal(err)
	}
	folder := os.Getenv("ASSAY_TRANSFORMERS")
	if folder == "" {
		t.Skip("needs the folder that holds the transformers program, named by ASSAY_TRANSFORMERS")
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	r, err := tryExperiment(t, e, "warm")
	if err != nil {
		t.Fatal(err)
	}
	r.want("select fact, status from facts where fact in ('model', 'precision', 'revision') order by 1", "model verified", "precision declared", "revision verified")
	r.want(outcomes, "ok 6")
}
