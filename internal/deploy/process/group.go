package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// watchdogScript stops its own process group when its standard input ends, which the
// kernel guarantees when we die. Each line that it reads lists the other groups to stop.
const watchdogScript = `trap '' HUP INT QUIT TERM PIPE USR1 USR2 ALRM TSTP TTIN TTOU
echo
others=
while read -r line; do others=$line; done
kill -s TERM -- $others 0
sleep 2
kill -s KILL -- $others 0`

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
	ids      []int // its own, the server's pid, and the groups that descendants have started
	tree     *Tree // the server's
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

func (g *group) id() int { return g.watchdog.Process.Pid }

// follow extends the guard to a group that the server may start for itself, as
// wrappers such as timeout and setsid do. Its id would be the server's pid.
func (g *group) follow(server int) {
	g.ids, g.tree = append(g.ids, server), NewTree(server)
	g.tellWatchdog()
}

// followDescendants extends the guard to the groups that descendants lead, as TGI's shards do.
// It forgets one that has emptied, whose id could be given to a stranger.
func (g *group) followDescendants() {
	ids := slices.Clone(g.ids[:2])
	for _, id := range g.ids[2:] {
		if syscall.Kill(-id, 0) == nil {
			ids = append(ids, id)
		}
	}
	for _, pid := range g.tree.PIDs() {
		if id, err := syscall.Getpgid(int(pid)); err == nil && id == int(pid) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if !slices.Equal(ids, g.ids) {
		g.ids = ids
		g.tellWatchdog()
	}
}

func (g *group) tellWatchdog() {
	var others []string
	for _, id := range g.ids[1:] {
		others = append(others, strconv.Itoa(-id))
	}
	fmt.Fprintln(g.lifeline, strings.Join(others, " "))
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
