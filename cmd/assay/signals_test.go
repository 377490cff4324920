package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

var kills = flag.Int("kills", 3, "how many times TestKillsLoseNothing kills a run")

// victim is a folder with an experiment whose servers can be told from all others by their model's name.
type victim struct {
	*testing.T
	dir, model string
}

func newVictim(t *testing.T, trial string) victim {
	v := victim{t, t.TempDir(), fmt.Sprintf("example/victim-%d", rand.Uint64())}
	text := fmt.Sprintf(`name: "victim"
slo: e2e: "1h"
matrix: {
	model: m: {repo: %q, revision: "v1"}
	precision: {bf16: {}, fp8: {}}
	serving: s: {engine: "sim", flags: {"--startup": "100ms", "--cold-penalty": "0s"}}
	hardware: h: price: perHour: 1
	workload: w: {synthetic: {input: 16, output: 8}, sweep: [2, 4, 8]}
}
trial: %s
stages: sweep: search: false`, v.model, trial)
	if err := os.WriteFile(filepath.Join(v.dir, "e.cue"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return v
}

func (v victim) command(args ...string) *exec.Cmd {
	cmd := exec.Command("assay", append(args, "--store", "store")...)
	cmd.Dir = v.dir
	return cmd
}

func (v victim) query(sql string) string {
	v.Helper()
	out, err := v.command("query", "--format", "csv", sql).CombinedOutput()
	if err != nil {
		v.Fatalf("%s: %s", sql, out)
	}
	_, rows, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return rows
}

func (v victim) servers() (n int) {
	processes, _ := process.Processes()
	for _, p := range processes {
		if line, _ := p.Cmdline(); strings.Contains(line, v.model) {
			n++
		}
	}
	return n
}

func (v victim) awaitNoServers() {
	v.Helper()
	for deadline := time.Now().Add(time.Minute); v.servers() > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			v.Fatal("a server was left running")
		}
	}
}

func TestCtrlCStopsTheServerAndSaysHowToGoOn(t *testing.T) {
	v := newVictim(t, `{duration: "1h", warmup: "0s"}`)
	cmd := v.command("run", "e.cue", "--only", "sweep")
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	printed, running := "", 0
	for lines := bufio.NewScanner(pipe); lines.Scan(); printed += lines.Text() + "\n" {
		if strings.Contains(lines.Text(), "ready in") {
			running = v.servers()
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 || running != 1 || v.servers() != 0 || !strings.Contains(printed, "assay run e.cue --only sweep --store store --resume=") {
		t.Errorf("exit %d, servers %d and then %d:\n%s", cmd.ProcessState.ExitCode(), running, v.servers(), printed)
	}
	if status := v.query("select status from runs"); status != "interrupted" {
		t.Errorf("the run is %s", status)
	}
}

// Each kill comes at a random moment of a run or of its resume. Runs follow one another until the kills are used up.
func TestKillsLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	killed, withServer, runs := 0, 0, 0
	for killed < *kills {
		v := newVictim(t, `{requests: 24, warmup: "0s"}`)
		var kept []string
		for finished := false; !finished; {
			args := []string{"run", "e.cue", "--only", "sweep"}
			if begun, _ := filepath.Glob(filepath.Join(v.dir, "store", "no-commit", "[^.]*")); begun != nil {
				args = append(args, "--resume")
			}
			var printed bytes.Buffer
			cmd := v.command(args...)
			cmd.Stderr = &printed
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			up := make(chan int, 1)
			timer := time.AfterFunc(time.Duration(random.Int64N(int64(1500*time.Millisecond))), func() {
				up <- v.servers()
				_ = cmd.Process.Signal(syscall.SIGKILL)
			})
			if killed == *kills {
				timer.Stop()
			}
			err := cmd.Wait()
			timer.Stop()
			if finished = cmd.ProcessState.Exited(); finished && err != nil {
				t.Fatalf("%v:\n%s", err, &printed)
			} else if !finished {
				killed, withServer = killed+1, withServer+<-up
			}
			v.awaitNoServers()
			for _, path := range kept {
				if _, err := os.Stat(path); err != nil {
					t.Fatalf("a complete trial was lost: %v", err)
				}
			}
			kept, _ = filepath.Glob(filepath.Join(v.dir, "store", "no-commit", "[^.]*", "data", "raw", "trials", "*.parquet"))
		}
		runs++
		got := v.query("select (select count(*) from trials), (select count(*) from requests), count(*), min(requests), max(requests) from points")
		if got != "6,144,6,24,24" {
			t.Fatalf("trials, requests, points and their sizes are %s", got)
		}
	}
	t.Logf("%d kills, %d with a server up, over %d runs: no server left, no trial lost or counted twice", killed, withServer, runs)
}
