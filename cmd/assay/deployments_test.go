package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// deployment is an experiment whose members can be told from all other processes by the model's name, which each is given.
const deployment = `name: "deployment"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: %q, revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "sim", flags: {"--startup": *"0s" | string, "--cold-penalty": *"0s" | string}}
	hardware: h: price: perHour: 1
	workload: w: {synthetic: {input: 16, output: 8}, load: 8}
}
trial: warmup: "0s"
`

func newDeployment(t *testing.T, added string) victim {
	v := victim{t, t.TempDir(), fmt.Sprintf("example/victim-%d", rand.Uint64())}
	if err := os.WriteFile(filepath.Join(v.dir, "e.cue"), fmt.Appendf(nil, deployment+"%s", v.model, added), 0o644); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v victim) awaitServers(n int) {
	v.Helper()
	for deadline := time.Now().Add(2 * time.Minute); v.servers() < n; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.Fatalf("%d members are up, want %d", v.servers(), n)
		}
	}
}

// idleRouter never listens.
const idleRouter = `router: command: ["sh", "-c", "sleep 600; true", "{repo}", "{port}", "{replicas}"]`

func TestAKillStopsEveryMember(t *testing.T) {
	v := newDeployment(t, "matrix: serving: s: {replicas: 3, "+idleRouter+"}")
	cmd := v.command("run", "e.cue", "--only", "warm")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill() }()
	v.awaitServers(4)
	_, _ = cmd.Process.Signal(syscall.SIGKILL), cmd.Wait()
	v.awaitNoServers()
}

// The others would take an hour to load.
func TestAMemberThatFailsToStartStopsTheRest(t *testing.T) {
	const second = `wrap: ["sh", "-c", "[ {member} != replica-2 ] || { echo out of memory; exit 7; }; echo loading; exec \"$@\"", "sh"]`
	for serving, want := range map[string]string{
		`replicas: 3, flags: "--startup": "1h", startTimeout: "2h", ` + second: "replica-2: the server exited with status 7 before it was ready\n    the server's log ends:\n    [replica-2] out of memory\n",
		`replicas: 2, router: command: ["false", "{port}", "{replicas}"]`:      "router: the server exited with status 1 before it was ready",
	} {
		v := newDeployment(t, "matrix: serving: s: {"+serving+"}")
		out, _ := v.command("run", "e.cue", "--only", "warm").CombinedOutput()
		if !strings.Contains(string(out), want) || strings.Contains(string(out), "] loading") || v.servers() > 0 {
			t.Errorf("%d servers are left, after:\n%s", v.servers(), out)
		}
	}
}

// A server's first request takes two seconds longer. Only the one that is meant to be cold may show that.
func TestEveryReplicaIsWarm(t *testing.T) {
	for _, stages := range []string{"warm", "cold,warm"} {
		v := newDeployment(t, `matrix: serving: s: {replicas: 3, flags: "--cold-penalty": "2s"}
			trial: requests: 8
			stages: cold: {starts: 1, idle: "1ms"}`)
		if out, err := v.command("run", "e.cue", "--only", stages).CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s", err, out)
		}
		got := v.query(`select count(distinct replica), count(*) filter (end_ns - sent_ns >= 2e9) - count(*) filter (variant = 'start') from requests join trials using (cell, trial)`)
		if got != "3,0" {
			t.Errorf("%s: replicas that answered, and cold requests too many: %s", stages, got)
		}
	}
}

// spanning has four servers on the cards of two nodes.
const spanning = `name: "spanning"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: "sim", revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "onCards", replicas: 4, env: LICENCE_KEY: "hunter2-hunter2"}
	hardware: h: {accelerator: "A100", count: 4, price: perHour: 1, slurm: nodes: 2}
	workload: w: {synthetic: {input: 16, output: 64}, load: 8}
}
engines: onCards: {command: ["sh", "serve.sh", "sim", "--port", "{port}", "--startup", "0s"], env: ADDRESS: "127.0.0.1"}
engines: onCards: metrics: {queue: "sim_requests_waiting", batch: "sim_requests_running"}
`

func spanningLogin(t *testing.T, trial string) *login {
	c := startCluster(t)
	l := c.login(spanning + trial)
	l.write(filepath.Join(l.home, "serve.sh"), `echo $$ "$CUDA_VISIBLE_DEVICES" >>"server$SLURMD_NODENAME.pid"; echo "on $SLURMD_NODENAME with $LICENCE_KEY"; exec assay "$@"`)
	if out, err := exec.Command("cc", "-shared", "-fPIC", "-o", filepath.Join(l.home, "libnvidia-ml.so.1"), "testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c.env = append(c.env, "LD_LIBRARY_PATH="+l.home)
	return l
}

func TestSlurmSpansTheNodesOfItsAllocation(t *testing.T) {
	l := spanningLogin(t, `trial: {requests: 16, warmup: "0s"}, stages: cold: {starts: 1, idle: "1ms"}`)
	l.start("--only", "warm").exits(0, "4 servers ready in")
	// Of a node's three cards the last is idle, and the first is as good as the second.
	l.want("select fact, observed from facts where starts_with(fact, 'replica-') order by 1",
		`replica-1,"sim, on node n1, CUDA_VISIBLE_DEVICES=0"; replica-2,"sim, on node n1, CUDA_VISIBLE_DEVICES=2"; `+
			`replica-3,"sim, on node n2, CUDA_VISIBLE_DEVICES=0"; replica-4,"sim, on node n2, CUDA_VISIBLE_DEVICES=2"`)
	l.want("select fact, observed, status from facts where fact in ('cards', 'slurm_node') order by 1", "cards,4,verified; slurm_node,n[1-2],verified")
	l.want("select count(distinct replica) from requests where stage = 'warm'", "4")
	l.want("select metric, string_agg(distinct device, ' ' order by device) from telemetry where metric in ('gpu_energy_j', 'host_memory_total_bytes', 'process_cpu_s') group by 1 order by 1",
		"gpu_energy_j,n1:0 n1:2 n2:0 n2:2; host_memory_total_bytes,n1 n2; process_cpu_s,replica-1 replica-2 replica-3 replica-4")
	logs := ""
	for _, text := range l.files() {
		logs += text
	}
	if !strings.Contains(logs, "[replica-4] on n2 with ") || strings.Contains(logs, "hunter2") {
		t.Error("the logs lack a server's output, or hold its secret")
	}

	l.start("--only", "cold", "--resume").exits(0, "after start")
	l.want("select count(distinct machine), count(distinct stage) from trials", "1,3")
	if shown := l.slurm("scontrol", "show", "job", "2"); !strings.Contains(shown, "ReqNodeList=n[1-2]") {
		t.Errorf("the second job did not ask for the first one's nodes:\n%s", shown)
	}
	l.audit()
}

func TestSlurmStopsTheServersOfEveryNode(t *testing.T) {
	l := spanningLogin(t, `trial: {duration: "1h", warmup: "0s"}, matrix: serving: s: flags: "--speed": 0.1`)
	servers := func(node string) (found []*process.Process) {
		for _, p := range l.jobProcesses(node) {
			if line, _ := p.Cmdline(); strings.HasPrefix(line, "assay sim") {
				found = append(found, p)
			}
		}
		return found
	}
	measuring := func(args ...string) *started {
		run := l.start(append(args, "--only", "warm")...)
		l.await("the servers", func() bool { return strings.Contains(run.printed(), "ready in") || run.over() })
		if len(servers("n1")) != 2 || len(servers("n2")) != 2 {
			t.Fatalf("the nodes have %d and %d servers", len(servers("n1")), len(servers("n2")))
		}
		return run
	}
	none := func() bool { return len(l.jobProcesses("")) == 0 }

	run := measuring()
	_ = servers("n2")[0].Kill()
	run.exits(1, "exited with status 137 during a trial")
	l.await("the other servers to go with one", none)

	run = measuring("--resume")
	_ = run.Process.Kill()
	for _, p := range l.jobProcesses("") {
		if line, _ := p.Cmdline(); strings.Contains(line, "assay job") {
			_ = p.Kill()
		}
	}
	l.await("the servers to go with their job", none)
}

// BenchmarkReplicasReady holds the time until eight replicas are ready against that of one. Each takes five seconds to load.
func BenchmarkReplicasReady(b *testing.B) {
	dir := b.TempDir()
	text := fmt.Sprintf(strings.Replace(deployment, "serving: s:", "serving: [_]:", 1), "example/m") + `trial: requests: 1
		matrix: serving: {one: {}, eight: replicas: 8, [_]: flags: "--startup": "5s"}
		stages: cold: {starts: 3, idle: "1ms"}`
	if err := os.WriteFile(filepath.Join(dir, "e.cue"), []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
	assay := func(args ...string) string {
		cmd := exec.Command("assay", append(args, "--store", "store")...)
		cmd.Dir = dir
		out, err := cmd.Output()
		if err != nil {
			b.Fatal(args, err)
		}
		return string(out)
	}
	for b.Loop() {
		assay("run", "e.cue", "--only", "cold")
	}
	seconds := map[string]float64{}
	for line := range strings.Lines(assay("query", "--format", "csv", "select serving, median(ready_ns) / 1e9 from trials join cells using (cell) where variant = 'start' group by 1")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ",")
		seconds[name], _ = strconv.ParseFloat(value, 64)
	}
	ratio := seconds["eight"] / seconds["one"]
	b.ReportMetric(seconds["one"], "s/one")
	b.ReportMetric(seconds["eight"], "s/eight")
	if b.ReportMetric(ratio, "eight/one"); !(ratio <= 1.3) {
		b.Errorf("eight replicas take %.2f times as long as one, and the target is 1.3", ratio)
	}
}
