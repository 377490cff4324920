package artifacts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"assay/internal/row"
)

// deployment is a cell of that many servers, of which some may only prefill.
func (r *cannedRun) deployment(name string, servers, prefill int64) *cannedCell {
	return r.cell(name).set(func(c *row.Cell) { c.Servers, c.PrefillServers = servers, prefill })
}

func (rows cannedRows) by(replica string) cannedRows {
	return rows.with(func(r *row.Request) { r.Replica = replica })
}

func (rows cannedRows) hitting(tokens int64) cannedRows {
	return rows.with(func(r *row.Request) { r.CachedTokens = &tokens })
}

func (rows cannedRows) inSession(number int) cannedRows {
	return rows.with(func(r *row.Request) { r.Session = int64(number) })
}

// counting adds counters that rise by so much over the window, each from a height of its own.
func (t *cannedTrial) counting(device string, rises map[string]float64) *cannedTrial {
	for metric, rise := range rises {
		from := float64(1000 * len(t.samples))
		t.reading(metric, device, 0, from, 10, from+rise)
	}
	return t
}

func TestSQLTotalsOverServers(t *testing.T) {
	run := newCannedRun()
	swept := func(name string, servers int64) *cannedTrial {
		return run.deployment(name, servers, 0).trial("sweep", 8, replies(20, 100))
	}
	// The batches peak apart: together they hold 8 + 2 at 2 s, and 2 + 8 at 8 s.
	swept("two", 2).reading("batch", "replica-1", 0, 0, 2, 8, 10, 0).reading("batch", "replica-2", 0, 0, 8, 8, 10, 0).
		reading("queue", "replica-1", -10, 40, 10, 0).reading("queue", "replica-2", 0, 1, 10, 1).
		reading("kv_usage", "replica-1", 0, 0.6, 10, 0.6).reading("kv_usage", "replica-2", 0, 0.1, 10, 0.9).
		reading("process_memory_bytes", "replica-1", 0, 100, 10, 200).reading("process_memory_bytes", "replica-2", 0, 200, 10, 100).
		reading("process_memory_bytes", "router", 0, 7, 10, 7).
		counting("replica-1", map[string]float64{"preemptions": 3, "process_cpu_s": 10, "drafted_tokens": 100, "accepted_tokens": 90}).
		counting("replica-2", map[string]float64{"preemptions": 4, "process_cpu_s": 20, "drafted_tokens": 300, "accepted_tokens": 30}).
		counting("router", map[string]float64{"process_cpu_s": 5})
	swept("unread", 3).reading("batch", "replica-1", 0, 4, 10, 4).reading("batch", "replica-3", 0, 4, 10, 4).
		counting("replica-1", map[string]float64{"preemptions": 3}).counting("router", map[string]float64{"process_cpu_s": 5})
	swept("one counts", 2).reading("batch", "replica-1", 0, 4, 10, 4).reading("batch", "replica-2", 0, 4, 10, 4).
		counting("replica-1", map[string]float64{"preemptions": 3})
	for name, devices := range map[string][]string{"both nodes": {"0", "n2:0"}, "one node": {"0"}} {
		trial := run.deployment(name, 2, 0).set(func(c *row.Cell) { c.Nodes, c.Cards = 2, 2 }).trial("sweep", 8, replies(20, 100))
		for _, card := range devices {
			trial.reading("gpu_energy_j", card, 0, 0, 10, 3000)
		}
	}
	tables := run.derive(t)

	tables.want("energy", "both nodes", figures{"device_watts": 600})
	tables.want("energy", "one node")
	tables.want("points", "two", figures{
		"batch_mean": 8, "batch_max": 10, "queue_mean": 11, "queue_max": 21, "kv_usage_mean": 0.6, "kv_usage_max": 0.9, "memory_headroom": 0.1,
		"preemptions": 7, "server_cpu_cores_mean": 3.5, "server_memory_max_bytes": 307, "acceptance_rate": 0.3,
	})
	tables.caveats("two", "-unread_replica", "-counter_fell", "balance_unknown")
	tables.want("points", "unread", figures{"batch_mean": nil, "batch_max": nil, "preemptions": nil, "server_cpu_cores_mean": nil})
	tables.want("caveats where kind = 'unread_replica'", "unread",
		figures{"text": "replica-2 gave no readings at sweep 8, so the deployment has no queue, batch or KV figures there"})
	tables.want("points", "one counts", figures{"batch_mean": 8, "preemptions": 3})
}

func TestSQLACounterThatFallsGivesNoFigure(t *testing.T) {
	run := newCannedRun()
	gauges := func(trial *cannedTrial, device string) *cannedTrial {
		return trial.reading("batch", device, 0, 4, 10, 4).reading("kv_usage", device, 0, 0.5, 10, 0.5).reading("preemptions", device, 0, 0, 10, 2)
	}
	routed := run.cell("routed")
	gauges(routed.trial("sweep", 8, replies(20, 100)), "").reading("served_requests", "", 0, 12, 3, 54, 6, 12, 10, 54).reading("wall_power_w", "", 0, 9, 10, 9)
	gauges(routed.trial("sweep", 16, replies(20, 100)), "").reading("served_requests", "", 0, 54, 10, 74)
	// It falls before the window, where a router that takes turns may be caught as well as inside it.
	restarted := run.deployment("restarted", 2, 0).trial("sweep", 8, replies(20, 100))
	gauges(restarted, "replica-1").reading("served_requests", "replica-1", 0, 0, 10, 10)
	gauges(restarted, "replica-2").reading("served_requests", "replica-2", -2, 1234567, -1, 0, 10, 11)
	tables := run.derive(t)

	none := figures{"batch_mean": nil, "batch_max": nil, "kv_usage_max": nil, "preemptions": nil, "memory_headroom": nil}
	tables.want("points", "routed", none, figures{"batch_mean": 4, "preemptions": 2})
	tables.want("readings where load = 8 and metric in ('served_requests', 'wall_power_w')", "routed",
		figures{"mean": nil, "min": nil, "max": nil, "rise": nil}, figures{"mean": 9})
	tables.want("points", "restarted", none)
	tables.want("balance", "restarted", figures{"load_share": nil, "batch_mean": 4}, figures{"load_share": nil, "batch_mean": nil})
	for cell, want := range map[string]string{
		"routed":    "the server's counter of served requests fell from 54 to 12 during a trial",
		"restarted": "replica-2's counter of served requests fell from 1234567 to 0 during a trial",
	} {
		got := tables.rows("select text from caveats where kind = 'counter_fell' and cell = '" + cell + "'")
		if len(got) != 1 || !strings.HasPrefix(got[0]["text"].(string), want) || !strings.HasSuffix(got[0]["text"].(string), "at sweep 8") {
			t.Errorf("%s: %v", cell, got)
		}
	}
}

func TestAReportPlotsNoGaugeOfAServerWhoseCounterFell(t *testing.T) {
	for served, plotted := range map[float64]bool{54: true, 11: false} {
		run := newCannedRun()
		run.cell("c").trial("warm", 8, replies(20, 100)).reading("batch", "", 0, 4, 10, 4).reading("served_requests", "", 0, 12, 10, served)
		var page strings.Builder
		report, err := run.derive(t).run.Report(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if err := report.Write(&page, "html"); err != nil || strings.Contains(page.String(), "Running batch") != plotted {
			t.Errorf("from 12 to %v, plotted is not %v (%v)", served, plotted, err)
		}
	}
}

func TestSQLBalance(t *testing.T) {
	run := newCannedRun()
	run.deployment("named", 3, 0).trial("warm", 8,
		replies(30, 100).by("replica-1").hitting(80), replies(9, 100).by("replica-2"), failures(1, "timeout").by("replica-2"),
		replies(50, 100).by("replica-3").in("warmup")).counting("replica-1", map[string]float64{"served_requests": 1})
	// One reply that is unnamed could be anyone's.
	run.deployment("counted", 2, 0).trial("warm", 8, replies(199, 100).by("replica-1"), replies(1, 100)).
		counting("replica-1", map[string]float64{"served_requests": 104, "input_tokens": 1000, "cached_tokens": 250}).
		counting("replica-2", map[string]float64{"served_requests": 96, "input_tokens": 1000, "cached_tokens": 0})
	run.deployment("by tokens", 2, 0).trial("warm", 8, replies(200, 100)).
		counting("replica-1", map[string]float64{"output_tokens": 500}).counting("replica-2", map[string]float64{"output_tokens": 1500})
	// The decode servers call every prompt cached, as vLLM's do.
	run.deployment("pair", 4, 2).trial("warm", 8, replies(20, 100).by("decode-1").hitting(99), replies(20, 100).by("decode-2").hitting(99)).
		counting("prefill-1", map[string]float64{"served_requests": 24, "input_tokens": 2400, "cached_tokens": 600}).
		counting("prefill-2", map[string]float64{"served_requests": 16, "input_tokens": 1600, "cached_tokens": 1000}).
		counting("decode-1", map[string]float64{"served_requests": 20, "input_tokens": 2000, "cached_tokens": 2000}).
		counting("decode-2", map[string]float64{"served_requests": 20, "input_tokens": 2000, "cached_tokens": 2000})
	run.deployment("silent pair", 2, 1).trial("warm", 8, replies(20, 100).hitting(99))
	run.deployment("two sessions", 2, 0).trial("warm", 2, replies(150, 100).by("replica-1").inSession(1), replies(50, 100).by("replica-2").inSession(2))
	run.cell("alone").trial("warm", 8, replies(20, 100))
	tables := run.derive(t)

	tables.want("balance", "named",
		figures{"replica": "replica-1", "source": "requests", "requests": 30, "load_share": 0.75, "load_ratio": 2.25, "cached_share": 0.8, "lopsided": true},
		figures{"requests": 10, "load_share": 0.25, "cached_share": 0, "lopsided": false},
		figures{"requests": 0, "load_share": 0, "cached_share": nil})
	tables.caveats("named", "idle_replica", "lopsided", "-balance_unknown")
	tables.want("balance", "counted",
		figures{"source": "request_counters", "requests": 104, "load_share": 0.52, "cached_share": 0.25}, figures{"load_share": 0.48, "cached_share": 0})
	tables.want("balance", "by tokens", figures{"source": "token_counters", "requests": nil, "load_share": 0.25, "lopsided": true}, figures{"load_share": 0.75})
	tables.want("balance", "pair",
		figures{"replica": "prefill-1", "source": "request_counters", "load_share": 0.6, "cached_share": 0.25}, figures{"load_share": 0.4, "cached_share": 0.625},
		figures{"replica": "decode-1", "source": "requests", "load_share": 0.5, "cached_share": nil}, figures{"load_share": 0.5})
	tables.want("points", "pair", figures{"requests": 40, "cached_share": 0.4})
	tables.want("points", "silent pair", figures{"cached_share": nil})
	tables.want("balance", "alone")
	for _, even := range []string{"counted", "pair", "two sessions", "alone"} {
		tables.caveats(even, "-idle_replica", "-lopsided", "-balance_unknown")
	}
}

// Sessions of very different lengths are dealt at random among four replicas, or with the first twice as likely as another.
func TestSQLLopsidedIsRareByChance(t *testing.T) {
	const points, sessions = 40, 400
	run := newCannedRun()
	for name, replicas := range map[string][]int{"fair": {1, 2, 3, 4}, "skewed": {1, 1, 2, 3, 4}} {
		cell := run.deployment(name, 4, 0)
		draw := rand.New(rand.NewPCG(1, 2))
		for load := range points {
			var parts []cannedRows
			for session := range sessions {
				parts = append(parts, replies(1+int(2*draw.ExpFloat64()), 100).by(fmt.Sprint("replica-", replicas[draw.IntN(len(replicas))])).inSession(session+1))
			}
			cell.trial("sweep", float64(load+1), slices.Concat(parts...))
		}
	}
	flagged := run.derive(t).rows(`select count(distinct load) filter (cell = 'fair') as fair, count(distinct load) filter (cell = 'skewed') as skewed
		from balance where lopsided`)[0]
	// 400 such sessions amount to about 250 equal draws. A share of 0.4 is then 5.5 deviations from even, and the bound is 3.7.
	if flagged["fair"].(int64) > 1 || flagged["skewed"].(int64) < points*8/10 {
		t.Errorf("of %d points each, these are lopsided: %v", points, flagged)
	}
}

func TestSQLFreeMemoryDoesNotStandInForAKVCacheWithNoTotal(t *testing.T) {
	run := newCannedRun()
	roomy := func(name string) *cannedTrial {
		return run.deployment(name, 2, 0).trial("sweep", 8, replies(20, 100)).
			reading("host_memory_available_bytes", "", 0, 80, 10, 80).reading("host_memory_total_bytes", "", 0, 100, 10, 100)
	}
	roomy("no gauge")
	roomy("one unread").reading("kv_usage", "replica-1", 0, 0.99, 10, 0.99)
	tables := run.derive(t)

	tables.want("points", "no gauge", figures{"memory_headroom": 0.8})
	tables.want("points", "one unread", figures{"memory_headroom": nil})
}
