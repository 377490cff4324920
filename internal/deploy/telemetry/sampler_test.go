package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/telemetry/gpu"
)

func TestSamplerBracketsATrialWhateverOtherSourcesDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures, closed, release := 0, false, make(chan struct{})
		defer close(release)
		s := Start(t.Context(), time.Minute,
			Source{Name: "stuck", Read: func(context.Context) ([]Reading, error) { <-release; return nil, nil }},
			Source{Name: "broken", Read: func(context.Context) ([]Reading, error) { failures++; return nil, errors.New("no") }},
			Source{Name: "sound", Close: func() { closed = true }, Read: func(context.Context) ([]Reading, error) {
				time.Sleep(10 * time.Millisecond)
				return []Reading{{Metric: "queue"}}, nil
			}})
		began := time.Now()
		time.Sleep(time.Minute)
		ended := time.Now()
		readings, problems := s.Stop(t.Context())

		if readings[0].At.After(began) || readings[len(readings)-1].At.Before(ended) || !closed {
			t.Errorf("readings from %v to %v, closed %v", readings[0].At, readings[len(readings)-1].At, closed)
		}
		// Two a second for 65 s, give or take a quarter; a failing source backs off to one in about 5 s.
		if len(readings) < 100 || len(readings) > 175 || failures > 25 {
			t.Errorf("%d readings, and %d tries of the broken source", len(readings), failures)
		}
		if got := fmt.Sprint(problems); got != "[stuck: no answer in 5s broken: no]" {
			t.Errorf("problems: %s", got)
		}
	})
}

func TestServerMetrics(t *testing.T) {
	const page = `# TYPE e:waiting gauge
e:waiting{engine="0",model="a b}"} 3.0
e:waiting{engine="1",model="a b}"} 4
e:waiting_seconds_bucket{le="+Inf"} 99
not the format at all
e:kv{engine="0"} 0.25
e:kv{engine="1"} 7.5e-01 1700000000000
e:percent 75
e:drafted_total{engine="0"} 30
e:drafted_total{engine="1"} 20
e:preemptions_total 12`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer server.Close()
	e, _ := endpoint.New(server.URL, nil, nil)

	got, err := Server(e, ServerMetrics{
		Route: "/metrics", Queue: "e:waiting", KV: "e:kv", Preemptions: "e:preemptions_total", Drafted: "e:drafted_total", Accepted: "e:not_yet_counted",
	}).Read(t.Context())
	want := []Reading{{Metric: "queue", Value: 7}, {Metric: "kv_usage", Value: 0.75}, {Metric: "preemptions", Value: 12}, {Metric: "drafted_tokens", Value: 50}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, m := range []ServerMetrics{{Queue: "e:waiting", Batch: "e:absent"}, {Queue: "e:waiting", KV: "e:percent"}} {
		if got, err := Server(e, m).Read(t.Context()); len(got) != 1 || err == nil {
			t.Errorf("%+v: %v, %v", m, got, err)
		}
	}
}

func TestRanksOfOneReplicaAreCountedOnce(t *testing.T) {
	const page = `retracted{dp_rank="0",tp_rank="0"} 3
retracted{dp_rank="0",tp_rank="1"} 3
retracted{dp_rank="1",tp_rank="0"} 4
retracted{dp_rank="1",tp_rank="1"} 5
running{tp_rank="0"} 6
running{tp_rank="1"} 6`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	defer server.Close()
	e, _ := endpoint.New(server.URL, nil, nil)

	got, err := Server(e, ServerMetrics{Batch: "running", Preemptions: "retracted", ReplicaLabel: "dp_rank"}).Read(t.Context())
	if diff := cmp.Diff([]Reading{{Metric: "batch", Value: 6}, {Metric: "preemptions", Value: 3 + 5}}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestTreeHoldsDescendantsOnly(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "sh -c 'echo $$; read _; :'; :")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { in.Close(); _ = cmd.Wait() }()
	var grandchild int32
	if _, err := fmt.Fscan(out, &grandchild); err != nil {
		t.Fatal(err)
	}
	tree := NewTree(cmd.Process.Pid)
	if pids := tree.PIDs(); len(pids) != 2 || !slices.Contains(pids, grandchild) || slices.Contains(pids, int32(os.Getpid())) {
		t.Errorf("the tree of %d, with %d, is %v", cmd.Process.Pid, grandchild, pids)
	}
	if readings, err := tree.Source().Read(t.Context()); len(readings) != 2 || err != nil {
		t.Errorf("got %v, %v", readings, err)
	}
}

type cannedCards []gpu.Card

func (cannedCards) Version() string                    { return "" }
func (cannedCards) Close()                             {}
func (c cannedCards) Cards(...int) ([]gpu.Card, error) { return c, nil }

func TestEnergyOfSomeCardsIsNotKept(t *testing.T) {
	cards := cannedCards{
		{Index: 2, PIDs: []int32{10, 99}, Values: map[string]float64{"gpu_energy_j": 5, "gpu_utilization": 1}},
		{Index: 5, Values: map[string]float64{"gpu_throttled": 1}},
	}
	source := Cards(func() (gpu.Driver, error) { return cards, nil }, gpu.Use{Cards: cards, Certain: true}, func() []int32 { return []int32{10} })
	readings, _ := source.Read(t.Context())
	var got []string
	for _, r := range readings {
		got = append(got, fmt.Sprint(r.Device, " ", r.Metric, " ", r.Value))
	}
	if got := strings.Join(got, ", "); got != "2 gpu_other_processes 1, 2 gpu_utilization 1, 5 gpu_throttled 1" {
		t.Error(got)
	}
}
