package traffic

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"assay/internal/lib/testenv"
	"assay/internal/request"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// longHistories is a session of 200 turns, whose prompts grow from 100,000 tokens.
func longHistories(pause time.Duration) *workload.Workload {
	calls := []workload.Call{{Input: 100_000, Output: 1, From: -1}}
	for i := range int32(199) {
		calls = append(calls, workload.Call{After: []int32{i}, Pause: pause, Input: calls[i].Input + 10, Output: 1, From: i, Shared: calls[i].Input})
	}
	w := &workload.Workload{}
	w.AddSession(workload.Session{Calls: calls}, 0)
	return w
}

// playAgainst is a server that reads each request, and says nothing for a while. It returns the measured rows.
func playAgainst(b *testing.B, silence time.Duration, w *workload.Workload, plan load.Plan) (rows []load.Row) {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(silence)
		fmt.Fprint(out, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer server.Close()
	plan.Scenario, plan.Sessions, plan.Turns, plan.Timeout = load.Concurrent, true, w.MeanTurns(), time.Minute
	offer := Offer{Plan: plan, Workload: w, Trial: workload.Trial{Keep: true}, Target: Target{Server: Server{URL: server.URL}, API: "chat"}}
	var mu sync.Mutex
	_, err := Local{}.Run(b.Context(), offer, func(r load.Row) {
		mu.Lock()
		defer mu.Unlock()
		if r.Phase == load.Measured && r.Outcome == request.OK {
			rows = append(rows, r)
		}
	})
	if err != nil || len(rows) == 0 {
		b.Fatal(len(rows), err)
	}
	return rows
}

// BenchmarkSessionsOnTime gives the time from the end of a turn's pause until it is sent, as a share of the 1 ms that it may take.
func BenchmarkSessionsOnTime(b *testing.B) {
	for _, pause := range []time.Duration{0, 50 * time.Millisecond} {
		b.Run(fmt.Sprint("pause=", pause), func(b *testing.B) {
			rows := playAgainst(b, 5*time.Millisecond, longHistories(pause), load.Plan{Load: 1, Requests: 600})
			var late []float64
			for i, r := range rows[1:] {
				if r.Turn > 1 {
					late = append(late, float64(r.Sent-rows[i].End-pause)/float64(time.Millisecond))
				}
			}
			slices.Sort(late)
			b.ReportMetric(late[len(late)/2], "p50/1ms")
			b.ReportMetric(late[len(late)*99/100], "p99/1ms")
		})
	}
}

// BenchmarkSessionsMemory gives the peak of this process, server included, as a share of 1 GB. All 1,000 sessions have a request in flight.
func BenchmarkSessionsMemory(b *testing.B) {
	playAgainst(b, 3*time.Second, longHistories(0), load.Plan{Load: 1000, Duration: 10 * time.Second})
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	unit := map[bool]float64{true: 1, false: 1024}[runtime.GOOS == "darwin"]
	b.ReportMetric(float64(usage.Maxrss)*unit/1e9, "peak/1GB")
}

// BenchmarkSessionsFolder reads 700 copies of the largest published trace, and gives the time as a share of 5 s, and of what validating their JSON takes.
func BenchmarkSessionsFolder(b *testing.B) {
	trace, err := os.ReadFile(filepath.Join(testenv.Need(b, "ASSAY_TESTDATA", "the public data"), "weka", "trace_0277.json"))
	dir := b.TempDir()
	for i := 0; i < 700 && err == nil; i++ {
		err = os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".json")), trace, 0o600)
	}
	began := time.Now()
	for range 700 {
		json.Valid(trace)
	}
	validated := time.Now()
	w, readErr := workload.ReadTrace(dir, workload.TraceOptions{})
	if err != nil || readErr != nil || len(w.Sessions) != 700 {
		b.Fatal(err, readErr)
	}
	b.ReportMetric(time.Since(validated).Seconds()/5, "read/5s")
	b.ReportMetric(float64(time.Since(validated))/float64(validated.Sub(began)), "read/validate")
}
