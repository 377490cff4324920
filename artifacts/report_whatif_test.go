package artifacts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Typed is what a reader types into the explorer's fields: milliseconds by metric, percent by "utilization", and prices by hardware.
type Typed map[string]float64

// seenView is one workload in the explorer, with the figures of each cell in full.
type seenView struct {
	Command string
	Rows    []seenRow
}

type seenRow struct {
	Cell, Standing, Reason string
	Figures                map[string]*float64
}

// typeAndRead fills the real fields of each workload, as far as it has them, and turns every page of its table.
const typeAndRead = `((typed) => {
	const part = (name) => document.getElementById('explorer-' + name);
	const change = (element, value, event) => { element.value = value; element.dispatchEvent(new Event(event)); };
	const number = (text) => (text === '' || text === 'NaN' ? null : Number(text));
	if (part('live').hidden) return [];
	return [...part('workload').options].map((option) => {
		change(part('workload'), option.value, 'change');
		part('reset').click();
		const picker = part('prices').querySelector('select');
		for (const [name, value] of Object.entries(typed)) {
			if (picker && [...picker.options].some((o) => o.value === name)) change(picker, name, 'change');
			const field = [...part('live').querySelectorAll('[type=number]')].find((f) => f.name === name || f.previousSibling.textContent === name);
			if (field) change(field, value, 'input');
		}
		while (part('previous').ariaDisabled === 'false') part('previous').click();
		const Rows = [];
		for (let more = true; more; more = part('next').ariaDisabled === 'false', part('next').click()) {
			for (const row of part('cells').querySelectorAll('tr[data-cell]')) {
				const {low, high} = row.querySelector('[data-low]').dataset;
				const Figures = {low: number(low), high: number(high)};
				for (const datum of row.querySelectorAll('data')) Figures[datum.dataset.figure] = number(datum.value);
				Rows.push({Cell: row.dataset.cell, Standing: row.cells[1].firstChild.textContent, Reason: row.querySelector('.reason').textContent, Figures});
			}
		}
		return {Command: part('command').textContent, Rows};
	});
})(%s)`

// termsOf reads a command whose words need no quotes.
func termsOf(t *testing.T, command string) Terms {
	terms := Terms{PerHour: map[string]float64{}, Limits: map[string]time.Duration{}}
	for pair := range slices.Chunk(strings.Fields(command)[3:], 2) {
		var err error
		switch flag := strings.TrimPrefix(pair[0], "--"); flag {
		case "price":
			name, price, _ := strings.Cut(pair[1], "=")
			terms.PerHour[name], err = strconv.ParseFloat(price, 64)
		case "utilization":
			terms.Utilization, err = strconv.ParseFloat(pair[1], 64)
		default:
			terms.Limits[flag], err = time.ParseDuration(pair[1])
		}
		pageCheck(t, err)
	}
	return terms
}

var figureColumns = map[string]string{
	"cost": "cost_per_request", "low": "cost_per_request_low", "high": "cost_per_request_high", "change": "cost_change",
	"load": "feasible_load", "capacity": "estimated_load", "monthly": "monthly_spend",
}

func whatIfRows(t *testing.T, run *Run, command string) []Record {
	w, err := run.WhatIf(t.Context(), termsOf(t, command))
	pageCheck(t, err)
	defer w.Close()
	table, err := w.Query(t.Context(), `select d.*, monthly_spend from decision d left join costs using (cell) join cells using (cell)
		order by chosen desc, eligible desc, d.cost_per_request nulls last, position`)
	pageCheck(t, err)
	return table.Records()
}

func standingIn(r Record) string {
	var words []string
	for word, holds := range map[string]bool{
		"chosen": r.Is("chosen"), "overlaps": r.Is("overlaps_chosen"), "dropped": r.Is("dropped"), "reopened": r.Is("reopened"), "beaten": r.Is("beaten"),
		"ineligible": !r.Is("eligible") && !r.Is("dropped") && !r.Is("reopened"), "baseline": r.Is("baseline"), "open": r.Text("division") == "open",
	} {
		if holds {
			words = append(words, word)
		}
	}
	return cmp.Or(inAnyOrder(strings.Join(words, ", "), ", "), "eligible")
}

func inAnyOrder(list, separator string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(list, separator)), separator)
}

func (got seenRow) differences(want Record) (found []string) {
	if got.Cell != want.Text("cell") {
		return []string{"it stands in the place of " + want.Text("cell")}
	}
	if inAnyOrder(got.Standing, ", ") != standingIn(want) || inAnyOrder(got.Reason, "; ") != inAnyOrder(want.Text("reason"), "; ") {
		found = append(found, fmt.Sprintf("it is %s (%s), and not %s (%s)", got.Standing, got.Reason, standingIn(want), want.Text("reason")))
	}
	for _, name := range slices.Sorted(maps.Keys(figureColumns)) {
		x, column := got.Figures[name], figureColumns[name]
		if name == "change" && want.Is("baseline") {
			continue
		}
		if (x == nil) != (want[column] == nil) || x != nil && math.Abs(*x-want.Number(column)) > 1e-9*math.Abs(*x)+1e-14 {
			shown, _ := json.Marshal(x)
			found = append(found, fmt.Sprintf("%s is %s, and not %v", column, shown, want[column]))
		}
	}
	return found
}

// HoldExplorerToWhatIf types each setting into a run's report, and wants of every cell what the command that the page offers gives.
// It returns those commands, and the rows that it compared.
func HoldExplorerToWhatIf(t *testing.T, run *Run, settings []Typed) (commands []string, compared []Record) {
	browser := startChromium(t)
	browser.open(t, written(t, "html")(run.Report(t.Context())))
	answers := map[string][]Record{}
	for _, typed := range settings {
		var views []seenView
		encoded, _ := json.Marshal(typed)
		if browser.eval(t, fmt.Sprintf(typeAndRead, encoded), &views); len(views) == 0 {
			t.Fatal(browser.text(t, "part('withdrawn').innerText"))
		}
		for _, view := range views {
			if answers[view.Command] == nil {
				answers[view.Command], commands = whatIfRows(t, run, view.Command), append(commands, view.Command)
			}
			all := answers[view.Command]
			workload := all[slices.IndexFunc(all, func(r Record) bool { return r.Text("cell") == view.Rows[0].Cell })].Text("workload")
			want := slices.DeleteFunc(slices.Clone(all), func(r Record) bool { return r.Text("workload") != workload })
			if len(view.Rows) != len(want) {
				t.Fatalf("%s: the page has %d cells of %s, and not %d", view.Command, len(view.Rows), workload, len(want))
			}
			for i, got := range view.Rows {
				if found := got.differences(want[i]); found != nil {
					t.Errorf("%s: %s: %s", view.Command, got.Cell, strings.Join(found, "; "))
				}
			}
			compared = append(compared, want...)
		}
	}
	browser.wantQuiet(t)
	return commands, compared
}
