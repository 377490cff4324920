package process

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

// Each script prints a line with its own pid and a grandchild's, once it is set up.
const (
	polite   = `sleep 300 & echo $$ $!; wait`
	stubborn = `trap '' TERM; ` + polite
	shard    = `setsid sh -c 'trap "" TERM; echo $PPID $$; exec sleep 300' & wait`
)

// A testLog may be read while it is written.
type testLog struct {
	mu    sync.Mutex
	buf   bytes.Buffer
	delay time.Duration
}

func (l *testLog) Write(b []byte) (int, error) {
	time.Sleep(l.delay)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(b)
}

func (l *testLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *testLog) pids(t *testing.T) (pids []int) {
	t.Helper()
	eventually(t, "a line of pids", func() bool { return strings.Contains(l.String(), "\n") })
	line, _, _ := strings.Cut(l.String(), "\n")
	for field := range strings.FieldsSeq(line) {
		pid, err := strconv.Atoi(field)
		if err != nil {
			t.Fatalf("logged %q", line)
		}
		pids = append(pids, pid)
	}
	return pids
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// running asks gopsutil, so that the package is not its own witness.
func running(pid int) bool {
	status, err := (&ps.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, ps.Zombie)
}

// forever is a grace period that would outlast the test, were it waited for.
const forever = time.Hour

func shell(t *testing.T, script string, grace time.Duration, log *testLog) *Process {
	t.Helper()
	p, err := start(Spec{Args: []string{"sh", "-c", script}, Log: log}, grace)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func needSetsid(t *testing.T, script string) {
	t.Helper()
	if _, err := exec.LookPath("setsid"); err != nil && strings.Contains(script, "setsid") {
		t.Skip("no setsid program")
	}
}

func TestStopEndsTheWholeGroup(t *testing.T) {
	for _, c := range []struct {
		name, script string
		grace        time.Duration
		exit         string
	}{
		{"polite", polite, forever, "was ended by signal 15 (SIGTERM)"},
		{"stubborn", stubborn, 50 * time.Millisecond, "was ended by signal 9 (SIGKILL)"},
		{"stubborn grandchild", `trap '' TERM; sleep 300 & trap - TERM; echo $$ $!; wait`, 50 * time.Millisecond, "was ended by signal"},
		{"suspended", `sleep 300 & (kill -STOP $$; echo $$ $!); wait`, forever, "was ended by signal 15"},
		{"stubborn grandchild in a group of its own", shard, 50 * time.Millisecond, "was ended by signal"},
		{"in a group of its own", `exec setsid sh -c '` + polite + `'`, forever, "was ended by signal 15"},
	} {
		t.Run(c.name, func(t *testing.T) {
			needSetsid(t, c.script)
			log := new(testLog)
			p := shell(t, c.script, c.grace, log)
			pids := log.pids(t)
			if p.Err() != nil || p.Pid() != pids[0] || !running(pids[1]) {
				t.Fatalf("before Stop: Err %v, Pid %d, logged %v", p.Err(), p.Pid(), pids)
			}
			var callers sync.WaitGroup
			for range 3 {
				callers.Go(func() {
					if p.Stop(); slices.ContainsFunc(append(pids, p.group.id()), running) {
						t.Error("a process outlived Stop")
					}
				})
			}
			callers.Wait()
			if !strings.HasPrefix(fmt.Sprint(p.Err()), c.exit) {
				t.Errorf("Err is %v, want %s", p.Err(), c.exit)
			}
		})
	}
}

func TestGrandchildGetsItsGraceAndIsLogged(t *testing.T) {
	log := new(testLog)
	p := shell(t, `(trap 'sleep 0.1; echo goodbye; exit' TERM; echo $$; while :; do sleep 0.05; done) & wait`, forever, log)
	log.pids(t)
	if p.Stop(); !strings.HasSuffix(log.String(), "goodbye\n") {
		t.Errorf("logged %q", log)
	}
}

func TestExitStopsWhatWasLeft(t *testing.T) {
	log := new(testLog)
	p := shell(t, `sleep 300 & echo $!; exit 3`, forever, log)
	if <-p.Done(); p.Err().Error() != "exited with status 3" {
		t.Errorf("Err is %v", p.Err())
	}
	left := log.pids(t)[0]
	eventually(t, "the grandchild to end", func() bool { return !running(left) })
}

func TestSlowLogLosesNothing(t *testing.T) {
	log := &testLog{delay: 30 * time.Millisecond}
	p := shell(t, `head -c 200000 /dev/zero`, forever, log)
	<-p.Done()
	if p.Stop(); len(log.String()) != 200000 {
		t.Errorf("logged %d bytes", len(log.String()))
	}
}

func TestEscapedDaemonDoesNotBlockStop(t *testing.T) {
	const script = `daemon=$(setsid sh -c 'echo $$; exec sleep 300 >&2' &); echo $daemon; exec sleep 300`
	needSetsid(t, script)
	log := new(testLog)
	p := shell(t, script, forever, log)
	daemon := log.pids(t)[0]
	if p.Stop(); syscall.Kill(daemon, syscall.SIGKILL) != nil {
		t.Error("Stop waited for the daemon to let go of the log")
	}
}

func TestSpecReachesTheServerVerbatim(t *testing.T) {
	dir := t.TempDir()
	script := "#!/bin/sh\nprintf '%s|' \"$1\" \"$OURS\" \"$ADDED\" * >&2"
	if err := os.WriteFile(filepath.Join(dir, "server"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OURS", "kept")
	t.Setenv("ADDED", "old")
	for _, program := range []string{"server", "./server"} {
		var log bytes.Buffer
		before := time.Now()
		p, err := Start(Spec{Args: []string{program, "$(a); b"}, Env: []string{"ADDED=new", "PATH=" + dir}, Dir: dir, Log: &log})
		if err != nil {
			t.Fatal(err)
		}
		<-p.Done()
		if p.Stop(); log.String() != "$(a); b|kept|new|server|" || p.Started().Before(before) {
			t.Errorf("%s logged %q, started %v", program, &log, p.Started())
		}
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	for want, spec := range map[string]Spec{
		"its command is empty":                      {},
		"no-such-server: executable file not found": {Args: []string{"no-such-server"}},
		"no such file or directory":                 {Args: []string{"./no-such-server"}},
		"no-such-folder":                            {Args: []string{"sh"}, Dir: "no-such-folder"},
	} {
		if _, err := Start(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err == nil {
		t.Errorf("a child is left (wait gave %d)", pid)
	}
}
