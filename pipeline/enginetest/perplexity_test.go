package enginetest

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"assay/internal/lib/testenv"
)

// llama-perplexity scores the second half of each chunk of its text. So a prompt and its answer make one chunk.
const chunkTokens, promptTokens, chunks = 128, 65, 20

func llamaTool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

var tokenList = regexp.MustCompile(`(?m)^\[[\d, ]+\]$`)

// fitted adds or takes words at a text's end until it has that many tokens.
func fitted(t *testing.T, model, text string, tokens int) string {
	t.Helper()
	for {
		out := llamaTool(t, "llama-tokenize", "-m", model, "--ids", "--log-disable", "--no-escape", "--no-parse-special", "-f", writeFile(t, "text", text))
		over := strings.Count(tokenList.FindString(out), ",") + 1 - tokens
		if over <= 0 {
			return text + strings.Repeat(" the", -over)
		}
		for range max(1, over/4) {
			text = strings.TrimSpace(text[:strings.LastIndexAny(text, " \n")])
		}
	}
}

var meanKL = regexp.MustCompile(`Mean\s+KLD:\s+([\d.]+)`)

var againstPerplexity = flag.Bool("perplexity", false, "hold the fidelity stage against llama-perplexity; docs/fidelity.md has the results")

func TestFidelityAgreesWithLlamaPerplexity(t *testing.T) {
	if !*againstPerplexity {
		t.Skip("takes minutes; make test-fidelity runs it")
	}
	useReal(t, "ASSAY_LLAMACPP", "llama-server")
	questions, err := os.ReadFile(filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "the public data"), "gsm8k", "test.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	models := map[string]string{"q4_0": filepath.Join(t.TempDir(), "q4.gguf"), "q5_0": filepath.Join(t.TempDir(), "q5.gguf")}
	full := filepath.Join(os.Getenv("ASSAY_MODELS"), "smol-f16.gguf")
	for name, path := range models {
		llamaTool(t, "llama-quantize", full, path, name)
	}
	models["f16"], models["q8_0"] = full, filepath.Join(os.Getenv("ASSAY_MODELS"), "smol-q8_0.gguf")
	var prompts []string
	for _, line := range bytes.SplitN(questions, []byte("\n"), chunks+1)[:chunks] {
		words := strings.Fields(gjson.GetBytes(line, "question").Str + " " + gjson.GetBytes(line, "answer").Str)
		text := strings.Join(words[:min(len(words), promptTokens-12)], " ")
		row, _ := json.Marshal(map[string]string{"prompt": fitted(t, full, text, promptTokens)})
		prompts = append(prompts, string(row))
	}
	paths, _ := json.Marshal(models)
	r := measure(t, fmt.Sprintf(`matrix: precision: {f16: {}, q8_0: {}, q5_0: {}, q4_0: {}}
cells: [_]: C={checkpoint: path: %s[C.precision.name]}
matrix: serving: s: {engine: "llamacpp", api: "completions", flags: {"--ctx-size": 2048, "--parallel": 4, "--threads": 1}, body: ignore_eos: true}
matrix: workload: four: {synthetic: {input: 40, output: 4}, load: 4}
cells: [_]: C={skip: C.workload.name == "w"}
baseline: precision: "f16"
trial: timeout: "10m"
stages: fidelity: own: {prompts: %q, tokens: 2000, maxOutput: %d}
`, paths, writeFile(t, "own.jsonl", strings.Join(prompts, "\n")), chunkTokens-promptTokens), "fidelity")
	r.want("select precision, method, verdict, prompts from fidelity join cells using (cell) order by kl",
		"f16 forced baseline 20", "q8_0 forced different 20", "q5_0 forced different 20", "q4_0 forced different 20")
	r.want("select max(kl_high) filter (precision = 'q8_0') < max(kl_low) filter (precision = 'q4_0') from fidelity join cells using (cell)", "true")
	r.audits()

	answers, err := r.run.Query(t.Context(), `select prompt || output from outputs join trials using (cell, trial) join fidelity_prompts using (item)
		where variant = 'own/reference' order by item`)
	if err != nil {
		t.Fatal(err)
	}
	var text string
	for i, row := range answers.Rows {
		text = fitted(t, full, text+row[0].(string), (i+1)*chunkTokens)
	}
	beliefs := filepath.Join(t.TempDir(), "beliefs")
	common := []string{"-c", strconv.Itoa(chunkTokens), "-b", "512", "-t", "1", "--no-escape", "--kl-divergence-base", beliefs}
	llamaTool(t, "llama-perplexity", append(common, "-m", full, "-f", writeFile(t, "answers", text))...)
	for _, name := range []string{"q8_0", "q5_0", "q4_0"} {
		// Large batches go through BLAS, which does not round the activations as decoding does. That halves the KL of q8_0.
		found := meanKL.FindStringSubmatch(llamaTool(t, "llama-perplexity", append(common, "-m", models[name], "-ub", "16", "--kl-divergence")...))
		if found == nil {
			t.Fatal("llama-perplexity gave no KL")
		}
		want, _ := strconv.ParseFloat(found[1], 64)
		ours := func(column string) float64 {
			return r.number(fmt.Sprintf("select %s::double from fidelity where cell like '%%/%s/%%'", column, name))
		}
		t.Logf("%s: KL %.3g (%.3g to %.3g) on %.0f tokens, %.3f agree, %.3f covered, noise %.3g; llama-perplexity %.3g",
			name, ours("kl"), ours("kl_low"), ours("kl_high"), ours("tokens"), ours("agreement"), ours("covered"), ours("noise_kl"), want)
		if ratio := ours("kl") / want; !(ratio > 1/1.5 && ratio < 1.5) {
			t.Errorf("%s: the ratio is %.2f", name, ratio)
		}
	}
}
