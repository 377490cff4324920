package main

import (
	"fmt"
	"strings"
	"time"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
	"assay/internal/spec"
	"assay/pipeline"
)

const (
	// listedCells is the most that get a row each.
	listedCells = 50
	// racedFrom is the size of a contest from which the race is advised.
	racedFrom = 12
)

// tally adds up the estimates of some cells.
type tally struct {
	pipeline.Effort
	cells, unpriced int
	low, high       float64
	currency        string
}

func (t *tally) add(c *spec.Cell, perHour *float64, e pipeline.Effort) {
	t.cells, t.Least, t.Most, t.Launches = t.cells+1, t.Least+e.Least, t.Most+e.Most, t.Launches+e.Launches
	if perHour == nil {
		t.unpriced++
		return
	}
	t.low, t.high, t.currency = t.low+*perHour*e.Least.Hours(), t.high+*perHour*e.Most.Hours(), c.Hardware.Price.Currency
}

func (t tally) time() string {
	if t.Least >= 48*time.Hour {
		return words.Figure(t.Least.Hours()/24) + " to " + words.Figure(t.Most.Hours()/24) + " days"
	}
	return words.Span(t.Least) + " to " + words.Span(t.Most)
}

func (t tally) money() string { return words.Figure(t.low) + " to " + words.Figure(t.high) }

func (t tally) String() string {
	if t.currency == "" {
		return t.time()
	}
	return t.time() + " and " + t.money() + " " + t.currency
}

// figures are a row's time and money.
func (t tally) figures() []any {
	if t.currency == "" {
		return []any{render.Figure(t.time()), nil}
	}
	return []any{render.Figure(t.time()), render.Figure(t.money())}
}

func effortOf(e pipeline.Estimate) pipeline.Effort {
	return pipeline.Effort{Least: e.Least, Most: e.Most, Launches: e.Launches}
}

func printPlan(page render.Printer, experiment *spec.Experiment, estimates []pipeline.Estimate) {
	cells := cellsByName(experiment)
	var total tally
	for _, e := range estimates {
		total.add(cells[e.Cell], e.PerHour, effortOf(e))
	}
	page.Say(fmt.Sprintf("%s: %s, which should take %s, start-up aside.", experiment.Name, words.Plural(len(estimates), "cell"), total))
	if total.Launches > 0 {
		page.Say("Servers are started about " + words.Plural(total.Launches, "time") + ", since each repeat has a launch of its own.")
	}
	var clusters []string
	for _, kind := range []jobKind{slurmJobs, kubernetesJobs} {
		if kind.scripts(experiment, estimates) != nil {
			clusters = append(clusters, kind.name)
		}
	}
	if clusters != nil {
		page.Say("That is the cells' time added up. " + strings.Join(clusters, " and ") + " jobs run side by side, after their wait in the queue.")
	}
	if total.currency != "" && total.unpriced > 0 {
		page.Say("The money leaves out " + words.Plural(total.unpriced, "cell") + " with no price by the hour.")
	}
	if b := experiment.Budget; b.Duration != nil && b.Duration.Duration < total.Most || b.Money != nil && *b.Money < total.high {
		page.Say("The budget may stop the run before it is done.")
	}
	if text := theOtherWay(experiment, cells, estimates, total); text != "" {
		page.Say(text)
	}
	page.Break()
	if len(estimates) <= listedCells {
		page.Table(byCell(cells, estimates))
		return
	}
	page.Table(byEntry(estimates, cells))
	page.Break()
	page.Say("Each axis shares out all the cells. `--format csv` lists them one by one.")
}

// theOtherWay estimates a raced experiment in full, and any other raced, if that is quicker.
func theOtherWay(experiment *spec.Experiment, cells map[string]*spec.Cell, estimates []pipeline.Estimate, planned tally) string {
	var other tally
	sweep, rivals, most := experiment.Stages.Sweep, map[string]int{}, 0
	for _, e := range estimates {
		c, effort := cells[e.Cell], e.Raced
		if sweep.Race {
			effort = e.InFull
		}
		other.add(c, e.PerHour, effort)
		rivals[c.Workload.Name]++
		most = max(most, rivals[c.Workload.Name])
	}
	takes := other.String()
	if other.Launches > 0 {
		takes += ", with about " + words.Plural(other.Launches, "start")
	}
	switch {
	case sweep.Race:
		return "That is for the race. Measuring every cell in full should take " + takes + "."
	case !sweep.Search || other.Most >= planned.Most-planned.Most/10:
		return ""
	case most < racedFrom:
		return "A race should take " + takes + "."
	}
	return "A race should take " + takes + ". For so many cells, set `stages: sweep: race: true`: it measures in full only those that can win."
}

func byCell(cells map[string]*spec.Cell, estimates []pipeline.Estimate) *artifacts.Table {
	t := &artifacts.Table{Columns: []string{"cell", "engine", "time", "money"}}
	for _, e := range estimates {
		var own tally
		own.add(cells[e.Cell], e.PerHour, effortOf(e))
		t.Rows = append(t.Rows, append([]any{e.Cell, deployed(cells[e.Cell])}, own.figures()...))
	}
	return t
}

// byEntry shows where a large matrix's time goes, with a row for each of the first entries of each axis that has several.
func byEntry(estimates []pipeline.Estimate, cells map[string]*spec.Cell) *artifacts.Table {
	const shown = 5
	t := &artifacts.Table{Columns: []string{"axis", "entry", "cells", "time", "money"}}
	for i, axis := range spec.Axes {
		var names []string
		place := map[string]int{}
		var sums [shown + 1]tally
		for _, e := range estimates {
			name := strings.Split(e.Cell, "/")[i]
			if _, seen := place[name]; !seen {
				place[name], names = min(len(names), shown), append(names, name)
			}
			sums[place[name]].add(cells[e.Cell], e.PerHour, effortOf(e))
		}
		if len(names) > shown+1 {
			names = append(names[:shown], words.Count(int64(len(names)-shown))+" more")
		}
		for k, name := range names {
			if len(names) > 1 {
				t.Rows = append(t.Rows, append([]any{axis, name, render.Figure(words.Count(int64(sums[k].cells)))}, sums[k].figures()...))
			}
		}
	}
	return t
}
