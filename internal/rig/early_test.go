package rig

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

func TestAnEarlyEndIsOneThatTheRuleAllows(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	b, stored := newBench(t)
	b.Generator = generatorFunc(func(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
		o.Target.URL = silent.URL
		return traffic.Local{}.Run(ctx, o, emit)
	})
	w := &b.Cell.Workload
	w.Scenario, w.Arrivals, w.SLO.TTFT = load.Server, "constant", &spec.Duration{Duration: 100 * time.Millisecond}
	b.Experiment.Trial.Duration.Duration = 4 * time.Second

	// The first look, at 0.4 s, has 20 of the 200 requests, and 10 may be late.
	trial := Trial{Stage: "sweep", Plan: b.Plans().At(50, 0), MayEndEarly: true}
	done, _, err := b.Measure(t.Context(), trial)
	if err != nil || !b.Counts(done) || done.EndedEarly != "slow" || done.WindowEndNS != 400e6 {
		t.Fatalf("%+v: %v", done, err)
	}
	measured := slices.DeleteFunc(stored.requests, func(r row.Request) bool { return r.Phase != "measured" })
	slices.SortFunc(measured, func(a, b row.Request) int { return cmp.Compare(a.Request, b.Request) })
	if len(measured) != 20 || b.Foresee(trial, 400*time.Millisecond).Count != 20 || slices.ContainsFunc(measured, func(r row.Request) bool { return r.Outcome != "overdue" }) {
		t.Errorf("measured %+v", measured)
	}
	if b.server.mayBeDegraded || !b.MayHaveEnded(trial, done, measured) {
		t.Errorf("the trial spoilt its server (%v), or may not have ended so", b.server.mayBeDegraded)
	}

	for name, forge := range map[string]func(*Trial, *row.Trial, []row.Request){
		"not asked to":        func(t *Trial, _ *row.Trial, _ []row.Request) { t.MayEndEarly = false },
		"between two looks":   func(_ *Trial, done *row.Trial, _ []row.Request) { done.WindowEndNS-- },
		"another verdict":     func(_ *Trial, done *row.Trial, _ []row.Request) { done.EndedEarly = "pass" },
		"abandoned too soon":  func(_ *Trial, _ *row.Trial, r []row.Request) { r[19].EndNS = new(r[19].ScheduledNS + 100e6) },
		"of a longer window":  func(t *Trial, _ *row.Trial, _ []row.Request) { t.Plan.Duration *= 2 },
		"the client was late": func(_ *Trial, _ *row.Trial, r []row.Request) { r[0].ClientDelayNS = *r[0].EndNS },
	} {
		trial, done, measured := trial, done, slices.Clone(measured)
		if forge(&trial, &done, measured); b.MayHaveEnded(trial, done, measured) {
			t.Errorf("%s: the rule allows it", name)
		}
	}

	if w.SLO.TTFT.Duration = time.Minute; b.Counts(done) {
		t.Error("the miss counts under another SLO")
	}
}
