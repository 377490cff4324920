package artifacts_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/lib/testenv"
	"assay/internal/row"
)

const (
	drawnSLO = "p95 e2e ≤ 1s"
	// earlierSLO is that of the run which a drawn one was derived from.
	earlierSLO = "p95 e2e ≤ 1.2s"
)

// drawnRun is a canned run of cells that are drawn by lot, to reach every rule of the decision.
type drawnRun struct {
	*cannedRun
	*rand.Rand
	// events follow a cell's trials.
	events map[string][]row.Event
}

func (d drawnRun) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d drawnRun) around(x, share float64) float64 { return x * (1 + share*(2*d.Float64()-1)) }

var drawnPrices = []float64{36, 36.3, 40, 48, 70}

// drawRun has a workload for each name, which says what kind it is.
func drawRun(seed uint64, cellsEach int, workloads ...string) drawnRun {
	d := drawnRun{newCannedRun(), rand.New(rand.NewPCG(seed, 20)), map[string][]row.Event{}}
	e := &d.Experiment
	e.Search, e.Repeats, e.Utilization, e.DemandPerHour = true, 3, 0.8, new(1e5)
	for _, w := range workloads {
		d.Workloads = append(d.Workloads, row.Workload{Workload: w})
		if strings.Contains(w, "sessions") {
			d.Workloads[len(d.Workloads)-1] = row.Workload{Workload: w, RequestsPerSession: 1.5, RecordedSessions: true}
		}
		if strings.Contains(w, "turns") {
			d.Workloads[len(d.Workloads)-1].RequestsPerSession = 3
		}
		if strings.Contains(w, "floor") {
			d.Evals = append(d.Evals, row.Eval{Workload: w, Eval: "set", Scorer: "exact", Floor: new(0.6)})
		}
		// A raced cell has few trials, and so there can be more of them.
		for i := range cellsEach + 14*strings.Count(w, "large") {
			d.drawCell(w, i)
		}
	}
	return d
}

func (d drawnRun) drawCell(workload string, i int) {
	is := func(kind string) bool { return strings.Contains(workload, kind) }
	c := d.cell(fmt.Sprint(workload, "/", i))
	c.SLO, c.Baseline, c.Hardware, c.PerHour = drawnSLO, i == 0, fmt.Sprint("box", i%len(drawnPrices)), &drawnPrices[i%len(drawnPrices)]
	switch {
	case is("server"):
		c.Scenario = "server"
	case is("offline"):
		c.Scenario, c.E2ELimitNS = "offline", 0
	case is("embeddings"):
		c.API = "embeddings"
	}
	switch i {
	case 5:
		c.Hardware, c.PerHour, c.PerMillionInput, c.PerMillionOutput = "tokens", nil, new(25.0), new(150.0)
	case 6:
		c.Hardware, c.PerHour, c.Currency = "unpriced", nil, ""
	case 7:
		c.Hardware, c.PerHour, c.Purchase, c.LifetimeYears, c.OverheadPerYear = "owned", nil, new(1e6), new(3.0), new(1e4)
	}
	// A cell that is beaten or dropped shows its bound.
	if i > 9 {
		c.Hardware, c.PerHour = "dear", new(5000.0)
	}
	if is("race") {
		if c.MaxLoad = 32; d.oneIn(2) {
			c.Sweep = []float64{2, 4, 6, 8, 12, 16, 32}
		}
	}
	if twin := d.cells[max(0, len(d.cells)-3)]; i > 2 && twin.MeasuredAs == "" && (i == 5 || d.oneIn(6)) {
		c.MeasuredAs, c.Sweep = twin.Cell.Cell, twin.Sweep
		return
	}
	// Latency meets the run's limit at the knee.
	knee := d.around(7, 0.4)
	failed := i > 2 && d.oneIn(25)
	if failed {
		c.ending = row.Event{Kind: row.Error, Text: "it died; no doubt"}
	} else if i > 2 && d.oneIn(25) {
		c.Availability = "preview"
	}
	if is("floor") {
		c.answered("quality", "", 8, rightFrom(0, []int{90, 90, 90, 30}[d.IntN(4)]))
	}
	if is("race") && i > 2 {
		d.race(c, knee)
		return
	}
	for _, load := range []float64{2, 4, 6, 8, 12, 16}[d.IntN(2) : 6-d.IntN(3)] {
		d.measure(c, "sweep", load, knee)
	}
	if d.oneIn(8) {
		for _, t := range c.trials {
			t.SLO = earlierSLO
		}
	}
	if c.skipped = i == 2 || i > 9 || i > 2 && d.oneIn(4); !c.skipped && !d.oneIn(8) {
		if d.ladder(c, "confirm", knee); d.oneIn(3) {
			d.ladder(c, "quote", d.around(knee, 0.3))
		}
	}
}

func (d drawnRun) ladder(c *cannedCell, stage string, knee float64) {
	repeats := map[bool]int{false: 3, true: 6}[c.Scenario == "server"]
	for _, share := range []float64{0.55, 0.85, 1.3}[d.IntN(4)/3 : 3-d.IntN(5)/4] {
		for range repeats - d.IntN(10)/9 {
			d.measure(c, stage, math.Round(share*knee), knee)
		}
	}
}

func (d drawnRun) race(c *cannedCell, knee float64) {
	loads := []float64{2, 4, 6, 8, 12, 16, 32}
	for _, k := range d.Perm(len(loads))[:1+d.IntN(4)] {
		t := d.measure(c, "sweep", loads[k], knee)
		if t.Variant = "race"; loads[k] > knee && d.oneIn(2) {
			if t.EndedEarly = "late"; d.oneIn(3) {
				t.SLO = earlierSLO
			}
		}
		for range d.IntN(3) * (d.IntN(4) / 3) {
			if t := d.measure(c, "recheck", loads[k], d.around(knee, 0.5)); d.oneIn(3) {
				t.EndedEarly = "late"
			}
		}
	}
	if d.oneIn(6) {
		// This may overturn the search's bound.
		c.trial("recheck", 3, replies(120, 300))
	}
	if d.oneIn(3) {
		d.events[c.Cell.Cell] = []row.Event{{Kind: row.Searched, Machine: "here", Text: []string{drawnSLO, drawnSLO, earlierSLO}[d.IntN(3)]}}
		if c.ending.Kind == row.Finished && d.oneIn(2) {
			c.ending.Text = "vetted"
		}
	}
}

// measure adds a trial whose latency grows with its load. Some have failures, a late client, a backlog, or little memory.
func (d drawnRun) measure(c *cannedCell, stage string, load, knee float64) *cannedTrial {
	ms := d.around(1000*math.Pow(load/knee, 0.9), 0.05)
	n := int(d.around(20+30*load/(load+knee), 0.04))
	if c.Scenario == "server" {
		n = 20 + int(2*load)
	}
	if d.oneIn(40) {
		n = 8
	}
	var rows cannedRows
	waiting := 0.06 + 0.04*float64(c.Position%4)
	for range n {
		own := d.around(ms, 0.1)
		rows = append(rows, replies(1, own).with(func(r *row.Request) {
			r.FirstTokenNS, r.ChunkGapsUS[1] = new(int64(d.around(own, 0.3)*waiting*1e6)), int32(d.around(own, 0.3)*100)
		})...)
	}
	switch d.IntN(40) {
	case 0:
		rows = append(rows, failures(n/2, "rejected")...)
	case 1, 2:
		rows = append(rows, failures(1, "timeout")...)
	case 3:
		rows = append(rows, failures(3, "client")...)
	case 4, 5:
		rows.sentLate(int64(ms * 0.5e6))
	case 6, 7:
		rows.with(func(r *row.Request) { r.ClientDelayNS, r.ClientTTFTDelayNS = int64(ms*0.3e6), int64(ms*0.03e6) })
	case 8:
		rows[:n/2].at(20 * second)
	case 9:
		rows[:n/2].at(9 * second).sentLate(int64(ms * 1e6))
	case 10:
		rows[:4].with(func(r *row.Request) { r.FirstTokenNS = nil })
	}
	t := c.trial(stage, load, rows)
	if used := d.around(0.5+0.4*load/knee, 0.1); c.Position%7 > 0 {
		t.samples = []row.Sample{{Metric: "kv_usage", Value: used}, {AtNS: 10 * second, Metric: "kv_usage", Value: used}}
	}
	return t
}

func (d drawnRun) record(t *testing.T, sealed bool) *artifacts.Run {
	w := d.write(t)
	for cell, events := range d.events {
		records, err := w.Cells([]string{cell})
		for _, event := range events {
			if err == nil {
				err = records[cell].AddEvent(event)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !sealed {
		return w.Run
	}
	if err := w.Seal(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w.Run
}

// settings begin with the SLO that brings trials back, with prices alone, and with a limit that the run lacks.
func (d drawnRun) settings(n int) []artifacts.Typed {
	all := []artifacts.Typed{{"e2e": 1200}, {"box0": 90, "unpriced": 20, "utilization": 55}, {"e2e": 2500, "ttft": 130}}
	for len(all) < n {
		typed := artifacts.Typed{}
		for _, field := range []struct {
			name          string
			oneIn         int
			middle, share float64
		}{
			{"e2e", 1, 1200, 0.6}, {"ttft", 2, 140, 0.4}, {"tpot", 4, 110, 0.4}, {"stall", 4, 120, 0.4},
			{"box0", 1, 45, 0.8}, {"box3", 2, 45, 0.8}, {"owned", 4, 40, 0.5}, {"unpriced", 3, 40, 0.5}, {"utilization", 2, 65, 0.5},
		} {
			if d.oneIn(field.oneIn) {
				typed[field.name] = math.Round(100*d.around(field.middle, field.share)) / 100
			}
		}
		all = append(all, typed)
	}
	return all
}

func asImported(d drawnRun) {
	d.Experiment.Imported, d.Experiment.Search = "csv", false
	for _, c := range d.cells {
		c.SLO, c.E2ELimitNS, c.PerHour, c.Currency, c.skipped = "no SLO", 0, nil, "", false
		c.trials = slices.DeleteFunc(c.trials, func(t *cannedTrial) bool { return t.Stage != "sweep" })
		for _, t := range c.trials {
			t.Stage, t.SLO = "import", c.SLO
		}
	}
}

// ASSAY_SEED draws other runs and settings.
func TestExplorerEqualsWhatIf(t *testing.T) {
	testenv.Need(t, "ASSAY_CHROMIUM", "Chromium")
	seed, _ := strconv.ParseUint(os.Getenv("ASSAY_SEED"), 10, 64)
	for i, c := range []struct {
		name, workloads     string
		cellsEach, settings int
		change              func(drawnRun)
		// reached are flags of the decision that some row must have had under the usual seed, for the comparison to mean anything.
		reached string
	}{
		{"searched", "closed server floor server-sessions large-race race-server race-floor-sessions race-turns", 12, 8, func(drawnRun) {},
			"chosen overlaps_chosen confirmed quoted skipped beaten dropped reopened"},
		{"listed loads and memory", "closed server large-race large-race-offline embeddings", 10, 5, func(d drawnRun) {
			d.Experiment.Search, d.Experiment.RequiredMemoryHeadroom, d.Experiment.Margin = false, new(0.12), 0.1
		}, "chosen dropped"},
		{"method 1", "closed server", 7, 4, func(d drawnRun) { d.Experiment.Method = 1 }, "chosen confirmed"},
		{"imported", "closed", 5, 4, asImported, "chosen"},
		{"unfinished", "race", 5, 2, func(d drawnRun) { d.cells[1].ending = row.Event{} }, "chosen"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := drawRun(10*seed+uint64(i)+1, c.cellsEach, strings.Fields(c.workloads)...)
			c.change(d)
			commands, rows := artifacts.HoldExplorerToWhatIf(t, d.record(t, c.name != "unfinished"), d.settings(c.settings))
			for flag := range strings.FieldsSeq(c.reached) {
				if seed == 0 && !slices.ContainsFunc(rows, func(r artifacts.Record) bool { return r.Is(flag) }) {
					t.Errorf("no row was %s", flag)
				}
			}
			all := strings.Join(commands, "\n") + "\n"
			if strings.Contains(all, " --e2e 1.2s\n") == (c.name == "method 1") || !strings.Contains(all, " --price box0=90 ") || !strings.Contains(all, " --utilization 0.55\n") {
				t.Errorf("the page did not offer what was typed:\n%s", all)
			}
			t.Logf("%d rows under %d commands", len(rows), len(commands))
		})
	}
}
