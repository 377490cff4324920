package traffic

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// signing serves at a path, and signs its replies. It refuses a request that was addressed to another.
func signing(t *testing.T, name, path string, header http.Header) Replica {
	var server *httptest.Server
	server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path != path || "http://"+r.Host != server.URL || !strings.HasSuffix(string(body), "}") {
			http.Error(w, "not for "+name, http.StatusInternalServerError)
			return
		}
		for field := range header {
			w.Header().Set(field, header.Get(field))
		}
		fmt.Fprintf(w, `data: {"model":%[1]q,"choices":[{"delta":{"content":%[1]q},"finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n", name)
	}))
	t.Cleanup(server.Close)
	return Replica{Name: name, URL: server.URL + path}
}

func clientOf(server Server) Client {
	return Client{
		Experiment: &spec.Experiment{}, Cell: &spec.Cell{Engine: &spec.Engine{}, Serving: spec.Serving{API: "chat"}},
		Workload: &workload.Workload{}, Model: "m", Probed: &Probed{}, Server: server,
	}
}

// answers counts six requests by who was said to answer, and who did.
func answers(t *testing.T, server Server) string {
	var mu sync.Mutex
	counts := map[string]int{}
	offer := clientOf(server).Offer(load.Plan{Scenario: load.Concurrent, Load: 1, Requests: 6, Timeout: time.Minute}, workload.Seed{}, make([]request.Request, 6))
	if _, err := (Local{}).Run(t.Context(), offer, func(r load.Row) {
		mu.Lock()
		defer mu.Unlock()
		counts[r.Replica+"="+r.Answer+r.Error]++
	}); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(counts)
}

func TestRequestsThatWereEncodedAheadReachTheirReplica(t *testing.T) {
	replicas := []Replica{signing(t, "a", "/v1/chat", nil), signing(t, "b", "/a/much/longer/path", nil), signing(t, "c", "/c", nil)}
	if got := answers(t, Server{URL: replicas[0].URL, Replicas: replicas, Balanced: true}); got != "map[a=a:2 b=b:2 c=c:2]" {
		t.Error(got)
	}
}

func TestARoutersReplyMayNameTheReplica(t *testing.T) {
	replicas := []Replica{
		{Name: "a", URL: "http://a:8000/v1/chat"}, {Name: "b", URL: "http://a:8001/v1/chat"},
		{Name: "c", URL: "http://gate/c/v1/chat"}, {Name: "d", URL: "http://gate/d/v1/chat"},
	}
	for worker, want := range map[string]string{
		"http://a:8000": "a", "http://a:8001/": "b", "http://***@a:8001": "b", "http://a:8001@3": "b", "http://a:80": "", "http://gate/c": "", "a": "", "": "",
	} {
		router := signing(t, "router", "/", http.Header{"X-Smg-Routed-Worker-Id": {worker}})
		if got := answers(t, Server{URL: router.URL, Replicas: replicas}); got != "map["+want+"=router:6]" {
			t.Errorf("%q gave %s", worker, got)
		}
	}
}

func TestOneBrokenReplicaIsFoundAndNamed(t *testing.T) {
	replicas := []Replica{signing(t, "a", "/", nil), signing(t, "b", "/", nil)}
	client := clientOf(Server{URL: replicas[0].URL, Replicas: replicas, Balanced: true})
	if err := client.ProbeEach(t.Context(), replicas); err != nil || fmt.Sprint(client.Probed.Models) != "[a b]" {
		t.Errorf("probes saw %v: %v", client.Probed.Models, err)
	}
	if failure, err := client.AwaitProbe(t.Context(), time.Minute); failure != nil || err != nil {
		t.Errorf("sound replicas failed: %v, %v", failure, err)
	}
	replicas[1].URL += "wrong"
	if err := client.ProbeEach(t.Context(), replicas); err == nil || !strings.HasPrefix(err.Error(), "b: a probe ended as server_error") {
		t.Errorf("probes gave %v", err)
	}
	offer := client.Offer(load.Plan{}, workload.Seed{}, []request.Request{{Prompt: "q"}})
	if failure, _ := offer.UsualFailure(t.Context(), time.Minute); failure == nil || failure.Reason != "b: HTTP 500: not for b" {
		t.Errorf("the usual failure is %v", failure)
	}
}
