package view

import (
	"testing"

	"assay/internal/result"
)

func serving(servers ...result.Balance) func(*result.Cell) {
	return func(c *result.Cell) {
		at := result.StageLoad{Stage: "confirm", Load: c.CapacityLoad}
		c.CapacityStage, c.Points = at.Stage, []result.Point{{StageLoad: at}}
		for _, b := range servers {
			b.StageLoad = at
			c.Balance = append(c.Balance, b)
		}
		c.Balance = append(c.Balance, result.Balance{StageLoad: result.StageLoad{Stage: "speed", Load: new(1.0)}, Replica: "elsewhere", Role: "replica"})
	}
}

func TestBalanceIsShownAtEachCellsCapacity(t *testing.T) {
	page := OfRun(Run{Run: runOf(
		priced("two", 2, asChosen, serving(
			result.Balance{Replica: "replica-1", Role: "replica", Source: "requests", LoadShare: new(0.8), CachedShare: new(0.5), Lopsided: true},
			result.Balance{Replica: "replica-2", Role: "replica", Source: "requests", LoadShare: new(0.2), CachedShare: new(0.5)})),
		priced("pair", 3, serving(
			result.Balance{Replica: "prefill-1", Role: "prefill", Source: "request_counters", LoadShare: new(1.0), CachedShare: new(0.25)},
			result.Balance{Replica: "decode-1", Role: "decode"})),
		priced("one", 4))})
	wantTable(t, tablesOf(page.Brief())["balance"], "cell|servers|load|share of load|cached",
		"two|2 replicas|8 streams|20 % to 80 %|50 %", "pair|1 prefill|8 streams|100 %|25 %", "pair|1 decode|8 streams|–|–")
	wantTable(t, tablesOf(page)["replicas"], "Cell|Server|Share of the load|Cached",
		"two|replica-1|80 % [lopsided]|50 %", "two|replica-2|20 %|50 %", "pair|prefill-1|100 %|25 %", "pair|decode-1|–|–")
	if tablesOf(OfRun(Run{Run: runOf(priced("one", 4))}))["balance"] != nil {
		t.Error("a lone server has a balance")
	}
}

func TestAComparisonSaysThatDeploymentsDiffer(t *testing.T) {
	a := result.Circumstances{Cell: "m/bf16/s/gpu/chat"}
	b := a
	b.Servers.Value, b.PrefillServers.Value, b.Router.Value, b.SessionAffinity.Value, b.Nodes.Value = 4, 1, "vllm-router", true, 2
	wantLines(t, Comparison{Comparison: result.Comparison{Pairs: []result.Pair{{A: a, B: b}}}}.Notes(),
		"The deployments differ: A has one server, and B 1 prefill and 3 decode servers behind vllm-router, with sessions named for routing, on 2 nodes.")
}
