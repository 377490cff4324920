package cue

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"assay/internal/spec"
)

const small = `name: "small"
slo: e2e: "2s"
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "sim"}
	hardware: h: price: perHour: 2
	workload: w: {synthetic: {input: 10, output: 5}}
}
`

// inFolder writes files, given as name and text in turn, into a new working folder.
func inFolder(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for pair := range slices.Chunk(files, 2) {
		if err := os.MkdirAll(filepath.Dir(pair[0]), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(pair[0], []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func mustLoad(t *testing.T, path string, tags ...string) *spec.Experiment {
	t.Helper()
	e, err := Load(path, tags...)
	if err != nil {
		t.Fatal(err)
	}
	return spec.Open(e)
}

func names(e *spec.Experiment) []string {
	var list []string
	for _, cell := range e.Cells {
		list = append(list, cell.Name)
	}
	return list
}

func TestRulesSkipAndRefineCells(t *testing.T) {
	inFolder(t, "e.cue", `name: "fleet"
slo: e2e: "2s"
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: {bf16: {}, fp8: {}, awq: {}}
	serving: {for n in [16, 64, 256] {"batch\(n)": {engine: "vllm", flags: "--max-num-seqs": n}}}
	hardware: {a100: {}, h100: {}}
	workload: {short: synthetic: {input: 8, output: 8}, long: synthetic: {input: 800, output: 80}}
}
cells: [_]: C={
	skip: C.precision.name == "fp8" && C.hardware.name == "a100"
	if C.precision.name == "awq" {checkpoint: {repo: "example/m-awq", revision: "v2"}}
}`)
	e := mustLoad(t, "e.cue")
	// There are 3 × 3 × 2 × 2 combinations, less the 3 × 2 of fp8 on an A100.
	if len(e.Cells) != 30 {
		t.Errorf("%d cells, want 30", len(e.Cells))
	}
	for _, c := range e.Cells {
		if (c.Precision.Name == "awq") != (c.Checkpoint.Repo != "") || c.Precision.Name == "fp8" && c.Hardware.Name == "a100" {
			t.Errorf("cell %s is refined wrongly", c.Name)
		}
	}
}

func TestWorkedExperimentsLoad(t *testing.T) {
	files, _ := filepath.Glob("../experiments/*/*.cue")
	if len(files) < 4 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		mustLoad(t, file)
	}
}

func TestDefaultsAndInheritance(t *testing.T) {
	inFolder(t, "e.cue", small+`
slo: {ttft: "1s", percentile: 99, maxFailureRate: 0.05}
matrix: workload: rate: {synthetic: {input: 1, output: 1}, scenario: "server", sweep: [4, 0.5, 4], slo: {tpot: "20ms", maxFailureRate: 0}}`)
	e := mustLoad(t, "e.cue")
	rate, streams := e.Cells[0].Workload, e.Cells[1].Workload
	got := []any{e.Trial.Duration.Duration, streams.Load, streams.SLO.String(), rate.Load, rate.Sweep, rate.SLO.String()}
	want := []any{time.Minute, 8.0, "p99 e2e ≤ 2s, ttft ≤ 1s, failures ≤ 5 %", 1.0, []float64{0.5, 4}, "p99 tpot ≤ 20ms, failures ≤ 0 %"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFlagsLayer(t *testing.T) {
	inFolder(t, "e.cue", small+`
matrix: precision: bf16: flags: {"--dtype": "bfloat16", "--size": 1}
matrix: serving: s: flags: {"--on": true, "--off": false, "--list": ["a", 2], "--big": 10000000000, "--share": 0.90}
cells: [_]: flags: "--size": 2`)
	want := []string{"--dtype", "bfloat16", "--big", "10000000000", "--list", "a", "2", "--on", "--share", "0.90", "--size", "2"}
	if diff := cmp.Diff(want, mustLoad(t, "e.cue").Cells[0].Args()); diff != "" {
		t.Error(diff)
	}
}

func TestFormsOfAnExperiment(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(small)
	for name, files := range map[string][]string{
		"any package":     {"e.cue", "package mine\n" + small},
		"own definitions": {"e.cue", small + "#Model: {a: int}\n_mine: string\n_entry: #Serving"},
		"BOM and CRLF":    {"e.cue", "\ufeff" + strings.ReplaceAll(small, "\n", "\r\n")},
		"UTF-16":          {"e.cue", utf16},
		"several files":   {"a.cue", "package p\n" + strings.Replace(small, `"2s"`, "_limit", 1), "b.cue", "package p\n_limit: \"2s\""},
		"a module's import": {
			"cue.mod/module.cue", "module: \"example.com/team\"\nlanguage: version: \"v0.9.0\"",
			"prices/prices.cue", "package prices\nhourly: 2",
			"e.cue", "import \"example.com/team/prices\"\n" + strings.Replace(small, "perHour: 2", "perHour: prices.hourly", 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, files...)
			e := mustLoad(t, ".")
			if !slices.Equal(names(e), []string{"m/bf16/s/h/w"}) || *e.Cells[0].Hardware.Price.PerHour != 2 || len(e.Files) != len(files)/2 {
				t.Errorf("cells %v from files %v", names(e), e.Files)
			}
		})
	}
}

func TestTags(t *testing.T) {
	inFolder(t, "e.cue", small+`seed: int @tag(seed,type=int)`)
	if seed := mustLoad(t, "e.cue", "seed=7").Seed; seed != 7 {
		t.Errorf("seed is %d", seed)
	}
	if _, err := Load("e.cue", "sede=7"); err == nil || !strings.Contains(err.Error(), "sede") {
		t.Errorf("an unknown tag gave %v", err)
	}
}

func TestMatrixIsTheProductOfItsAxes(t *testing.T) {
	inFolder(t)
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfNDistinct(rapid.IntRange(1, 300), 1, 3, rapid.ID).Draw(t, "batches")
		precisions := rapid.IntRange(1, 2).Draw(t, "precisions")
		text := strings.Replace(small, `serving: s: {engine: "sim"}`, "", 1)
		var want []string
		for _, batch := range batches {
			text += fmt.Sprintf("matrix: serving: b%d: engine: \"sim\"\n", batch)
		}
		for _, precision := range []string{"bf16", "fp8"}[:precisions] {
			text += "matrix: precision: " + precision + ": {}\n"
			for _, batch := range slices.Sorted(slices.Values(batches)) {
				want = append(want, fmt.Sprintf("m/%s/b%d/h/w", precision, batch))
			}
		}
		_ = os.WriteFile("e.cue", []byte(text), 0o644)
		e, err := Load("e.cue")
		if err != nil || !slices.Equal(names(spec.Open(e)), want) {
			t.Fatalf("got %v, %v; want %v", e, err, want)
		}
	})
}

func TestResolvedFormReadsBack(t *testing.T) {
	inFolder(t, "e.cue", small+`engines: mine: command: ["serve", "{port}"]`+"\n"+`matrix: serving: own: engine: "mine"`)
	e := mustLoad(t, "e.cue")
	parsed, err := Parse("resolved.json", e.JSON)
	if err != nil {
		t.Fatal(err)
	}
	again := spec.Open(parsed)
	if !slices.Equal(names(again), names(e)) || !slices.Equal(again.Cells[0].Engine.Command, []string{"serve", "{port}"}) {
		t.Errorf("read back as %v", names(again))
	}
}

func TestOnlyTheStoredEngineThatConflictsGivesWay(t *testing.T) {
	inFolder(t, "e.cue", small+`engines: sim: env: MINE: "kept"`)
	today := string(mustLoad(t, "e.cue").JSON)
	for _, value := range []string{`max_model_len`, `vllm:num_requests_waiting`, `llama-server`, `/flush_cache`, `/api/version`} {
		parsed, err := Parse("resolved.json", []byte(strings.ReplaceAll(today, value, value+"_before")))
		if err != nil || !strings.Contains(today, value) {
			t.Fatalf("%s: %v", value, err)
		}
		if got := string(spec.Open(parsed).JSON); strings.Contains(got, "_before") || !strings.Contains(got, `"kept"`) {
			t.Errorf("%s: the stored value stands, or another engine lost what was added to it", value)
		}
	}
}

func TestMistakes(t *testing.T) {
	attached := `engine: "openai", url: "http://127.0.0.1:8000"`
	for _, c := range []struct{ old, new, want string }{
		{`e2e:`, `e2ee:`, `2:6: slo.e2ee: unknown field; the fields here are e2e,`},
		{`"2s"`, `"soon"`, `2:11: slo.e2e: "soon" is not a duration`},
		{`"2s"`, `2`, `2:11: slo.e2e: 2 is not a duration`},
		{`"2s"`, `"0s"`, `2:\d+: slo.e2e: must be longer than zero`},
		{`slo: e2e: "2s"`, `slo: percentile: 99`, `2:1: slo: has no limit`},
		{`"v1"`, `"latest"`, `4:42: matrix.model.m.revision: "latest" moves`},
		{`repo: "example/m", `, ``, `4:9: matrix.model.m.repo: this field is required`},
		{`perHour: 2`, `perHour: -1`, `7:31: .*perHour: invalid value -1`},
		{`perHour: 2`, `{perHour: 2, perMillionOutput: 1}`, `7:\d+: .*price: needs exactly one basis`},
		{`"sim"`, `"simm"`, `6:23: .*"simm" is not one of .*ollama`},
		{`bf16: {}`, `"b f": {}`, `5:13: .*not a valid name`},
		{`bf16: {}`, `{}`, `5:\d+: matrix.precision: has no entry`},
		{`output: 5}`, `output: 5}, trace: "t.csv"`, `8:\d+: .*exactly one of`},
		{`output: 5}`, `output: 5}, load: 1.5`, `8:\d+: .*load: counts streams`},
		{`engine: "sim"`, `engine: "openai"`, `6:\d+: .*give url or command`},
		{`engine: "sim"`, `engine: "openai", url: "localhost:8000"`, `6:\d+: .*not an HTTP address`},
		{`engine: "sim"`, attached + `, flags: "--x": 1`, `6:\d+: .*already running`},
		{`engine: "sim"`, `engine: "sim", command: ["serve"]`, `6:\d+: .*needs "\{port\}"`},
		{`engine: "sim"`, `engine: "sim", apiKeyEnv: "sk-1234"`, `6:\d+: .*not the key$`},
		{`engine: "sim"`, `engine: "sim", body: max_tokens: 3`, `6:\d+: .*would change what is measured`},
		{`engine: "sim"}`, attached + "}\nprecision: fp8: {}", `6:\d+: .*differ in precision but share this URL`},
		{`engine: "sim"}`, attached + "}\nmodel: n: {repo: \"a/n\", revision: \"1\"}", `6:\d+: .*no servedAs`},
		{``, `trail: duration: "1s"`, `1:1: trail: unknown field; .* trial`},
		{``, `trial: duration: limit`, `1:18: .*"limit" not found`},
		{``, `x: {`, `\d+:\d+: expected '}'`},
		{``, `cells: [_]: skip: true`, `1:\d+: cells: every cell is skipped`},
		{``, `cells: a: skip: true`, `1:8: cells.a: no such cell`},
		{``, `baseline: serving: "t"`, `1:20: baseline.serving: `},
		{``, `matrix: hardware: g: price: {perHour: 1, currency: "EUR"}`, `\d+:\d+: .*one currency`},
		{``, `stages: quality: q: {dataset: "q.csv", relativeFloor: 0.9}`, `1:\d+: .*there is no baseline`},
		{``, `stages: quality: q: {dataset: "q.csv", workloads: ["x"]}`, `1:\d+: .*"x" is not a workload`},
		{``, `stages: composite: mixes: m: weights: [1, 2]`, `1:\d+: .*has 2 weights, but .* 5 buckets`},
		{``, `stages: composite: edges: [9, 3]`, `1:\d+: .*must rise`},
		{``, `matrix: precision: fp8: {}, cells: "m/fp8/s/h/w": workload: maxOutput: 2`, `\d+:\d+: .*differs from cell to cell`},
		{``, `import "list"` + "\n" + `matrix: precision: {for i in list.Range(0, 200, 1) {"p\(i)": {}}}, matrix: hardware: {for i in list.Range(0, 200, 1) {"h\(i)": {}}}`,
			`\d+:\d+: matrix: expands to 40401 cells, and the limit is 20000`},
	} {
		text := strings.Replace(small, c.old, c.new, 1)
		if c.old == "" {
			text = c.new + "\n" + small
		}
		inFolder(t, "e.cue", text)
		if _, err := Load("e.cue"); err == nil || !regexp.MustCompile(`^e\.cue:`+c.want).MatchString(err.Error()) {
			t.Errorf("with %s\n got %v\nwant %s", c.new, err, c.want)
		}
	}
}

func TestMistakesDoNotQuoteSecrets(t *testing.T) {
	for _, field := range []string{`url: "http://u:marker-1@h", url: "http://u:marker-2@h"`, `env: A: "marker-1", env: A: 3`,
		`flags: "--api-key": "marker-1", flags: "--api-key": "marker-2"`, `command: "serve --key marker-1"`} {
		inFolder(t, "e.cue", small+"matrix: serving: s: {"+field+"}")
		if _, err := Load("e.cue"); err == nil || strings.Contains(err.Error(), "marker") {
			t.Errorf("with %s got %v", field, err)
		}
	}
}
