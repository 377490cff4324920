package rig

import (
	"cmp"
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/traffic/early"
	"assay/internal/traffic/load"
)

var errNotSure = error(againError("it ended early, but its last requests put the verdict in doubt"))

// Early is the rule by which a trial of that plan may end early, if there is one.
func (p Plans) Early(plan load.Plan) (_ early.Rule, ok bool) {
	slo := p.cell.Workload.SLO
	return plan.EarlyRule(*slo, fewestRequests(slo.Percentile))
}

// earlyRule is nil for a trial that must run in full.
func (b *Bench) earlyRule(t Trial) *early.Rule {
	if !t.MayEndEarly || t.toTheEnd || t.Prompts != nil {
		return nil
	}
	if rule, ok := b.Plans().Early(t.Plan); ok {
		return &rule
	}
	return nil
}

// missedAnotherSLO picks out a trial that says nothing under the cell's SLO: it was cut short because of a different one.
func (b *Bench) missedAnotherSLO(t row.Trial) bool {
	return t.EndedEarly != "" && t.EndedEarly != string(early.Pass) && t.SLO != b.Cell.Workload.SLO.String()
}

// MayHaveEnded reports whether the rule lets t end as it did, given its measured requests in order. It needs no server.
func (b *Bench) MayHaveEnded(t Trial, done row.Trial, measured []row.Request) bool {
	rule, length := b.earlyRule(t), time.Duration(done.WindowEndNS-done.WindowStartNS)
	if rule == nil || !slices.Contains(rule.Looks(), length) {
		return false
	}
	since := func(ns *int64) time.Duration {
		if ns == nil {
			return early.Absent
		}
		return time.Duration(*ns - done.WindowStartNS)
	}
	requests := make([]early.Request, len(measured))
	for i, r := range measured {
		requests[i] = early.Request{
			Outcome: request.Outcome(r.Outcome), Scheduled: since(&r.ScheduledNS), Sent: since(r.SentNS), FirstToken: since(r.FirstTokenNS), End: since(r.EndNS),
			Stall: early.Absent, Delay: time.Duration(r.ClientDelayNS), TTFTDelay: time.Duration(r.ClientTTFTDelayNS),
		}
		if from := cmp.Or(r.TimedFromNS, r.FirstTokenNS); from != nil && r.LastTokenNS != nil && r.OutputTokens != nil {
			requests[i].Streaming, requests[i].Tokens = time.Duration(*r.LastTokenNS-*from), int(*r.OutputTokens-r.UnstreamedTokens)
		}
		if len(r.ChunkGapsUS) > 0 {
			requests[i].Stall = time.Duration(slices.Max(r.ChunkGapsUS)) * time.Microsecond
		}
	}
	return string(rule.Judge(requests, length)) == done.EndedEarly
}
