package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"assay/cue"
	"assay/internal/lib/testenv"
)

// largeMatrix has 1,000 cells for each model.
const largeMatrix = `package experiment

import "list"

name: "large"
slo: e2e: "2s"
matrix: {
	precision: bf16: {}
	for i in list.Range(0, %d, 1) {model: "m\(i)": {repo: "example/m\(i)", revision: "v1"}}
	for i in list.Range(0, 10, 1) {
		serving: "s\(i)": {engine: "sim", flags: "--max-batch": 8 + i}
		hardware: "h\(i)": price: perHour: 1 + i
		workload: "w\(i)": {synthetic: {input: 128, output: 16 + i}, load: 8}
	}
}
`

// These refine the cells of largeMatrix: by two axes, and in a way that has CUE evaluate each one.
const (
	byTwoAxes = `cells: [_]: C={flags: "--speed": C.hardware.price.perHour, skip: C.model.name == "m0" && C.hardware.name == "h0"}`
	oneByOne  = `cells: [N=_]: skip: N =~ "^m0/.*/h0/"`
)

// BenchmarkScalePlan holds `plan` on 10,000 cells against 1,000 and against the stock cue, and times the refusal of 21,000.
func BenchmarkScalePlan(b *testing.B) {
	binary, dir := testenv.Need(b, "ASSAY_BINARY", "the assay program"), b.TempDir()
	for name, text := range map[string]string{
		"schema.cue": cue.Schema(), "tenth.cue": fmt.Sprintf(largeMatrix, 1), "large.cue": fmt.Sprintf(largeMatrix, 10), "over.cue": fmt.Sprintf(largeMatrix, 21),
		"refined.cue": fmt.Sprintf(largeMatrix, 10) + byTwoAxes, "each.cue": fmt.Sprintf(largeMatrix, 10) + oneByOne,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	seconds := func(status int, program string, args ...string) float64 {
		cmd, start := exec.CommandContext(b.Context(), program, args...), time.Now()
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status {
			b.Fatalf("%v: %v\n%.2000s", cmd.Args, err, out)
		}
		return time.Since(start).Seconds()
	}
	plan := seconds(0, binary, "plan", "large.cue")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(plan, "plan-s")
	b.ReportMetric(plan/seconds(0, binary, "plan", "tenth.cue"), "10000/1000")
	b.ReportMetric(seconds(0, binary, "plan", "refined.cue"), "refined-s")
	b.ReportMetric(seconds(0, binary, "plan", "each.cue"), "one-by-one-s")
	b.ReportMetric(seconds(2, binary, "plan", "over.cue"), "refusal-s")
	stock, err := exec.LookPath("cue")
	if err != nil {
		b.Log("no ratio, since cue is not on the PATH; install cuelang.org/go/cmd/cue at the version in go.mod")
		return
	}
	vet := seconds(0, stock, "vet", "-c", "schema.cue", "large.cue")
	b.ReportMetric(vet, "vet-s")
	b.ReportMetric(plan/vet, "plan/vet")
}
