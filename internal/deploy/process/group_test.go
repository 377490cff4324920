package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const scriptVariable = "PROCESS_TEST_SCRIPT"

// TestMain doubles as a parent to be killed: it launches a script, and stops it
// when its own standard input ends.
func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, os.Getpid())
	wrap := Wrap{Args: strings.Fields(os.Getenv(wrapVariable))}
	p, err := start(wrap.Around(Spec{Args: []string{"sh", "-c", script}, Log: os.Stdout}), forever)
	if err != nil {
		panic(err)
	}
	fmt.Fprintln(os.Stderr, "launched")
	_, _ = io.Copy(io.Discard, os.Stdin)
	p.Stop()
}

type parent struct {
	cmd        *exec.Cmd
	stdin      io.Closer
	log, steps testLog
	witness    *os.File // ends when the parent and all its descendants have
}

func startParent(t *testing.T, script string) *parent {
	t.Helper()
	witness, inherited, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer inherited.Close()
	t.Cleanup(func() { witness.Close() })
	p := &parent{cmd: exec.Command(os.Args[0]), witness: witness}
	p.cmd.Env = append(os.Environ(), scriptVariable+"="+script)
	p.cmd.Stdout, p.cmd.Stderr = &p.log, &p.steps
	p.cmd.ExtraFiles = []*os.File{inherited}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *parent) kill(t *testing.T, target int) {
	t.Helper()
	if err := syscall.Kill(target, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	_ = p.cmd.Wait()
}

func (p *parent) awaitDescendants(t *testing.T) {
	t.Helper()
	_ = p.witness.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(p.witness); err != nil {
		t.Errorf("a descendant outlived its killed parent: %v", err)
	}
}

func TestParentKilled(t *testing.T) {
	var parents []*parent
	var pids []int
	launch := func(script string) *parent {
		p := startParent(t, script)
		parents, pids = append(parents, p), append(pids, p.log.pids(t)...)
		eventually(t, "Start to return", func() bool { return len(p.steps.String()) > len("launched\n") })
		return p
	}

	alone := launch(stubborn)
	alone.kill(t, alone.cmd.Process.Pid)

	withGroup := launch(stubborn)
	withGroup.kill(t, -withGroup.cmd.Process.Pid)

	stopping := launch(`trap '' TERM; sleep 300 & trap "trap '' TERM PIPE; echo asked" TERM; echo $$ $!; wait; wait`)
	before := stopping.log.String()
	stopping.stdin.Close()
	eventually(t, "Stop to begin", func() bool { return stopping.log.String() != before })
	stopping.kill(t, stopping.cmd.Process.Pid)

	if _, err := exec.LookPath("setsid"); err == nil {
		regrouped := launch(`trap '' TERM; exec setsid sh -c '` + polite + `'`)
		regrouped.kill(t, regrouped.cmd.Process.Pid)
	}

	for _, p := range parents {
		p.awaitDescendants(t)
	}
	eventually(t, "the servers to end", func() bool { return !slices.ContainsFunc(pids, running) })
}

func TestParentKilledDuringLaunch(t *testing.T) {
	var parents []*parent
	for i := range 40 {
		p := startParent(t, stubborn)
		for p.steps.String() == "" {
			time.Sleep(20 * time.Microsecond)
		}
		time.Sleep(time.Duration(i) * 100 * time.Microsecond)
		p.kill(t, -p.cmd.Process.Pid)
		parents = append(parents, p)
	}
	for _, p := range parents {
		p.awaitDescendants(t)
	}
}

// The test stands in for the ticker, so that it knows when the shard has been seen.
func TestShardIsEndedAfterItsLauncherAndWeHaveDied(t *testing.T) {
	needSetsid(t, shard)
	g, err := newGroup()
	if err != nil {
		t.Fatal(err)
	}
	defer g.kill()
	log := new(testLog)
	launcher := exec.Command("sh", "-c", shard)
	launcher.Stdout, launcher.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true, Pgid: g.id()}
	if err := launcher.Start(); err != nil {
		t.Fatal(err)
	}
	g.follow(launcher.Process.Pid)
	pids := log.pids(t)
	g.followDescendants()
	_ = launcher.Process.Kill()
	_, _ = launcher.Process.Wait()
	g.followDescendants()
	g.lifeline.Close()
	eventually(t, "the watchdog to end the shard", func() bool { return !running(pids[1]) })
}
