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

	"assay/internal/result"
)

// Typed is what a reader types into the explorer's fields: milliseconds by metric, percent by "utilization", and prices by hardware.
type Typed map[string]float64

// seenView is one workload in the explorer, with the figures of each cell in full.
type seenView struct {
	Command, Doubts string
	Saving          map[string]*float64
	Rows            []seenRow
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
		const Saving = Object.fromEntries([...part('tiles').querySelectorAll('data')].map((datum) => [datum.dataset.figure, number(datum.value)]));
		return {Command: part('command').textContent, Doubts: part('doubts').textContent, Saving, Rows};
	});
})(%s)`

// termsOf reads a command whose words need no quotes.
func termsOf(t *testing.T, command string) (terms Terms, workload string) {
	terms = Terms{PerHour: map[string]float64{}, Limits: map[string]time.Duration{}}
	for pair := range slices.Chunk(strings.Fields(command)[3:], 2) {
		var err error
		switch flag := strings.TrimPrefix(pair[0], "--"); flag {
		case "workload":
			workload = pair[1]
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
	return terms, workload
}

var figureColumns = map[string]string{
	"cost": "cost_per_request", "low": "cost_per_request_low", "high": "cost_per_request_high", "change": "cost_change",
	"load": "feasible_load", "capacity": "estimated_load", "monthly": "monthly_spend",
}

// supposed is a what-if's decision, and under another SLO its cells' edges.
type supposed struct {
	rows  []Record
	edges map[string]result.Edge
}

func suppose(t *testing.T, run *Run, terms Terms) *supposed {
	w, err := run.WhatIf(t.Context(), terms)
	pageCheck(t, err)
	defer w.Close()
	table, err := w.Query(t.Context(), `select d.*, monthly_spend from decision d left join costs using (cell) join cells using (cell)
		order by chosen desc, eligible desc, d.cost_per_request nulls last, position`)
	pageCheck(t, err)
	s := &supposed{table.Records(), map[string]result.Edge{}}
	if len(terms.Limits) > 0 {
		edges, err := result.ReadEdges(t.Context(), forResult(w.Query))
		pageCheck(t, err)
		for _, e := range edges {
			s.edges[e.Cell] = e
		}
	}
	return s
}

// wantSureness wants the warnings that the edges call for, and the saving with its range. The runs have a demand.
func (got seenView) wantSureness(t *testing.T, rows []Record, edges map[string]result.Edge) {
	leader, edge := rows[0], edges[rows[0].Text("cell")]
	some := func(fits func(result.Edge) bool) bool {
		return slices.ContainsFunc(rows, func(r Record) bool { return fits(edges[r.Text("cell")]) })
	}
	for words, due := range map[string]bool{
		"and misses it at":  leader.Is("eligible") && edge.Wide && edge.Passed != nil && edge.Missed != nil,
		"Could be cheaper":  some(func(e result.Edge) bool { return e.MayWin }),
		"at a lower one":    !leader.Is("chosen") && some(func(e result.Edge) bool { return e.Wide && e.Passed == nil }),
		"were cut short":    some(func(e result.Edge) bool { return e.Unjudged > 0 }),
		"is not confirmed ": leader.Is("chosen") && !leader.Is("confirmed"),
	} {
		if strings.Contains(got.Doubts, words) != due {
			t.Errorf("%s: %q is due: %t, but the page says %q", got.Command, words, due, got.Doubts)
		}
	}
	// Method 1 has no such columns.
	if _, has := leader["monthly_change"]; !has || !leader.Is("chosen") || leader.Is("baseline") {
		return
	}
	columns := map[string]string{"saving": "monthly_change"}
	// Ends that round alike are not shown.
	ranged := leader["monthly_change_low"] != nil && leader["monthly_change_high"] != nil
	if ranged && leader.Number("monthly_change_high")-leader.Number("monthly_change_low") > 0.01 || got.Saving["savingLow"] != nil {
		columns["savingLow"], columns["savingHigh"] = "monthly_change_low", "monthly_change_high"
	}
	if found := unlikeFigures(got.Saving, leader, columns); found != nil {
		t.Errorf("%s: %s", got.Command, strings.Join(found, "; "))
	}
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
	return append(found, unlikeFigures(got.Figures, want, figureColumns)...)
}

func unlikeFigures(got map[string]*float64, want Record, columns map[string]string) (found []string) {
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		x, column := got[name], columns[name]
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
	answers := map[string]*supposed{}
	for _, typed := range settings {
		var views []seenView
		encoded, _ := json.Marshal(typed)
		if browser.eval(t, fmt.Sprintf(typeAndRead, encoded), &views); len(views) == 0 {
			t.Fatal(browser.text(t, "part('withdrawn').innerText"))
		}
		for _, view := range views {
			terms, workload := termsOf(t, view.Command)
			if commands = append(commands, view.Command); answers[fmt.Sprint(terms)] == nil {
				answers[fmt.Sprint(terms)] = suppose(t, run, terms)
			}
			all := answers[fmt.Sprint(terms)]
			want := slices.DeleteFunc(slices.Clone(all.rows), func(r Record) bool { return workload != "" && r.Text("workload") != workload })
			if len(view.Rows) != len(want) {
				t.Fatalf("%s: the page has %d cells of %s, and not %d", view.Command, len(view.Rows), workload, len(want))
			}
			for i, got := range view.Rows {
				if found := got.differences(want[i]); found != nil {
					t.Errorf("%s: %s: %s", view.Command, got.Cell, strings.Join(found, "; "))
				}
			}
			view.wantSureness(t, want, all.edges)
			compared = append(compared, want...)
		}
	}
	browser.wantQuiet(t)
	return commands, compared
}
