package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// watchdogScript stops its own process group when its standard input ends, which
// the kernel guarantees when we die. All it ever reads is the server's pid.
const watchdogScript = `trap '' HUP INT QUIT TERM PIPE USR1 USR2 ALRM TSTP TTIN TTOU
echo
read -r server && read -r _
kill -s TERM -- ${server:+"-$server"} 0
sleep 2
kill -s KILL -- ${server:+"-$server"} 0`

// killTimeout bounds the wait after SIGKILL: releasing a large model takes
// seconds, but a process stuck in a driver may never go.
const killTimeout = 30 * time.Second

// A group is a process group led by a watchdog.
//
// The watchdog exists before the server and dies with the final SIGKILL, so the
// server is never unguarded. That covers the launch too: a forked child holds the
// lifeline open until it executes, and by then it has joined the group. The
// watchdog is reaped last, so the group's id cannot be reused while we signal it.
type group struct {
	watchdog *exec.Cmd
	lifeline io.WriteCloser
	ids      []int
}

func newGroup() (*group, error) {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript, "assay-watchdog")
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("watchdog: %w", err)
	}
	armed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		lifeline.Close()
		return nil, fmt.Errorf("watchdog: %w", err)
	}
	g := &group{watchdog: cmd, lifeline: lifeline, ids: []int{cmd.Process.Pid}}
	// Until its traps are set, a SIGTERM meant for the server would end it.
	if _, err := armed.Read(make([]byte, 1)); err != nil {
		g.kill()
		return nil, fmt.Errorf("watchdog: %w", err)
	}
	return g, nil
}

func (g *group) id() int { return g.ids[0] }

// follow extends the guard to a group that the server may start for itself, as
// wrappers such as timeout and setsid do. Its id would be the server's pid.
func (g *group) follow(server int) {
	g.ids = append(g.ids, server)
	fmt.Fprintln(g.lifeline, server)
}

// terminate asks the members to exit, and waits up to grace for them.
func (g *group) terminate(grace time.Duration) {
	g.signal(syscall.SIGTERM)
	g.signal(syscall.SIGCONT) // a stopped process acts on nothing until continued
	g.awaitEmpty(grace)
}

// kill ends the members and the watchdog, and reports whether all are gone.
func (g *group) kill() bool {
	g.signal(syscall.SIGKILL)
	gone := g.awaitEmpty(killTimeout)
	_ = g.watchdog.Wait() // it reports only our own SIGKILL
	return gone
}

// signal reaches the watchdog's group last, so that the watchdog can finish the
// job if we die in between.
func (g *group) signal(sig syscall.Signal) {
	for _, id := range slices.Backward(g.ids) {
		_ = syscall.Kill(-id, sig) // an empty group is what we want
	}
}

// awaitEmpty lists the members rather than probing with signal 0, which would
// count the watchdog, and zombies that a container's init never reaps.
func (g *group) awaitEmpty(limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		live, err := liveMembers(g.ids)
		if err == nil && !slices.ContainsFunc(live, func(pid int) bool { return pid != g.id() }) {
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
}
