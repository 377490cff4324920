package cue

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// sampledMatrix has 2 × 2 × 3 × 2 × 1 cells.
const sampledMatrix = `name: "sampled"
slo: e2e: "2s"
matrix: {
	model: {m1: {repo: "example/m1", revision: "v1"}, m2: {repo: "example/m2", revision: "v1"}}
	precision: {bf16: {}, fp8: flags: "--speed": 1.50}
	for n in [8, 16, 32] {serving: "s\(n)": {engine: "sim", flags: "--max-batch": n}}
	hardware: {small: price: perHour: 1, large: {count: 2, price: perHour: 3}}
	workload: w: synthetic: {input: 128, output: 16}
}
`

// outcome is all that loading tells of an experiment.
type outcome struct {
	resolved          any
	mistakes, located string
}

// loadHere evaluates in this process, with all cells or with a sample. It also gives how many CUE evaluated, or 0 for all.
func loadHere(t *testing.T, job task, above int) (o outcome, resolved []byte, evaluated int) {
	t.Helper()
	defer func(was int) { sampledAbove = was }(sampledAbove)
	sampledAbove = above
	resolved, err := job.resolve(&allowance{})
	if err != nil {
		o.mistakes = err.Error()
	} else if err := decode(resolved, &o.resolved); err != nil {
		t.Fatalf("%v in %s", err, resolved)
	}
	e, err := job.open(&allowance{})
	if err != nil {
		t.Fatal(err)
	}
	if e.unified(); e.sample != nil {
		evaluated = len(e.sample.evaluated)
	}
	if o.mistakes == "" && !job.IsStored {
		for _, field := range [][]string{{"checkpoint", "path"}, {"model", "repo"}, {"hardware", "price", "perHour"}} {
			o.located += e.Locate(append(at("cells", "m2/fp8/s32/large/w"), field...))
		}
	}
	return o, resolved, evaluated
}

// CUE itself, on every cell, is the reference.
func TestASampleOfTheCellsGivesWhatAllOfThemDo(t *testing.T) {
	for _, c := range []struct {
		text      string
		evaluated int
		mistake   string
	}{
		{``, 1, ""},
		{`cells: [_]: C={checkpoint: path: "\(C.model.name)-\(C.precision.name).gguf"}`, 4, ""},
		{`cells: [string]: C={if C.hardware.count > 1 {serving: env: A: "b"}}`, 6, ""},
		{`cells: [_]: {model: _, _n: model.name, flags: "--seed": len(_n)}`, 2, ""},
		{`cells: {[=~"/s8/"]: skip: true, [!~"fp8"]: flags: "--a": 1, "m1/fp8/s16/small/w": workload: load: 4}`, 5, ""},
		// The syntax does not show what these read.
		{`cells: [N=_]: flags: "--a": N`, 0, ""},
		{`cells: [_]: C={flags: "--a": C["model"].name}`, 0, ""},
		{`_rule: {model: _, flags: "--a": model.name}, cells: [_]: {_rule}`, 0, ""},
		{`_rules: cells: [_]: C={flags: "--a": C.model.name}, _rules`, 0, ""},
		{`cells: {}, description: "\(len(cells)) cells"`, 0, ""},
		{`[=~"^cel"]: [_]: C={flags: "--a": C.model.name}`, 0, ""},
		// Only the schema's default adds this entry.
		{`if matrix.hardware.small.count != _|_ {matrix: precision: int4: {}}`, 0, ""},
		{`matrix: hardware: large: prize: 1`, 1, "e.cue:10:26: matrix.hardware.large.prize: unknown field"},
		{`matrix: workload: w: trace: "t.csv"`, 1, "needs exactly one of"},
		{`cells: "m1/fp8/s64/small/w": skip: true`, 1, "no such cell"},
		{`cells: [_]: C={if C.serving.name == "s32" {skip: "yes"}}`, 3, `e.cue:10:16: cells."m1/bf16/s32/`},
	} {
		t.Run(c.text, func(t *testing.T) {
			job := task{Path: filepath.Join(t.TempDir(), "e.cue")}
			if err := os.WriteFile(job.Path, []byte(sampledMatrix+c.text+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			want, _, _ := loadHere(t, job, maxCells)
			got, resolved, evaluated := loadHere(t, job, 0)
			// Of the cells that share a mistake, either may be named.
			for _, o := range []*outcome{&want, &got} {
				o.mistakes = strings.ReplaceAll(o.mistakes, "/small/", "/large/")
			}
			if !reflect.DeepEqual(got, want) || evaluated != c.evaluated || !strings.Contains(got.mistakes, c.mistake) || (c.mistake == "") != (got.mistakes == "") {
				t.Fatalf("with %d evaluated, not %d, or without %q:\n%s\nand with all:\n%s", evaluated, c.evaluated, c.mistake, got, want)
			}
			if c.mistake == "" && c.evaluated > 0 {
				stored, _, evaluated := loadHere(t, task{Path: "stored", IsStored: true, Stored: resolved}, 0)
				if !reflect.DeepEqual(stored.resolved, want.resolved) || evaluated < 1 || evaluated > c.evaluated {
					t.Errorf("stored, with %d evaluated:\n%s", evaluated, stored)
				}
			}
		})
	}
}

func (o outcome) String() string {
	return fmt.Sprintf("%s\n%s\n%.300s", o.mistakes, o.located, fmt.Sprint(o.resolved))
}

func TestAStoredCellThatDiffersFromTheMatrixIsRefused(t *testing.T) {
	job := task{Path: filepath.Join(t.TempDir(), "e.cue")}
	if err := os.WriteFile(job.Path, []byte(sampledMatrix), 0o644); err != nil {
		t.Fatal(err)
	}
	_, resolved, _ := loadHere(t, job, 0)
	before, last, _ := strings.Cut(string(resolved), `"m2/fp8/s32/large/w":`)
	changed := before + `"m2/fp8/s32/large/w":` + strings.Replace(last, `"perHour":3`, `"perHour":2`, 1)
	if o, _, _ := loadHere(t, task{Path: "stored", IsStored: true, Stored: []byte(changed)}, 0); !strings.Contains(o.mistakes, `cells."m2/fp8/s32/large/w".hardware.price.perHour`) {
		t.Errorf("got %s", o)
	}
}
