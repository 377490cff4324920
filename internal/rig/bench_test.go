package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// The test binary is also the server that the tests launch.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "serve" {
		serve(os.Args[2], os.Args[3])
	}
	os.Exit(m.Run())
}

// serve answers every prompt with its own port.
func serve(port, repo string) {
	fmt.Println("port", port, "has loaded", repo)
	var unwell atomic.Bool
	http.HandleFunc("/sicken", func(http.ResponseWriter, *http.Request) { unwell.Store(true) })
	http.HandleFunc("/ready", func(w http.ResponseWriter, _ *http.Request) {
		if unwell.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	http.HandleFunc("/exit", func(http.ResponseWriter, *http.Request) { os.Exit(3) })
	http.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "waiting 0") })
	var hung atomic.Bool
	http.HandleFunc("/hang", func(http.ResponseWriter, *http.Request) { hung.Store(true) })
	http.HandleFunc("/chat", func(w http.ResponseWriter, _ *http.Request) {
		if hung.Load() {
			select {}
		}
		fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n", port)
	})
	fmt.Println(http.ListenAndServe("127.0.0.1:"+port, nil))
	os.Exit(1)
}

// memory keeps what a bench records.
type memory struct {
	record.CellRecord
	logPath  string
	trials   []row.Trial
	events   []row.Event
	requests []row.Request
	outputs  []row.Output
	samples  []row.Sample
}

func (m *memory) Trials() []row.Trial                         { return m.trials }
func (m *memory) Begin(string, float64) (record.Trial, error) { return m, nil }

func (m *memory) Log() (io.WriteCloser, error) {
	return os.OpenFile(m.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (m *memory) AddEvent(e row.Event, _ ...row.Fact) error {
	m.events = append(m.events, e)
	return nil
}

func (m *memory) Add(r *row.Request) error {
	m.requests = append(m.requests, *r)
	return nil
}

func (*memory) SetLogprobs([]row.Logprob) {}

func (m *memory) Finish(t row.Trial, outputs []row.Output, samples []row.Sample) (row.Trial, error) {
	m.trials, m.outputs, m.samples = append(m.trials, t), outputs, samples
	return t, nil
}

func newBench(t *testing.T) (*Bench, *memory) {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	engine := &spec.Engine{
		Command: []string{"{assay}", "serve", "{port}", "{repo}"}, Simulated: true,
		Routes:  spec.Routes{"chat": "/chat", "ready": "/ready"},
		Metrics: &spec.Metrics{Route: "/metrics", Queue: "waiting"},
		Facts:   map[string]spec.FactSource{"model": {Log: `has loaded (\S+)`}},
	}
	minute := spec.Duration{Duration: time.Minute}
	cell := &spec.Cell{Name: "cell", Engine: engine, Serving: spec.Serving{API: "chat", StartTimeout: minute}}
	cell.Model.Repo, cell.Workload = "org/model", spec.Workload{Name: "w", Scenario: load.Concurrent, SLO: &spec.SLO{Percentile: 95}}
	experiment := &spec.Experiment{Seed: 7}
	experiment.Trial.Duration, experiment.Trial.Timeout = minute, minute
	one, stored := []workload.Length{{Tokens: 8, Weight: 1}}, &memory{logPath: filepath.Join(t.TempDir(), "log")}
	b := &Bench{
		Experiment: experiment, Cell: cell, Workload: workload.Synthetic(one, one), Program: program, Record: stored,
		Secrets: &secret.Set{}, Progress: progress.New(io.Discard), BeforeTrial: func(context.Context) error { return nil },
	}
	t.Cleanup(func() {
		b.server.stop()
		b.Progress.Close()
	})
	return b, stored
}

type generatorFunc func(context.Context, traffic.Offer, func(load.Row)) (load.Window, error)

func (g generatorFunc) Run(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
	return g(ctx, o, emit)
}

func TestAnotherGeneratorsRowsAreRecorded(t *testing.T) {
	b, stored := newBench(t)
	var offer traffic.Offer
	window := load.Window{Began: time.Unix(100, 0), Start: time.Second, End: 3 * time.Second, Total: 4 * time.Second}
	b.Generator = generatorFunc(func(_ context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
		offer = o
		tokens := request.Count{N: 5, Known: true}
		emit(load.Row{Result: request.Result{Outcome: request.OK, OutputTokens: tokens}, Phase: load.Measured, FirstToken: 20, End: 90})
		emit(load.Row{Result: request.Result{Outcome: request.Rejected, Status: 429}, Phase: load.Measured, Index: 1, FirstToken: load.Absent})
		return window, nil
	})
	plan := b.Plans().At(4, 2)
	done, fresh, err := b.Measure(t.Context(), Trial{Stage: "sweep", Repeat: 2, Plan: plan})
	if err != nil || !fresh || done.Status != row.Complete || !done.StartedAt.Equal(window.Began) || done.WindowEndNS != 3e9 || len(stored.requests) != 2 {
		t.Fatalf("%+v with %d requests: %v", done, len(stored.requests), err)
	}
	if want := (workload.Seed{Experiment: 7, Workload: "w", Repeat: 2}); offer.Plan != plan || offer.Trial.Seed != want || !strings.HasSuffix(offer.Target.URL, "/chat") {
		t.Errorf("the generator was offered %+v", offer)
	}
	ok, refused := stored.requests[0], stored.requests[1]
	if *ok.OutputTokens != 5 || *ok.FirstTokenNS != 20 || *ok.EndNS != 90 || refused.HTTPStatus != 429 || refused.FirstTokenNS != nil {
		t.Errorf("recorded %+v", stored.requests)
	}
}

func TestAGeneratorThatFailsLeavesATrialThatDoesNotCount(t *testing.T) {
	b, _ := newBench(t)
	lost := errors.New("a host was lost")
	b.Generator = generatorFunc(func(context.Context, traffic.Offer, func(load.Row)) (load.Window, error) { return load.Window{}, lost })
	done, _, err := b.Measure(t.Context(), Trial{Stage: "sweep", Plan: b.Plans().At(1, 0)})
	if !errors.Is(err, lost) || b.Counts(done) || done.StartedAt.IsZero() {
		t.Errorf("%+v: %v", done, err)
	}
}

func TestAHandedOverServerIsNotLaunchedAgain(t *testing.T) {
	first, _ := newBench(t)
	next, _ := newBench(t)
	first.Experiment.Stages.Sweep.Shortcuts, next.Cell.Name = true, "next"
	if _, err := first.Inspect(t.Context()); err != nil {
		t.Fatal(err)
	}
	first.HandOver(next)
	if err := first.Finish(nil); err != nil {
		t.Fatal(err)
	}
	facts, err := next.Inspect(t.Context())
	if err != nil || !slices.Contains(facts, row.Fact{Fact: "launched_for", Observed: "cell", Status: row.Verified}) {
		t.Errorf("%+v: %v", facts, err)
	}
}
