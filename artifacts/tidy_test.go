package artifacts

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// releasedStore has six finished runs of the first release that are not retracted: five of two cells, and an import of one.
func releasedStore(t *testing.T) *Store {
	dir := t.TempDir()
	succeed(t, exec.CommandContext(t.Context(), "tar", "-xzf", "../cmd/assay/testdata/released/ef60dca/work.tar.gz", "-C", dir).Run())
	store, err := NewStore(filepath.Join(dir, "store"))
	succeed(t, err)
	return store
}

func TestTidyGivesEachDecisionItsTerms(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store *Store) {
		// At 16 streams a request takes baseMS + 160 ms. The last cell holds the SLO at no load.
		canned := twoCells()
		canned.cells = append(canned.cells, pageCell{serving: "slow", baseMS: 1000, perHour: 2})
		run := canned.record(t, store)
		wantRows(t, run, "select serving, chosen, price_per_hour, e2e_at_capacity_ms from tidy",
			"[[after true 3.6 200] [before false 3.6 260] [slow false 2 <nil>]]")
		wantRows(t, run, "select distinct experiment, git_commit[:7], model, precision, hardware, workload, slo_percentile, slo_e2e_ms, slo_ttft_ms from tidy",
			"[[canned aaaaaaa m bf16 gpu chat 95 300 <nil>]]")
		wantRows(t, run, "select column_name from (describe decision) except select column_name from (describe tidy)", "[]")
	})
}

func TestTidyIsMadeForARunThatDidNotStoreIt(t *testing.T) {
	// The import's requests all take a second, and the first token a quarter.
	imported := openIn(t, releasedStore(t), "98f7a6241165")
	wantRows(t, imported, "select method, slo_e2e_ms, price_per_hour, ttft_at_capacity_ms, e2e_at_capacity_ms from tidy", "[[1 2000 3.6 250 1000]]")
	wantRows(t, openIn(t, emptyStore(t), format1Archive), "select serving, price_per_hour from tidy order by all", "[[fast 3.6] [slow 3.6]]")
}

func TestTheUnionsTidyLeavesOutNoRun(t *testing.T) {
	store := releasedStore(t)
	twoCells().record(t, store)
	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	wantRows(t, all, "select method, count(distinct run_id), count(*), count(price_per_hour) from tidy group by all order by all", "[[1 6 11 11] [2 1 2 2]]")
	wantRows(t, all, "select run_id, cell, cost_per_request from decision except all select run_id, cell, cost_per_request from tidy", "[]")
	// This derived run measured nothing, and doubled the price.
	wantRows(t, all, "select distinct price_per_hour from tidy where run_id like '%1f962514ed1b'", "[[7.2]]")
}
