package traffic

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// What an offer means is what the server receives, so that is what must come through unchanged.
func TestAnOfferSurvivesSerialisation(t *testing.T) {
	received := make(chan string, 100)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- r.Header.Get("X-Key") + " " + string(body)
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	run := func(t *testing.T, o Offer) map[string]int {
		_, err := Local{}.Run(t.Context(), o, func(r load.Row) {
			if r.Outcome != request.OK {
				t.Errorf("%s: %s", r.Outcome, r.Error)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		bodies := map[string]int{}
		for len(received) > 0 {
			bodies[<-received]++
		}
		return bodies
	}

	cell := &spec.Cell{Engine: &spec.Engine{}, Serving: spec.Serving{API: "chat", Body: map[string]any{"top_p": 0.5}}}
	cell.Engine.Cache.SaltField, cell.Workload.Prefix = "cache_salt", "keep"
	trust := &spec.TLSConfig{Authorities: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	turn := func(text string) workload.Turn {
		return workload.Turn{Messages: []request.Message{request.TextMessage("user", text)}, Cap: 3}
	}
	closed := load.Plan{Scenario: load.Concurrent, Load: 1, Requests: 4, Timeout: time.Minute}
	conversations, replay := closed, closed
	conversations.Turns = 2
	replay.Scenario, replay.Load, replay.Arrivals = load.Server, 1000, "trace"

	for name, c := range map[string]struct {
		plan     load.Plan
		workload *workload.Workload
		prompts  []request.Request
	}{
		"synthetic": {closed, workload.Synthetic(workload.Normal(30, 10, 0, 0), workload.Normal(30, 10, 0, 0)), nil},
		"a trace with blocks": {replay, &workload.Workload{
			Rows:   []workload.Row{{Input: 20, Output: 1, Weight: 1}, {Input: 30, Output: 2, At: time.Second, Weight: 1}},
			Blocks: [][]int32{{1, 2}, {1, 3}}, BlockTokens: 16,
		}, nil},
		"conversations": {conversations, &workload.Workload{
			Rows: make([]workload.Row, 2), Scripts: []workload.Script{{turn("a"), turn("b")}, {turn("c"), turn("d")}},
		}, nil},
		"verbatim": {closed, &workload.Workload{}, []request.Request{{Prompt: "a"}, {Prompt: "b"}, {Prompt: "c"}, {Messages: turn("d").Messages}}},
	} {
		t.Run(name, func(t *testing.T) {
			client := Client{
				Cell: cell, Workload: c.workload, Model: "m", Calibration: workload.Calibration{Overhead: 3, PerWord: 1.25},
				Server: Server{URL: server.URL, Header: http.Header{"X-Key": {"k"}}, TLS: trust},
			}
			here := client.Offer(c.plan, workload.Seed{Experiment: 7, Workload: name, Repeat: 2}, c.prompts)
			var there Offer
			if sent, err := json.Marshal(here); err != nil {
				t.Fatal(err)
			} else if err := json.Unmarshal(sent, &there); err != nil {
				t.Fatal(err)
			}
			want := run(t, here)
			if diff := cmp.Diff(want, run(t, there)); diff != "" || len(want) != c.plan.Requests {
				t.Errorf("%d different requests, want %d (-here +there):\n%s", len(want), c.plan.Requests, diff)
			}
		})
	}
}
