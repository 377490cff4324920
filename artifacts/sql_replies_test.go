package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

func (rows cannedRows) cached(tokens int64) cannedRows {
	return rows.with(func(r *row.Request) { r.CachedTokens = &tokens })
}

func TestSQLCachedInput(t *testing.T) {
	run := newCannedRun()
	hosted := func(name string, cachedPrice *float64) *cannedCell {
		return run.cell(name).set(func(c *row.Cell) {
			c.PerHour, c.PerMillionInput, c.PerMillionCachedInput, c.PerMillionOutput = nil, new(2.0), cachedPrice, new(10.0)
		})
	}
	// A quarter of the requests have 80 of their 100 tokens cached, and the others name none.
	hosted("discounted", new(0.5)).trial("sweep", 8, replies(5, 100).cached(80), replies(15, 100))
	fresh := hosted("fresh", nil)
	fresh.trial("sweep", 8, replies(5, 100).cached(80), replies(15, 100))
	fresh.trial("warm", 8, replies(20, 100))
	hosted("silent", new(0.5)).trial("sweep", 8, replies(20, 100))
	tables := run.derive(t)

	tables.want("points", "fresh", figures{"cached_share": 0.2}, figures{"cached_share": 0})
	tables.want("points", "silent", figures{"cached_share": nil})
	tables.want("costs", "discounted", figures{"cost_per_request": (80*2 + 20*0.5 + 10*10) / 1e6})
	tables.want("spend", "discounted", figures{"money": 20 * (80*2 + 20*0.5 + 10*10) / 1e6})
	tables.want("costs", "fresh", figures{"cost_per_request": (100*2 + 10*10) / 1e6})
	tables.caveats("discounted", "-cache_price", "-cache_unreported")
	tables.caveats("fresh", "cache_price")
	tables.caveats("silent", "cache_unreported")
}

func TestSQLSummarisedReasoning(t *testing.T) {
	run := newCannedRun()
	run.cell("summary").trial("warm", 8, replies(20, 100).long(110).with(func(r *row.Request) { r.UnstreamedTokens, r.TimedFromNS = 100, new(55*milli) }))
	tables := run.derive(t)
	tables.want("points", "summary", figures{"ttft_p50_ms": 10, "tpot_p50_ms": 5, "output_tokens_mean": 110})
	tables.caveats("summary", "unstreamed")
}

func TestSQLGaugesAgainstRequestsInFlight(t *testing.T) {
	run := newCannedRun()
	// Two requests a second, of half a second each, are one in flight.
	run.cell("low").trial("warm", 1, replies(20, 500)).reading("batch", "", 0, 0.3, 10, 0.3)
	run.cell("queued").trial("warm", 1, replies(20, 500)).reading("batch", "", 0, 0.3, 10, 0.3).reading("queue", "", 0, 0.6, 10, 0.6)
	tables := run.derive(t)
	tables.caveats("low", "batch_understated")
	tables.caveats("queued", "-batch_understated")
}

func TestSQLServersThatDifferUnasked(t *testing.T) {
	run := newCannedRun()
	for name, sampling := range map[string]string{"apart/a": "none", "apart/b": "top_k=40", "alike/a": "top_k=40", "alike/b": "top_k=40"} {
		run.cell(name).facts = []row.Fact{{Fact: "sampling_defaults", Observed: sampling, Status: row.Verified}}
	}
	run.cell("alike/c").facts = []row.Fact{{Fact: "kv_cache_dtype", Observed: "fp8", Status: row.Verified}}
	tables := run.derive(t)
	tables.caveats("apart/a", "sampling_differs")
	tables.caveats("alike/a", "-sampling_differs")
	tables.caveats("alike/c", "kv_cache")
	tables.caveats("", "quality_unchecked")
}

func TestSQLAServersOwnOutputLimit(t *testing.T) {
	run := newCannedRun()
	ended := func(cell, reason string, tokens int64) {
		run.cell(cell).trial("warm", 8, replies(20, 100).with(func(r *row.Request) {
			r.FinishReason, r.OutputTokens, r.RequestedTokens, r.TokenSource = reason, &tokens, 200, "usage"
		}))
	}
	ended("limited", "LENGTH", 50)
	ended("capped", "length", 199)
	ended("brief", "stop", 50)
	tables := run.derive(t)
	tables.caveats("limited", "under_cap")
	tables.caveats("capped", "-under_cap")
	tables.caveats("brief", "-under_cap")
}

func TestSQLEveryFailureIsExplained(t *testing.T) {
	run := newCannedRun()
	because := func(n int, outcome, reason string) cannedRows {
		return failures(n, outcome).with(func(r *row.Request) { r.Error = reason })
	}
	cell := run.cell("failing")
	cell.trial("sweep", 4, replies(20, 100), because(1, "timeout", "too late"))
	cell.trial("sweep", 8, because(5, "timeout", "too late"), because(1, "rejected", "HTTP 429"), because(2, "cancelled", "cancelled"))
	run.derive(t).want("(from caveats where kind = 'why_failed' order by text)", "failing",
		figures{"text": "1 request failed as rejected, from a load of 8: HTTP 429"},
		figures{"text": "6 requests failed as timeout, from a load of 4: too late"})
}
