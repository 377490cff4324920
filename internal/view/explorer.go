package view

import (
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Explorer is what a page's script needs to decide the run again under other terms. It has every cell, however large the run.
type Explorer struct {
	RunID     string             `json:"run"`
	Rules     result.Rules       `json:"rules"`
	Workloads []exploredWorkload `json:"workloads"`
	// Flags are the caveats on single cells, each text once.
	Flags []string `json:"flags"`
}

type exploredWorkload struct {
	Name           string     `json:"name"`
	Currency       string     `json:"currency"`
	Scenario       string     `json:"scenario"`
	SLO            string     `json:"slo"`
	Percentile     float64    `json:"percentile"`
	MaxFailureRate float64    `json:"maxFailureRate"`
	LimitsNS       []*float64 `json:"limitsNS"`
	Embeds         bool       `json:"embeds"`
	Sessions       bool       `json:"sessions"`
	// LoadUnit follows a load of one, and any other.
	LoadUnit [2]string      `json:"loadUnit"`
	Cells    []exploredCell `json:"cells"`
}

type exploredCell struct {
	*result.ExplorableCell
	Name      string `json:"name"`
	ShortName string `json:"shortName"`
	Position  int64  `json:"position"`
	Status    string `json:"status"`
	Baseline  bool   `json:"baseline,omitempty"`
	Open      bool   `json:"open,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	Style     Style  `json:"style"`
	Flags     []int  `json:"flags,omitempty"`
	// Stored is the run's own decision, which the script must reproduce before it offers any other.
	Stored storedDecision `json:"stored"`
}

type storedDecision struct {
	Chosen   bool     `json:"chosen,omitempty"`
	Eligible bool     `json:"eligible,omitempty"`
	Overlaps bool     `json:"overlaps,omitempty"`
	Beaten   bool     `json:"beaten,omitempty"`
	Dropped  bool     `json:"dropped,omitempty"`
	Reopened bool     `json:"reopened,omitempty"`
	Load     *float64 `json:"load,omitempty"`
	Cost     *float64 `json:"cost,omitempty"`
	Low      *float64 `json:"low,omitempty"`
	High     *float64 `json:"high,omitempty"`
}

// WithExplorer follows a run's decision with the section in which a reader tries other terms. A run with no load to show has none.
func (p Page) WithExplorer(r Run, x *result.Explorable) Page {
	if x == nil {
		return p
	}
	workloads, e, measured := workloadsOf(r), &Explorer{RunID: r.ID, Rules: x.Rules}, false
	flags := e.listFlags(r.Caveats)
	for _, w := range workloads {
		explored := explore(w)
		for _, c := range w.field.Cells {
			inputs := x.Cells[c.Name]
			if inputs == nil {
				return p
			}
			explored.SLO, measured = inputs.SLO, measured || inputs.Evidence.Points != nil
			explored.Cells = append(explored.Cells, exploredCell{
				ExplorableCell: inputs, Name: words.Printable(c.Name), ShortName: words.Printable(w.names[c.Name]), Position: c.Position, Status: c.Status,
				Baseline: c.Baseline, Open: c.Division == "open", Simulated: c.Simulated, Style: w.series(c).Style, Flags: flags[c.Name],
				Stored: storedDecision{
					c.Chosen, c.Eligible, c.OverlapsChosen, c.Beaten, c.Dropped.Value, c.Reopened.Value,
					c.CapacityLoad, c.PerRequest, c.PerRequestLow, c.PerRequestHigh,
				},
			})
		}
		e.Workloads = append(e.Workloads, explored)
	}
	if !measured {
		return p
	}
	block := Block{
		Charts:   nonEmpty(each(withEvidence(r, workloads), func(w *workload) Chart { return frontierOfLoads(w, x, len(workloads) > 1) })...),
		Text:     "With scripts on, this part tries other limits, prices and utilizations. So does `assay whatif " + ShortID(r.ID) + "`.",
		Explorer: e,
	}
	return p.exploring(block)
}

// WithoutExplorer says, in that section's place, why it could not be made.
func (p Page) WithoutExplorer(failure error) Page {
	return p.exploring(Block{Text: "This part is left out, since its figures could not be derived: " + failure.Error()})
}

func (p Page) exploring(b Block) Page {
	p.Sections = slices.Insert(slices.Clone(p.Sections), 1, Section{Title: "Explore", Blocks: []Block{b}})
	return p
}

// Explores reports whether the page has a use for a script.
func (p Page) Explores() bool {
	return slices.ContainsFunc(p.Sections, func(s Section) bool {
		return slices.ContainsFunc(s.Blocks, func(b Block) bool { return b.Explorer != nil })
	})
}

// listFlags fills in Flags, and gives each cell's places in it.
func (e *Explorer) listFlags(caveats []result.Caveat) map[string][]int {
	places := map[string][]int{}
	for text, alike := range groups(where(caveats, func(c result.Caveat) bool { return c.Cell != "" }), caveatText) {
		for _, c := range alike {
			places[c.Cell] = append(places[c.Cell], len(e.Flags))
		}
		e.Flags = append(e.Flags, capital(words.Printable(text)))
	}
	return places
}

func explore(w *workload) exploredWorkload {
	t, unit := w.terms, w.terms.load().unit
	return exploredWorkload{
		Name: w.Name, Currency: w.currency, Scenario: t.Scenario, Percentile: t.Percentile, MaxFailureRate: t.MaxFailureRate,
		LimitsNS: []*float64{t.E2ELimitNS, t.TTFTLimitNS, t.TPOTLimitNS, t.StallLimitNS}, Embeds: t.Embeds, Sessions: t.Sessions,
		LoadUnit: [2]string{unit.Format(1)[1:], unit.Format(2)[1:]},
	}
}
