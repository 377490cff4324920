package artifacts

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"assay/internal/row"
)

// loop is four streams for ten seconds. Their requests take 100 to 190 ms, and every twenty-fifth 400 ms.
type loop struct {
	// wait is how long a stream takes to follow on from its k-th request.
	wait func(k int) time.Duration
	// withoutSlow leaves the slow requests out, and no gap in the numbers.
	withoutSlow bool
	// inStep has every request take 220 ms, so that all streams begin and end at the same instants.
	inStep bool
	// recorded declares the workload to be of recorded sessions.
	recorded bool
	// silent sends nothing.
	silent bool
}

func (l loop) requests() (requests []row.Request) {
	if l.silent {
		return nil
	}
	for stream := range 4 {
		for k, at := stream*7, time.Duration(0); at < 10*time.Second; k++ {
			took := time.Duration(100+k*37%91) * time.Millisecond
			if k%25 == 24 {
				took = 400 * time.Millisecond
			}
			if l.inStep {
				took = 220 * time.Millisecond
			}
			if k%25 != 24 || !l.withoutSlow {
				requests = append(requests, row.Request{Phase: "measured", Outcome: "ok", ScheduledNS: int64(at), SentNS: new(int64(at)), EndNS: new(int64(at + took))})
			}
			at += took + l.wait(k)
		}
	}
	slices.SortFunc(requests, func(a, b row.Request) int { return cmp.Compare(a.ScheduledNS, b.ScheduledNS) })
	for i := range requests {
		requests[i].Request = int64(i)
	}
	return requests
}

func TestAuditFindsHolesInStreams(t *testing.T) {
	trustOwnSQL()
	atOnce := func(int) time.Duration { return 50 * time.Microsecond }
	honest, forged := loop{wait: atOnce}, loop{wait: atOnce, withoutSlow: true}
	inStep := loop{wait: atOnce, inStep: true}
	pausing := loop{wait: atOnce, withoutSlow: true, recorded: true}
	lingering := loop{wait: func(int) time.Duration { return 500 * time.Millisecond }}
	stalled := loop{wait: func(k int) time.Duration { return map[int]time.Duration{40: time.Second}[k] }}
	for name, c := range map[string]struct {
		trials []loop
		// apart is the time from one trial's start to the next. Each holds its hardware for 11 s.
		apart time.Duration
		pass  bool
		want  string
	}{
		"honest":                     {[]loop{honest, honest, honest}, 11 * time.Second, true, "ok streams: in 3 closed-loop trials"},
		"streams in step":            {[]loop{inStep, inStep, inStep}, 11 * time.Second, true, "ok streams: in 3 closed-loop trials"},
		"without the slowest":        {[]loop{forged, forged, forged}, 11 * time.Second, false, "failed streams: m/bf16/slow/gpu/chat: in 3 of 3 closed-loop trials"},
		"sessions that pause":        {[]loop{pausing, pausing, pausing}, 11 * time.Second, true, "skipped streams: 3 closed-loop trials replayed recorded sessions"},
		"a trial inside a pause":     {[]loop{pausing, {recorded: true, silent: true}}, 11 * time.Second, true, "ok gaps"},
		"a trial that was emptied":   {[]loop{honest, {silent: true}}, 11 * time.Second, false, "trial 2: it has no request"},
		"one stall":                  {[]loop{honest, stalled, honest}, 11 * time.Second, true, "warning streams: m/bf16/slow/gpu/chat: in 1 of 3"},
		"replies that are kept open": {[]loop{lingering, lingering, lingering}, 11 * time.Second, true, "skipped streams: 3 closed-loop trials"},
		"time that no trial held":    {[]loop{honest, honest}, 22 * time.Second, true, "warning gaps: m/bf16/slow/gpu/chat: 11.0 s between trials 1 and 2"},
	} {
		t.Run(name, func(t *testing.T) {
			declared := specimenDeclaration()
			declared.Workloads[0].RecordedSessions = c.trials[0].recorded
			w, err := emptyStore(t).create(Info{Experiment: "specimen", Seed: 7}, declared, nil, nil)
			succeed(t, err)
			defer w.Close()
			records, err := w.Cells(specimenCells[:1])
			succeed(t, err)
			for i, l := range c.trials {
				trial, err := records[specimenCells[0]].Begin("noise", 4)
				succeed(t, err)
				for _, request := range l.requests() {
					succeed(t, trial.Add(&request))
				}
				_, err = trial.Finish(row.Trial{
					Repeat: int64(i + 1), Status: row.Complete, Scenario: "concurrent", StartedAt: w.Info.StartedAt.Add(time.Duration(i) * c.apart),
					WindowEndNS: 10e9, LengthNS: 11e9, HeldNS: 11e9,
				}, nil, nil)
				succeed(t, err)
			}
			succeed(t, w.Seal(t.Context()))
			auditSays(t, w.Dir(), AuditOptions{}, c.pass, c.want)
		})
	}
}
