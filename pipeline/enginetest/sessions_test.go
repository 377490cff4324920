package enginetest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
)

// agentWorkload is a session with a sub-agent, whose last prompt is clipped. Its blocks are as large as a page of
// vLLM's cache on a CPU. Of 150 + 140 + 270 + 280 + 320 tokens, 128 + 128 + 256 repeat an earlier prompt.
func agentWorkload(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "agent.json")
	trace := `{"block_size": 128, "hash_id_scope": "local", "requests": [
		{"t": 0, "in": 150, "out": 2, "hash_ids": [1], "api_time": 1},
		{"t": 9, "type": "subagent", "duration_ms": 7000, "requests": [
			{"t": 0, "in": 140, "out": 2, "hash_ids": [5]}, {"t": 4, "in": 270, "out": 2, "hash_ids": [5, 6]}]},
		{"t": 10, "in": 280, "out": 2, "hash_ids": [1, 2]},
		{"t": 20, "in": 600, "out": 2, "hash_ids": [1, 2, 3, 4]}]}`
	if err := os.WriteFile(file, []byte(trace), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`matrix: workload: w: {trace: %q, maxInput: 320, think: "10ms", load: 1}`+"\n", file)
}

const agentShare = 512.0 / 1160

func (s runningServer) cachesSessions(t *testing.T) {
	r, rise := s.counted(t, loadSmol(t, s.attached()+agentWorkload(t)+"trial: requests: 10\n"))
	r.want("select count(*), min(requests), bool_and(met_slo) from sessions", "2 5 true")
	r.want("select max(abs(input_tokens - asked_input_tokens)) <= 4, sum(cached_tokens) from requests", fmt.Sprint(true, rise(s.cachedTokens)))
	best, got := r.number("select best_cached_share from workloads"), r.number("select cached_share from points")
	if t.Logf("%.3f was cached, and the file allows %.3f", got, best); math.Abs(best-agentShare) > 1e-6 || !(math.Abs(got-best) <= 0.01) {
		t.Errorf("want %.3f of both", agentShare)
	}
}
