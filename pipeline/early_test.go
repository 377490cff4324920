package pipeline

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"assay/cue"
	"assay/internal/sim"
)

// The simulator serves 5 requests a second, and is offered 100: nearly all wait for longer than the limit, however busy the machine.
const overloaded = `
name: "test"
slo: ttft: "300ms"
matrix: {
	model: m: {repo: "sim", revision: "v1"}
	precision: bf16: {}
	serving: [_]: {engine: "sim", url: %q}
	serving: {a: {}, b: {}}
	hardware: h: price: perHour: 3.6
	workload: w: {scenario: "server", arrivals: "constant", synthetic: {input: 8, output: 10}, load: 1, sweep: [100]}
}
trial: {duration: "10s", warmup: "0s"}
stages: sweep: race: true
`

func TestARacesTrialEndsEarlyAndPassesTheAudit(t *testing.T) {
	var cfg sim.Config
	flags := pflag.NewFlagSet("sim", pflag.PanicOnError)
	cfg.Flags(flags)
	_ = flags.Parse([]string{"--startup=0", "--max-batch=1", "--step-cost=20ms"})
	server := httptest.NewServer(must(sim.Handler(t.Context(), cfg)))
	defer server.Close()
	l := newLab(t)
	run := l.opened(Run(l.Context(), l.store, must(cue.Load(l.write("e.cue", fmt.Sprintf(overloaded, server.URL)))), only("sweep")))

	// Of 1,000 requests 50 may be late. The first look has 100.
	l.want(run, `select distinct verdict, ended_early, window_s, requests, overdue_requests > 50, e2e_p50_ms is null, requests_per_s <= 6
		from points where load = 100`, "slow slow 1 100 true true true")
	l.auditSays(run.Dir(), true, "ok search")
	l.want(run, "select count(*) from caveats where kind = 'nothing_passes'", "2")

	// A miss that was cut short says nothing of another SLO.
	looser := must(cue.Load(l.write("e.cue", strings.Replace(fmt.Sprintf(overloaded, server.URL), "300ms", "1h", 1))))
	l.want(l.opened(Derive(t.Context(), l.store, run, looser, Options{})), "select count(*) from decision where reopened", "2")

	for name, c := range map[string]struct{ table, query, want string }{
		"a window cut by hand": {"trials", "select * replace (window_end_ns - 1 as window_end_ns) from t", "but the rule does not end it so"},
		"a hidden early end":   {"trials", "select * replace (null::varchar as ended_early) from t", "requests are marked overdue"},
		"abandoned too soon":   {"requests", "select * replace (if(outcome = 'overdue', sent_ns + 1, end_ns) as end_ns) from t", "but the rule does not end it so"},
	} {
		t.Run(name, func(t *testing.T) {
			f := l.forge(t, run)
			f.rewrite("raw/"+c.table+"/*_a_*.000001", c.query)
			f.says(false, c.want)
		})
	}
}
