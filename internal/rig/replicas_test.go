package rig

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/deploy/facts"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

// launchedReplicas has three, of which the second first runs a line of shell.
func launchedReplicas(t *testing.T, second string) (*Bench, *memory) {
	b, stored := newBench(t)
	b.Cell.Serving.Replicas = 3
	b.Cell.Engine.Command = []string{"sh", "-c", `repo={repo}; echo pid $$; [ {member} != replica-2 ] || { ` + second + `; }; exec "$0" serve {port} $repo`, "{assay}"}
	return b, stored
}

func TestReplicasAreMeasuredAsOneDeployment(t *testing.T) {
	b, stored := launchedReplicas(t, "true")
	found, err := b.Inspect(t.Context())
	if err != nil || !slices.Contains(found, row.Fact{Fact: "model", Declared: "org/model", Observed: "org/model", Status: row.Verified}) {
		t.Fatalf("%+v: %v", found, err)
	}
	if _, _, err := b.Measure(t.Context(), Trial{Stage: "quality", Plan: b.Plans().Pass(load.Concurrent, 1, 1), Prompts: []Prompt{{Request: request.Request{Prompt: "a"}}}}); err != nil {
		t.Fatal(err)
	}
	servers := b.server.deployment.Servers()
	if err := b.Release(); err != nil || len(servers) != 3 {
		t.Fatal(servers, err)
	}
	log, _ := os.ReadFile(stored.logPath)
	for _, m := range servers {
		checked := (*facts.List)(&found).Observed(m.Name) == "org/model"
		sampled := slices.ContainsFunc(stored.samples, func(s row.Sample) bool { return s.Metric == "queue" && s.Device == m.Name })
		logged := strings.Contains(string(log), "["+m.Name+"] port "+strings.TrimPrefix(m.URL(""), "http://127.0.0.1:"))
		if stopped := m.Process.Err() != nil; !checked || !sampled || !logged || !stopped {
			t.Errorf("%s: checked %v, sampled %v, logged %v, stopped %v", m.Name, checked, sampled, logged, stopped)
		}
	}
}

func TestEveryReplicaIsHeldAgainstTheCell(t *testing.T) {
	b, _ := launchedReplicas(t, "repo=org/other")
	_, err := b.Inspect(t.Context())
	if want := "mismatch: replica-2.model is org/other, not the declared org/model\nreplica-2: the server's log has: has loaded org/other"; fmt.Sprint(err) != want {
		t.Error(err)
	}
}

func TestAReplicaThatDiesEndsTheTrial(t *testing.T) {
	b, stored := launchedReplicas(t, "true")
	b.Generator = generatorFunc(func(ctx context.Context, _ traffic.Offer, _ func(load.Row)) (load.Window, error) {
		_, _ = b.server.deployment.Servers()[1].Get(ctx, "/exit")
		<-ctx.Done()
		return load.Window{Began: time.Now(), Interrupted: true}, nil
	})
	done, _, err := b.Measure(t.Context(), Trial{Stage: "sweep", Plan: b.Plans().At(1, 0)})
	if fmt.Sprint(err) != "replica-2 exited with status 3 during a trial" || done.Status != row.Interrupted {
		t.Fatalf("%s: %v", done.Status, err)
	}
	if err := b.Fail(err); err != nil || strings.Count(stored.events[0].Text, "has loaded") != 1 || !strings.Contains(stored.events[0].Text, "[replica-2] port") {
		t.Errorf("the error must quote its log alone: %+v, %v", stored.events, err)
	}
}

// fakeReplica is somebody else's server.
type fakeReplica struct {
	*httptest.Server
	model, version   string
	context, started int
	broken           atomic.Bool
}

func (f *fakeReplica) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case f.broken.Load():
		status(http.StatusServiceUnavailable)(w, r)
	case r.URL.Path == "/chat":
		answer(w, r)
	case r.URL.Path == "/metrics":
		fmt.Fprintln(w, "waiting 0\nprocess_start_time_seconds", f.started)
	default:
		fmt.Fprintf(w, `{"data": [{"id": %q}], "version": %q, "context": %d}`, f.model, f.version, f.context)
	}
}

// attachedReplicas has two behind a router that passes each request to the next, and knows no model. Only the second is changed.
func attachedReplicas(t *testing.T, listed bool, change func(*fakeReplica)) (*Bench, *memory, *fakeReplica) {
	b, stored := newBench(t)
	var replicas []*fakeReplica
	for i := range 2 {
		f := &fakeReplica{model: "org/model", version: "1", context: 100, started: i}
		if i == 1 {
			change(f)
		}
		f.Server, replicas = httptest.NewServer(f), append(replicas, f)
		if t.Cleanup(f.Close); listed {
			b.Cell.Serving.ReplicaURLs = append(b.Cell.Serving.ReplicaURLs, f.URL)
		}
	}
	var requests atomic.Int64
	router := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/models" {
			fmt.Fprint(w, `{"data": [{"id": "unknown"}]}`)
			return
		}
		replicas[requests.Add(1)%2].ServeHTTP(w, r)
	}))
	t.Cleanup(router.Close)
	b.Cell.Serving.URL, b.Cell.Engine.Routes["models"] = router.URL, "/models"
	for name, path := range map[string]string{"version": "version", "context_length": "context"} {
		var source spec.FactSource
		source.Route, source.Path = "/info", path
		b.Cell.Engine.Facts[name] = source
	}
	b.Cell.ChooseRouter(nil)
	return b, stored, replicas[1]
}

func TestReplicasThatDifferAreAMismatch(t *testing.T) {
	for want, change := range map[string]func(*fakeReplica){
		"mismatch: replica-2.version is 2, where replica-1 has 1\nreplica-2: /info gives the version as 2": func(f *fakeReplica) { f.version = "2" },
		"mismatch: replica-2.model is org/other, where replica-1 has org/model":                            func(f *fakeReplica) { f.model = "org/other" },
		// The workload's 8 tokens in and 8 out must fit the least context.
		"cannot fit the server's context of 10 tokens": func(f *fakeReplica) { f.context = 10 },
	} {
		b, _, _ := attachedReplicas(t, true, change)
		if _, err := b.Inspect(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNoReadingIsTakenThroughARouter(t *testing.T) {
	for listed, want := range map[bool][]string{true: {"replica-1", "replica-2"}, false: nil} {
		b, stored, _ := attachedReplicas(t, listed, func(*fakeReplica) {})
		b.Generator = canned(4, 0, "")
		found, err := b.Inspect(t.Context())
		if caveat := (*facts.List)(&found).Observed("caveat_behind_router"); err != nil || strings.Contains(caveat, "replicaUrls") == listed {
			t.Fatalf("with replicaUrls %v: %q, %v", listed, caveat, err)
		}
		if listed && b.server.model != "org/model" {
			t.Errorf("requests name %s", b.server.model)
		}
		// What was found holds when it is attached to again.
		b.server.stop()
		if _, _, err := b.Measure(t.Context(), shortTrial(b, "sweep", 1)); err != nil {
			t.Fatal(err)
		}
		var devices []string
		for _, s := range stored.samples {
			devices = append(devices, s.Device)
		}
		if slices.Sort(devices); !slices.Equal(slices.Compact(devices), want) {
			t.Errorf("with replicaUrls %v, readings are of %q", listed, devices)
		}
	}
}

// The router's replies are all sound, as when it retries.
func TestAnAttachedReplicaThatDiesIsNamed(t *testing.T) {
	for name, die := range map[string]func(context.Context, *fakeReplica){
		"exits":            func(ctx context.Context, f *fakeReplica) { f.Close(); <-ctx.Done() },
		"loses its engine": func(_ context.Context, f *fakeReplica) { f.broken.Store(true) },
	} {
		b, _, second := attachedReplicas(t, true, func(*fakeReplica) {})
		b.Generator = generatorFunc(func(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
			die(ctx, second)
			return canned(4, 0, "")(ctx, o, emit)
		})
		done, _, err := b.Measure(t.Context(), shortTrial(b, "sweep", 1))
		if !strings.HasPrefix(fmt.Sprint(err), "replica-2 stopped answering during a trial") || b.Counts(done) {
			t.Errorf("%s: %s, %v", name, done.Status, err)
		}
	}
}

func TestAServerThatHangsDoesNotPassForOverload(t *testing.T) {
	withPatience(t, 2*time.Second)
	pair := map[string]spec.Role{spec.Prefill: {Replicas: 1}, spec.Decode: {Replicas: 2}}
	for _, c := range []struct {
		roles       map[string]spec.Role
		lost        request.Outcome
		route, want string
	}{
		{nil, request.Timeout, "/hang", "replica-2 is broken (timeout"},
		{nil, request.Overdue, "/hang", "replica-2 is broken (timeout"},
		{pair, request.Timeout, "/sicken", "decode-1 is broken ("},
		{pair, request.Timeout, "/ready", "<nil>"},
	} {
		b, _ := launchedReplicas(t, "true")
		b.Cell.Serving.Roles, b.Experiment.Trial.Timeout.Duration = c.roles, time.Second
		b.Generator = generatorFunc(func(ctx context.Context, o traffic.Offer, emit func(load.Row)) (load.Window, error) {
			_, _ = b.server.deployment.Servers()[1].Get(ctx, c.route)
			emit(load.Row{Phase: load.Measured, Result: request.Result{Outcome: c.lost}})
			return canned(20, 0, "")(ctx, o, emit)
		})
		if done, _, err := b.Measure(t.Context(), shortTrial(b, "warm", 1)); !strings.HasPrefix(fmt.Sprint(err), c.want) || b.Counts(done) != (err == nil) {
			t.Errorf("%+v: %s, %v", c, done.Status, err)
		}
	}
}

func TestARouterReachesItsServersPastAProxy(t *testing.T) {
	t.Setenv("no_proxy", "")
	t.Setenv("NO_PROXY", "example.org")
	b, stored := launchedReplicas(t, "true")
	b.Cell.Serving.Router = &spec.RouterChoice{Command: []string{"sh", "-c", `echo "past $no_proxy and $NO_PROXY."; exec "$0" serve {port} none`, "{assay}"}}
	b.Cell.ChooseRouter(nil)
	if _, err := b.Launch(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.server.stop()
	if log, _ := os.ReadFile(stored.logPath); !strings.Contains(string(log), "[router] past example.org,127.0.0.1 and example.org,127.0.0.1.") {
		t.Error(string(log))
	}
}
