package cue

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"assay/internal/spec"
)

// resolve is the evaluator's work. It unifies what was written with the schema, checks the result, and gives it as JSON.
func (t task) resolve(a *allowance) ([]byte, error) {
	e, err := t.open(a)
	if err != nil {
		return nil, err
	}
	cells, err := countCells(func(axis string) int { return countFields(e.written().LookupPath(toPath("matrix", axis))) })
	if err != nil {
		return nil, e.Errorf(at("matrix"), "%w", err)
	}
	a.cover(cells)
	if err := e.unified().Validate(cue.Concrete(true), cue.All()); err != nil {
		return nil, e.explain(err)
	}
	resolved, err := e.unified().MarshalJSON()
	if err != nil {
		return nil, e.explain(err)
	}
	resolved = e.sample.spellOut(resolved)
	if err := e.fill(resolved); err != nil || t.Copies != nil {
		return resolved, err
	}
	return resolved, e.check()
}

// fill takes the experiment's fields and cells from its resolved JSON.
func (e *loader) fill(resolved []byte) error {
	e.JSON = resolved
	whole := struct {
		*spec.Experiment
		Engines map[string]*spec.Engine `json:"engines"`
		Cells   map[string]struct {
			spec.Cell
			Skip bool `json:"skip"`
		} `json:"cells"`
	}{Experiment: e.Experiment}
	if err := decode(e.JSON, &whole); err != nil {
		return e.Errorf(nil, "%v", err)
	}
	for name, entry := range whole.Cells {
		if !entry.Skip {
			cell := entry.Cell
			cell.Name, cell.Engine = name, whole.Engines[cell.Serving.Engine]
			cell.ChooseRouter(e.Routers)
			e.Cells = append(e.Cells, &cell)
		}
	}
	sortNaturally(e.Cells)
	return nil
}

var digits = regexp.MustCompile(`\d+`)

// sortNaturally puts batch8 before batch64. It pads numbers itself, since collate.Numeric puts 0 after them all.
func sortNaturally(cells []*spec.Cell) {
	collator, keys := collate.New(language.Und), map[*spec.Cell][]byte{}
	var buffer collate.Buffer
	for _, cell := range cells {
		padded := digits.ReplaceAllStringFunc(cell.Name, func(number string) string { return strings.Repeat("0", max(0, 20-len(number))) + number })
		keys[cell] = collator.KeyFromString(&buffer, padded)
	}
	slices.SortFunc(cells, func(a, b *spec.Cell) int { return cmp.Or(bytes.Compare(keys[a], keys[b]), cmp.Compare(a.Name, b.Name)) })
}

// countCells refuses a matrix that is too large, before the schema expands it.
func countCells(entries func(axis string) int) (int, error) {
	cells := 1.0
	for _, axis := range spec.Axes {
		cells *= float64(max(1, entries(axis)))
	}
	if cells > maxCells {
		return 0, fmt.Errorf("expands to %.0f cells, and the limit is %d; split the experiment", cells, maxCells)
	}
	return int(cells), nil
}

// countFields asks CUE for a struct's length, since listing its fields takes quadratic time.
func countFields(v cue.Value) int {
	n, err := cuecontext.New().CompileString("x: _, n: len(x)").FillPath(toPath("x"), v).LookupPath(toPath("n")).Int64()
	if err != nil {
		return len(labels(v))
	}
	return int(n)
}

func (e *loader) inherit(w *spec.Workload) {
	slo := e.SLO
	if own := w.SLO; own != nil {
		if len(own.Limits()) > 0 {
			slo.E2E, slo.TTFT, slo.TPOT, slo.Stall = own.E2E, own.TTFT, own.TPOT, own.Stall
		}
		slo.Percentile = cmp.Or(own.Percentile, slo.Percentile)
		slo.MaxFailureRate = cmp.Or(own.MaxFailureRate, slo.MaxFailureRate)
	}
	w.SLO = &slo
	w.Load = cmp.Or(w.Load, map[string]float64{"server": 1, "single-stream": 1, "offline": 256}[w.Scenario], 8)
	if w.Arrivals == "gamma" {
		w.GapCV = cmp.Or(w.GapCV, 2)
	}
	if w.Sweep == nil && (w.Scenario == "offline" || w.Scenario == "single-stream") {
		w.Sweep = []float64{min(w.Load, math.Floor(cmp.Or(e.Stages.Sweep.MaxLoad, w.Load)))}
	}
	slices.Sort(w.Sweep)
	w.Sweep = slices.Compact(w.Sweep)
}
