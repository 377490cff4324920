package view

import (
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// peers are a cell's servers of one role, at the point where the cell is read.
type peers struct {
	cell    *result.Cell
	role    string
	servers []result.Balance
}

func peersOf(w *workload) (all []peers) {
	for _, c := range w.Cells {
		p := readAt(w, c)
		if p == nil {
			continue
		}
		here := where(c.Balance, func(b result.Balance) bool { return b.Stage == p.Stage && same(b.Load, p.Load) })
		for role, servers := range groups(here, func(b result.Balance) string { return b.Role }) {
			all = append(all, peers{c, role, servers})
		}
	}
	return all
}

func (w *workload) hasDeployments() bool {
	return slices.ContainsFunc(w.Cells, func(c *result.Cell) bool { return c.Balance != nil })
}

func loadShare(b result.Balance) *float64   { return b.LoadShare }
func loadRatio(b result.Balance) *float64   { return b.LoadRatio }
func cachedShare(b result.Balance) *float64 { return b.CachedShare }

// span is the lowest and the highest of a share, among the servers that have it.
func (p peers) span(head string, share func(result.Balance) *float64) field {
	f := number(head, Share, nil)
	if known := each(where(p.servers, func(b result.Balance) bool { return share(b) != nil }), func(b result.Balance) float64 { return *share(b) }); len(known) > 0 {
		low, high := Share.Format(slices.Min(known)), Share.Format(slices.Max(known))
		f.value.Text = low + when(high != low, " to "+high)
	}
	return f
}

func (p peers) count() string {
	n := len(p.servers)
	return pick(p.role == "replica", words.Plural(n, "replica"), words.Count(int64(n))+" "+p.role)
}

var balanceSources = map[string]string{"requests": "replies", "request_counters": "counters", "token_counters": "token counters"}

func balanceEvidence(w *workload) Block {
	all, load := peersOf(w), w.terms.load().unit
	spans, servers := &Table{Kind: "balance"}, &Table{Kind: "replicas"}
	for _, p := range all {
		w.addRow(spans, p.cell,
			text("Servers", p.count()).inBrief("servers"),
			number("At", load, p.servers[0].Load).inBrief("load"),
			p.span("Each one's share of the load", loadShare).inBrief("share of load"),
			p.span("Each one's input read from its cache", cachedShare).inBrief("cached"),
			text("Shares are from", balanceSources[p.servers[0].Source]))
		for _, b := range p.servers {
			w.addRow(servers, p.cell,
				text("Server", b.Replica),
				count("Requests", b.Requests),
				number("Share of the load", Share, b.LoadShare).noting(when(b.Lopsided, "lopsided")),
				number("Cached", Share, b.CachedShare),
				number("Mean batch", Plain, b.MeanBatch),
				number("Mean queue", Plain, b.MeanQueue),
				number("Most KV cache in use", Share, b.MostKV))
		}
	}
	loads := byServer(w, all, loadRatio, Chart{
		Kind: "balance-load", Title: "Load on each server", X: Axis{Label: "its share, over an even one", Reach: []float64{2}},
		Note:  joined(" ", "At each cell's capacity, or else at its everyday load. A hollow mark is further from even than chance explains.", w.onlyFeatured()),
		Rules: []Rule{{At: 1, Vertical: true, Label: "even"}},
	})
	hits := Chart{Kind: "balance-cache", Title: "Cache hits on each server", X: Axis{Label: "input read from its cache", Unit: Share, Reach: []float64{1}}}
	if w.terms.sharesPrefixes() {
		hits.Rules = []Rule{{At: orNaN(w.terms.BestCachedShare), Vertical: true, Label: "at best"}}
		hits = byServer(w, all, cachedShare, hits)
	}
	return Block{
		Charts:  nonEmpty(loads, hits),
		Inner:   []Block{abridged(spans).inBrief("Balance between servers"), folded("Each server", servers)},
		Caveats: caveatsOn(w, "balance"),
	}
}

// byServer gives a chart a row for each featured cell and role, with a mark for each server.
func byServer(w *workload, all []peers, x func(result.Balance) *float64, chart Chart) Chart {
	for _, p := range where(all, func(p peers) bool { return w.isFeatured(p.cell.Name) }) {
		s, name := Series{Style: w.series(p.cell).Style}, w.names[p.cell.Name]
		for _, b := range where(p.servers, func(b result.Balance) bool { return x(b) != nil }) {
			s.Marks = append(s.Marks, Mark{X: *x(b), Y: float64(len(chart.Rows)), Hollow: b.Lopsided, Tip: lines(
				name+", "+b.Replica+" at "+w.terms.sayLoad(b.Load),
				around("", Share.say(b.LoadShare), " of the load"), around("", Share.say(b.CachedShare), " cached"))})
		}
		if s.Marks != nil {
			chart.Rows, chart.Series = append(chart.Rows, name+when(p.role != "replica", ", "+p.role)), append(chart.Series, s)
		}
	}
	return chart
}

// sayDeployment is "" for a lone server.
func sayDeployment(d result.Deployment) string {
	servers, prefill, router := d.Servers.Value, d.PrefillServers.Value, d.Router.Value
	what := pick(prefill == 0, words.Plural(int(servers), "replica"), words.Count(prefill)+" prefill and "+words.Count(servers-prefill)+" decode servers")
	return joined(", ",
		joined(" ", pick(servers > 0, what, when(router != "", "servers")), around("behind ", pick(router == "other", "a router", router), "")),
		when(d.SessionAffinity.Value, "with sessions named for routing"),
		when(d.Nodes.Value > 1, "on "+words.Plural(int(d.Nodes.Value), "node")))
}

// sayCopies counts what a demand takes of a whole cell, which may have replicas of its own.
func sayCopies(c *result.Cell) string {
	if c.Balance == nil {
		return words.Plural(int(*c.Replicas), "replica")
	}
	return words.Plural(int(*c.Replicas), "whole deployment")
}
