package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/lib/progress"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

const (
	word      = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	lastEvent = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
)

func answer(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, word+lastEvent) }

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "out of order", code) }
}

func stream(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush()
}

// breakages are the ways in which a server goes bad.
var breakages = map[string]http.HandlerFunc{
	"hangs":   hang,
	"garbage": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "data: {not json}\n\n") },
	"errors":  status(500),
	"rejects": status(503),
	"cuts":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, word) },
	"drops":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"endless": func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(time.Millisecond) {
			stream(w, strings.Repeat(word, 20))
		}
	},
}

func withPatience(t *testing.T, patience time.Duration) {
	usual := leastPatience
	leastPatience = patience
	t.Cleanup(func() { leastPatience = usual })
}

// attached has each request answered by the handler that its cap picks. Probes have a cap of 1.
func attached(t *testing.T, pick func(limit int) http.HandlerFunc) (*Bench, *memory) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			limit, _ := body["max_tokens"].(float64)
			pick(int(limit))(w, r)
		}
	}))
	t.Cleanup(server.Close)
	b, stored := newBench(t)
	b.Cell.Serving.URL, b.Cell.Engine.Metrics, b.Cell.Engine.CapField = server.URL, nil, "max_tokens"
	return b, stored
}

// canned is a trial in which some requests are valid, and then the rest end one way.
func canned(valid, failed int, outcome request.Outcome) generatorFunc {
	return func(_ context.Context, _ traffic.Offer, emit func(load.Row)) (load.Window, error) {
		for i := range valid + failed {
			r := load.Row{Result: request.Result{Outcome: request.OK}, Phase: load.Measured, Index: i, Sent: time.Duration(2 * i), End: time.Duration(2*i + 1)}
			if i >= valid {
				r.Outcome, r.Error = outcome, "the reason"
			}
			emit(r)
		}
		return load.Window{Began: time.Now()}, nil
	}
}

func shortTrial(b *Bench, stage string, at float64) Trial {
	t := Trial{Stage: stage, Plan: b.Plans().Pass(load.Concurrent, at, 20)}
	t.Plan.Timeout = 50 * time.Millisecond
	if stage == "quality" {
		t.Prompts = slices.Repeat([]Prompt{{Request: request.Request{Prompt: "why?", MaxTokens: 8}}}, t.Plan.Requests)
	}
	return t
}

func TestABrokenServerSpoilsItsTrialUntilItIsMended(t *testing.T) {
	withPatience(t, 400*time.Millisecond)
	for name, breakage := range breakages {
		for stage, answersProbes := range map[string]bool{"warm": false, "sweep": true, "quality": true} {
			t.Run(name+" in "+stage, func(t *testing.T) {
				t.Parallel()
				var mended atomic.Bool
				b, _ := attached(t, func(limit int) http.HandlerFunc {
					if mended.Load() || answersProbes && limit == 1 {
						return answer
					}
					return breakage
				})
				b.Generator = canned(12, 8, request.Timeout)
				trial := shortTrial(b, stage, 1)
				done, _, err := b.Measure(t.Context(), trial)
				if b.Counts(done) || !strings.Contains(fmt.Sprint(err), "the server is broken (") {
					t.Fatalf("the trial is %s: %v", done.Status, err)
				}
				mended.Store(true)
				b.Generator, trial.Plan.Timeout = nil, time.Minute
				if done, fresh, err := b.Measure(t.Context(), trial); err != nil || !fresh || !b.Counts(done) {
					t.Errorf("once mended, the trial is %s, fresh %v: %v", done.Status, fresh, err)
				}
			})
		}
	}
}

func TestAServerThatFailsMostRequestsWithTheLoadOffIsBroken(t *testing.T) {
	// Of every ten requests, the first so many get garbage.
	for bad, broken := range map[int64]bool{9: true, 2: false} {
		var asked atomic.Int64
		b, _ := attached(t, func(limit int) http.HandlerFunc {
			if limit > 1 && asked.Add(1)%10 < bad {
				return breakages["garbage"]
			}
			return answer
		})
		b.Generator = canned(2, 18, request.Malformed)
		if _, _, err := b.Measure(t.Context(), shortTrial(b, "warm", 1)); strings.Contains(fmt.Sprint(err), "failed most such requests") != broken {
			t.Errorf("with %d bad replies in ten: %v", bad, err)
		}
	}
}

func TestPatienceCoversTheRequestsThatWereGivenUp(t *testing.T) {
	r := ran{recorder: &recorder{}}
	// 25 replies in 5 s, and 350 requests that would take 70 s more.
	for i := range 25 {
		r.tally.add(&load.Row{Result: request.Result{Outcome: request.OK}, End: time.Duration(i+1) * time.Second / 5})
	}
	for range 350 {
		r.tally.add(&load.Row{Result: request.Result{Outcome: request.Timeout}})
	}
	if got := r.patience(); got != 140*time.Second {
		t.Errorf("the patience is %v", got)
	}
}

func TestTheErrorNamesTheCause(t *testing.T) {
	withPatience(t, 2*time.Second)
	b, _ := attached(t, func(int) http.HandlerFunc { return status(500) })
	b.Generator = canned(0, 20, request.ServerError)
	if _, _, err := b.Measure(t.Context(), shortTrial(b, "warm", 1)); !strings.HasPrefix(fmt.Sprint(err), "the server is broken (server_error: HTTP 500: out of order)\n") {
		t.Error(err)
	}
}

func TestAnOverloadedServerKeepsItsTrialAndSaysWhyRequestsFailed(t *testing.T) {
	for name, breakage := range breakages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var asked atomic.Int64
			b, _ := attached(t, func(int) http.HandlerFunc {
				if asked.Add(1) == 1 {
					return breakage
				}
				return answer
			})
			var printed bytes.Buffer
			b.Progress.Close()
			b.Progress, b.Generator = progress.New(&printed), canned(0, 20, request.Timeout)
			done, _, err := b.Measure(t.Context(), shortTrial(b, "sweep", 8))
			if err != nil || !b.Counts(done) || !strings.Contains(printed.String(), "at 8 streams a request failed as timeout: the reason") {
				t.Errorf("the trial is %s: %v\n%s", done.Status, err, &printed)
			}
		})
	}
}

func TestAServerIsAskedNoMoreThanItsFailuresCallFor(t *testing.T) {
	for failed, want := range [][]int{nil, {1}, {1, 8}} {
		asked := make(chan int, 100)
		b, _ := attached(t, func(limit int) http.HandlerFunc {
			asked <- limit
			return answer
		})
		b.Generator = canned(5, failed, request.ServerError)
		_, _, err := b.Measure(t.Context(), shortTrial(b, "warm", 1))
		var got []int
		for len(asked) > 0 {
			got = append(got, <-asked)
		}
		// A busy machine may take a second probe.
		if err != nil || !slices.Equal(slices.Compact(got), want) {
			t.Errorf("after %d failures the server got caps %v, want %v: %v", failed, got, want, err)
		}
	}
}

func TestAServerThatRefusesTheWorkloadIsNotBroken(t *testing.T) {
	b, _ := attached(t, func(limit int) http.HandlerFunc {
		if limit == 1 {
			return answer
		}
		return status(400)
	})
	b.Generator = canned(0, 20, request.BadRequest)
	if done, _, err := b.Measure(t.Context(), shortTrial(b, "warm", 1)); err != nil || !b.Counts(done) {
		t.Errorf("the trial is %s: %v", done.Status, err)
	}
}

// timingOut plays a long counted trial whose requests each time out after a minute. It stops, as a generator must, when it is told to.
func timingOut(trials *int) generatorFunc {
	return func(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
		*trials++
		for i := range o.Plan.Requests {
			if *trials == 1 && i == 2 {
				<-ctx.Done()
				return load.Window{Began: time.Now(), Interrupted: true}, nil
			}
			sent := time.Duration(i) * time.Minute
			emit(load.Row{Result: request.Result{Outcome: request.Timeout}, Phase: load.Measured, Index: i, Sent: sent, End: sent + time.Minute})
		}
		return load.Window{Began: time.Now()}, nil
	}
}

func TestACountedTrialDoesNotWaitOutEveryRequest(t *testing.T) {
	works, stored := attached(t, func(int) http.HandlerFunc { return answer })
	trials := 0
	works.Generator = timingOut(&trials)
	done, _, err := works.Measure(t.Context(), shortTrial(works, "quality", 1))
	if err != nil || !works.Counts(done) || works.Counts(stored.trials[0]) || len(stored.requests) != 2+20 {
		t.Errorf("a server that works must get the whole trial again: %+v with %d requests: %v", stored.trials, len(stored.requests), err)
	}

	withPatience(t, 100*time.Millisecond)
	hung, stored := attached(t, func(int) http.HandlerFunc { return hang })
	trials, hung.Generator = 0, timingOut(&trials)
	if _, _, err := hung.Measure(t.Context(), shortTrial(hung, "quality", 1)); !strings.Contains(fmt.Sprint(err), "broken") || len(stored.requests) != 2 {
		t.Errorf("after %d requests: %v", len(stored.requests), err)
	}
}

// Only answers the one query that a bench asks about a sweep.
func (m *memory) Only(func(row.Trial) bool, ...record.CellRecord) row.Query {
	return func(context.Context, string) (*row.Table, error) { return &row.Table{Rows: [][]any{{int64(100)}}}, nil }
}

func TestALoadIsBlamedOnlyIfItKillsAFreshLaunchToo(t *testing.T) {
	// Each launch serves so many requests at 8 streams before it dies, or all of them for -1. At 4 streams one served 100.
	for name, c := range map[string]struct {
		served []int
		says   string
	}{
		"overload": {[]int{3, 3}, ""},
		"wear":     {[]int{3, 103}, "exited with status 3 during a trial\nit had served lower loads"},
		"chance":   {[]int{3, -1}, "so the load is not the cause"},
	} {
		t.Run(name, func(t *testing.T) {
			b, stored := newBench(t)
			stored.trials = []row.Trial{{Stage: "sweep", Load: 4, Status: row.Complete}}
			b.Generator = generatorFunc(func(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
				served := c.served[len(stored.trials)-1]
				if served < 0 {
					return canned(200, 0, "")(ctx, o, emit)
				}
				_, _ = b.server.deployment.Members[0].Get(ctx, "/exit")
				<-b.server.deployment.Members[0].Process.Done()
				return canned(served, 50, request.Connection)(ctx, o, emit)
			})
			done, _, err := b.Measure(t.Context(), shortTrial(b, "sweep", 8))
			if b.Counts(stored.trials[1]) || len(stored.trials) != 3 {
				t.Fatalf("the first try must not count: %+v", stored.trials)
			}
			if c.says != "" {
				if !strings.Contains(fmt.Sprint(err), c.says) || stored.events != nil {
					t.Errorf("%v, with events %+v", err, stored.events)
				}
			} else if err != nil || !b.Counts(done) || !b.server.asGoodAsNew() || !strings.HasPrefix(stored.events[0].Text, "8 streams killed or hung the server") {
				t.Errorf("the trial is %s, with events %+v: %v", done.Status, stored.events, err)
			}
		})
	}
}
