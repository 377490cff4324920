package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/race"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// racing keeps a race's planner up to date. It reads the whole run once, and after that only the cell whose step has ended.
type racing struct {
	*Run
	order    planner.Race
	places   map[*cell]place
	currency string
	// leaders are the last that were announced, by heat.
	leaders []string
}

// place is where a cell is among the heats.
type place struct {
	heat, cell int
	// read is how many trials and events it had when it was last noted.
	read int
}

func (r *Run) races() bool {
	return r.Experiment.Stages.Sweep.Race && slices.Contains(r.Stages, "sweep") && !r.shared && len(r.cells) > 0 && r.cells[0].Method > 1
}

// checks are the stages asked for that can make a cell ineligible, and that have anything to ask of it.
func checks(b *rig.Bench, asked []string) []string {
	return slices.DeleteFunc(slices.Clone(asked), func(stage string) bool {
		return map[string]int{"quality": len(b.Sets), stages.Fidelity: len(b.Fidelity)}[stage] == 0
	})
}

func newRacing(ctx context.Context, r *Run, whole row.Query) (*racing, error) {
	x := &racing{Run: r, places: map[*cell]place{}}
	x.order = planner.Race{InBlocks: planner.InBlocks{Seed: r.Experiment.Seed}, Width: cmp.Or(r.Batch.Limit, defaultLimit)}
	priced, err := result.ReadHourlyPrices(ctx, whole)
	if err != nil {
		return nil, err
	}
	prices := map[string]float64{}
	for _, p := range priced {
		prices[p.Cell], x.currency = p.PerHour, p.Currency
	}
	var entries [][]race.Entry
	heats, measured := map[string]int{}, false
	for i, c := range r.cells {
		heat, known := heats[c.Cell.Workload.Name]
		if !known {
			heat, heats[c.Cell.Workload.Name] = len(entries), len(entries)
			entries, x.order.Heats, x.leaders = append(entries, nil), append(x.order.Heats, planner.Heat{}), append(x.leaders, "")
		}
		perHour, hasPrice := prices[c.Cell.Name]
		x.places[c], x.order.Heats[heat].Cells = place{heat: heat, cell: len(entries[heat])}, append(x.order.Heats[heat].Cells, i)
		entries[heat] = append(entries[heat], race.Entry{
			Name: c.Cell.Name, Traits: traits(c.Cell), Loads: stages.RaceLoads(c.Bench),
			Price: perHour / 3600 / r.Experiment.Stages.Cost.Utilization, Whole: !hasPrice || r.Experiment.IsBaseline(c.Cell),
		})
		measured = measured || len(c.Record.Events()) > 0
	}
	for heat := range entries {
		h := &x.order.Heats[heat]
		h.Field = race.NewField(entries[heat], r.Experiment.Seed, slices.ContainsFunc(h.Cells, func(i int) bool { return len(checks(r.cells[i].Bench, r.Stages)) > 0 }))
	}
	if !measured {
		return x, nil
	}
	return x, x.readAll(ctx, whole)
}

// traits are what a cell may share with others.
func traits(c *spec.Cell) []string {
	all := []string{"model " + c.Model.Name, "precision " + c.Precision.Name, "serving " + c.Serving.Name, "hardware " + c.Hardware.Name,
		"engine " + c.Serving.Engine, "card " + c.Hardware.Accelerator, fmt.Sprint("cards ", c.Hardware.Count)}
	for name, value := range c.Serving.Flags {
		all = append(all, fmt.Sprint("flag ", name, " ", value))
	}
	slices.Sort(all)
	return all
}

func (x *racing) readAll(ctx context.Context, whole row.Query) error {
	points, err := result.ReadRacePoints(ctx, whole)
	if err != nil {
		return err
	}
	bars, err := readBars(ctx, whole)
	records := stages.RaceRecords(points)
	for _, c := range x.cells {
		x.note(c, records[c.Cell.Name], bars)
	}
	return err
}

func readBars(ctx context.Context, q row.Query) (map[string]result.Bar, error) {
	rows, err := result.ReadBars(ctx, q)
	bars := map[string]result.Bar{}
	for _, bar := range rows {
		bars[bar.Cell] = bar
	}
	return bars, err
}

func (x *racing) note(c *cell, r race.Record, bars map[string]result.Bar) {
	s, at := stages.RaceStanding(c.Bench), x.places[c]
	bar, leads := bars[c.Cell.Name]
	s.Record, s.Leads, s.Cost, s.Bar = r, leads, bar.Cost, bar.DropsAbove
	done := c.progress.StagesDone
	s.Vetted = slices.Contains(done, planner.Vetted) && (r.Best() == 0 || planner.Covers(done, checks(c.Bench, x.Stages)))
	x.order.Heats[at.heat].Note(at.cell, s)
	at.read = rowsOf(c.Record)
	x.places[c] = at
}

// catchUp reads the cells whose steps have ended since it was last called. One that is in its rounds is read when they are over.
func (x *racing) catchUp(ctx context.Context) error {
	for _, c := range x.cells {
		at := x.places[c]
		if c.progress.Status == planner.Running || at.read == rowsOf(c.Record) {
			continue
		}
		if s := stages.RaceStanding(c.Bench); c.progress.Status == planner.Waiting && s.Confirming {
			x.order.Heats[at.heat].NoteRounds(at.cell)
			continue
		}
		if err := x.read(ctx, c); err != nil {
			return err
		}
	}
	x.tell()
	return nil
}

func (x *racing) read(ctx context.Context, c *cell) (err error) {
	var r race.Record
	if c.raced != nil {
		r, c.raced = *c.raced, nil
	} else if r, err = stages.RaceRecord(ctx, c.Bench); err != nil {
		return err
	}
	var bars map[string]result.Bar
	if s := stages.RaceStanding(c.Bench); s.Searched || s.Final {
		// Its quality is judged against the baseline's.
		var others []record.CellRecord
		if c.baseline != nil && c.baseline != c {
			others = append(others, c.baseline.Record)
		}
		if bars, err = readBars(ctx, c.Record.Only(everyTrial, others...)); err != nil {
			return err
		}
	}
	x.note(c, r, bars)
	at := x.places[c]
	if best, dropped := x.order.Heats[at.heat].Dropped(at.cell); dropped && c.progress.Status != planner.Failed {
		c.Lines().Say("race", "dropped: at best it costs %s per 1,000 requests", words.PerThousand(best))
	}
	return nil
}

// tell announces each new leader, and keeps the live line up to date.
func (x *racing) tell() {
	var remaining int
	var leader string
	for heat, h := range x.order.Heats {
		t := h.Tally()
		if remaining += t.Remaining; t.Leader >= 0 {
			c := x.cells[h.Cells[t.Leader]]
			if leader = strings.TrimSpace(c.Label); x.leaders[heat] != leader {
				c.Lines().Say("race", "leads at %s per 1,000 requests; %d of %s can still win", words.PerThousand(t.Cost), t.Remaining, words.Plural(len(h.Cells), "cell"))
				x.leaders[heat] = leader
			}
		}
	}
	standing := fmt.Sprintf("%d of %d remain", remaining, len(x.cells))
	if leader != "" && len(x.order.Heats) == 1 {
		standing = leader + " leads, " + standing
	}
	x.Progress.Standing(standing)
}

// estimate is how long the cells that have had no turn are likely to take.
func (x *racing) estimate() (total time.Duration) {
	for i, share := range EstimateRace(x.Benches, x.Stages) {
		if rowsOf(x.cells[i].Record) == 0 {
			total += likely(share.Least, share.Most)
		}
	}
	return total
}

// mostNamed is how many of the cells that were not reached are named.
const mostNamed = 20

// stopped says how each race stood when the run was cut short.
func (x *racing) stopped() {
	for _, h := range x.order.Heats {
		t, workload := h.Tally(), x.cells[h.Cells[0]].Cell.Workload.Name
		best := "no cell is eligible yet"
		if t.Leader >= 0 {
			best = fmt.Sprintf("the best so far is %s, at %s %s per 1,000 requests", x.cells[h.Cells[t.Leader]].Cell.Name, words.PerThousand(t.Cost), x.currency)
		}
		x.Progress.Printf("workload %s: %s; of %s, %d dropped and %d can still win", workload, best, words.Plural(len(h.Cells), "cell"), len(t.Dropped), t.Remaining)
		var names []string
		for _, i := range t.Unreached[:min(len(t.Unreached), mostNamed)] {
			names = append(names, strings.TrimSpace(x.cells[h.Cells[i]].Label))
		}
		if more := len(t.Unreached) - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more, which the table `cells` has as unfinished", more))
		}
		if names != nil {
			x.Progress.Printf("not reached: %s", strings.Join(names, ", "))
		}
	}
}

// turn is a race's step on this machine.
func (x *localExecutor) turn(ctx context.Context, w work) error {
	b, done := w.cell.Bench, []string{planner.Raced}
	if err := stages.Provision(ctx, b); err != nil {
		return err
	}
	r, vet, err := stages.Race(ctx, b, *w.Turn)
	if err != nil {
		return err
	}
	switch {
	case vet && r.Best() > 0:
		for _, stage := range stagesNamed(checks(b, w.Stages)) {
			if err := stage.Run(ctx, b); err != nil {
				return err
			}
		}
		done = append(done, checks(b, w.Stages)...)
		fallthrough
	case vet:
		done = append(done, planner.Vetted)
	case w.Turn.Kind != race.Search && slices.Contains(w.cell.progress.StagesDone, planner.Raced):
		done = w.cell.progress.StagesDone
	}
	dropped, _ := stages.EstimateRace(b)
	x.run.Progress.Left(x.eta.advance(likely(dropped[0], dropped[1])))
	w.cell.raced = &r
	return b.Finish(done)
}
