package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

func TestEachRepeatHasALaunchOfItsOwn(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.run(launched("s")+"_search: true\nstages: noise: {repeats: 3, prompts: 0}", only("noise", "sweep"))
	l.want(run, "select distinct repeats, launches from noise", "3 3")
	// The search's launch serves no repeat, and a later one serves every point.
	l.want(run, "select stage, count(distinct launch) from trials where stage != 'confirm' group by 1 order by 1", "noise 3; sweep 1")
	l.want(run, "select count(*) from trials a join trials b using (launch) where a.stage = 'sweep' and b.stage != 'sweep'", "0")
	l.want(run, "select count(*) from caveats where kind = 'one_launch'", "0")
	l.auditSays(run.Dir(), true, "ok search")
}

func TestAnAttachedServersRepeatsAreSpreadOverTime(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.run(attachedTo("s", (&fakeServer{}).start(t))+`stages: noise: {repeats: 3, prompts: 0, spacing: "1500ms"}`, only("noise"))
	l.want(run, "select list(gap >= 1490) from (select epoch_ms(started_at) - lag(epoch_ms(started_at)) over (order by trial) as gap from trials) where gap is not null", "[true true]")
	l.want(run, "select distinct launches, (select count(*) from caveats where kind = 'one_launch') from noise", "<nil> 1")
}

func TestARunThatIsStoppedInARoundResumesAndPassesItsAudit(t *testing.T) {
	t.Parallel()
	// The search takes eight requests, and each trial of a round four more.
	for _, stopAt := range []int64{10, 14, 22} {
		t.Run(fmt.Sprint(stopAt), func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			server := &fakeServer{onRequest: func(n int64, _ http.ResponseWriter, r *http.Request) bool {
				if n == stopAt {
					cancel()
					<-r.Context().Done()
				}
				return n == stopAt
			}}
			extra := attachedTo("s", server.start(t)) + "_search: true\nstages: noise: {repeats: 3, prompts: 0}"
			stopped, err := Run(ctx, l.store, l.experiment(extra), only("noise", "sweep"))
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v, want an interrupt", err)
			}
			stopped.Close()
			run := l.run(extra, Options{Resume: true})
			l.want(run, "select distinct repeats, (select confirmed from decision) from noise", "3 true")
			l.auditSays(run.Dir(), true, "ok search")
		})
	}
}

// Two cells that hold the one rate that they are offered cost exactly the same, however busy the machine.
const twins = `
_search: true
matrix: workload: w: {scenario: "server", sweep: [50]}
stages: noise: repeats: 2
`

const quotes = "select quoted, quote_due, (select count(*) from trials t where t.cell = d.cell and stage = 'quote') from decision d order by chosen"

func TestACloseWinnerIsQuoted(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.run(attachedTo("a", (&fakeServer{}).start(t))+attachedTo("b", (&fakeServer{}).start(t))+twins, only("sweep"))
	l.want(run, quotes, "false false 0; true false 4")
	l.auditSays(run.Dir(), true, "ok search")

	winner := must(run.Query(t.Context(), "select serving, min(trial) from trials join cells using (cell) where stage = 'quote' group by all")).Rows[0]
	f := l.forge(t, run)
	for i := range int64(4) {
		f.drop(winner[0].(string), winner[1].(int64)+i)
	}
	f.rewrite("raw/events/*", "select * replace (if(kind = 'recalled', 'released', kind) as kind) from t")
	f.says(true, "warning search: chosen in a close contest but never quoted")
}

func TestAQuotesJobReturnsToTheWinnersNode(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	t.Setenv("SLURMD_NODENAME", "n7")
	f.want(f.run(f.servers("a", "b")+twins, only("sweep")), quotes, "false false 0; true false 4")
	if f.wantJobs(3); f.jobs[2].spec.Node != "n7" {
		t.Errorf("the quote's job asked for the node %q", f.jobs[2].spec.Node)
	}
}
