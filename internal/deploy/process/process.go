// Package process launches a server and sees to it that the server and its
// descendants stop, however this program ends. It runs on Linux and macOS.
//
// Out of its reach is a descendant that leaves both its group and its parent within a second.
// What a daemon does on the server's behalf, such as a container, is undone by Spec.Cleanup.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stopGrace is how long a server has between SIGTERM and SIGKILL.
const stopGrace = 5 * time.Second

// followInterval is how often the server's descendants are listed. Listing them only at the
// end would miss those whose parent has crashed, and all of them if we are killed.
const followInterval = time.Second

// ErrCleanExit is Err's answer for a program that ended with status 0, which for a server is still a failure.
var ErrCleanExit = errors.New("exited with status 0")

// Spec says what to launch. No shell interprets any of it.
type Spec struct {
	Args []string  // the program and its arguments
	Env  []string  // NAME=value, added to our environment; a PATH here also finds the program
	Dir  string    // the working directory; ours if empty
	Log  io.Writer // takes standard output and error, from one goroutine; may be nil
	// Stdin and Stdout, if both are set, are the program's. Log then takes only standard error.
	Stdin, Stdout *os.File
	// Cleanup is a command that runs once the server is gone, even if we were killed. It may run twice.
	Cleanup []string
}

// A Process is a launched server. When the server exits, whatever it left
// running is stopped too.
type Process struct {
	pid      int
	started  time.Time
	group    *group
	cleaner  *cleaner
	log      *logPipe
	grace    time.Duration
	stop     sync.Once
	stopping chan struct{} // unbuffered, so that a send ends the following
	done     chan struct{}
	err      error // set before done is closed
	status   int   // likewise
}

// Start launches a server in a new process group. The caller must call Stop.
func Start(spec Spec) (*Process, error) { return start(spec, stopGrace) }

func start(spec Spec, grace time.Duration) (*Process, error) {
	if len(spec.Args) == 0 {
		return nil, errors.New("cannot start the server: its command is empty")
	}
	p := &Process{grace: grace, stopping: make(chan struct{}), done: make(chan struct{})}
	if err := p.launch(spec); err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", spec.Args[0], err)
	}
	return p, nil
}

func (p *Process) launch(spec Spec) error {
	// The error from exec would blame a missing directory on the program.
	if _, err := os.Stat(cmp.Or(spec.Dir, ".")); err != nil {
		return fmt.Errorf("working directory: %w", err)
	}
	program, err := findProgram(spec)
	if err != nil {
		return err
	}
	if p.group, err = newGroup(); err != nil {
		return err
	}
	if p.log, err = newLogPipe(spec.Log); err != nil {
		p.group.kill()
		return err
	}
	if p.cleaner, err = newCleaner(spec, p.log.in); err != nil {
		p.group.kill()
		p.log.close()
		return err
	}
	cmd := &exec.Cmd{
		Path: program, Args: spec.Args, Dir: spec.Dir,
		Stdout: p.log.in, Stderr: p.log.in,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: p.group.id()},
	}
	if spec.Stdin != nil {
		cmd.Stdin, cmd.Stdout = spec.Stdin, spec.Stdout
	}
	cmd.Env = append(cmd.Environ(), spec.Env...)
	p.started = time.Now()
	if err := cmd.Start(); err != nil {
		p.group.kill()
		p.cleaner.run()
		p.log.close()
		return err
	}
	p.pid = cmd.Process.Pid
	p.group.follow(p.pid)
	go p.followDescendants()
	go func() {
		p.err = describeExit(cmd.Wait())
		p.status = exitStatus(cmd.ProcessState)
		close(p.done)
		// Stopping now, not when the caller gets to it, leaves no time for the
		// server's pid to be given to a stranger whom we would then signal.
		p.Stop()
	}()
	return nil
}

func (p *Process) followDescendants() {
	for {
		select {
		case <-time.After(followInterval):
			p.group.followDescendants()
		case <-p.stopping:
			return
		}
	}
}

func describeExit(err error) error {
	if err == nil {
		return ErrCleanExit
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return fmt.Errorf("was lost: %w", err)
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Errorf("was ended by signal %d (%s)", int(status.Signal()), unix.SignalName(status.Signal()))
	}
	return fmt.Errorf("exited with status %d", exit.ExitCode())
}

func exitStatus(state *os.ProcessState) int {
	if state == nil {
		return 1
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Status is the exit status as a shell gives it, and 0 while the server runs.
func (p *Process) Status() int {
	if p.Err() == nil {
		return 0
	}
	return p.status
}

// Started is the instant just before the server was executed.
func (p *Process) Started() time.Time { return p.started }

// Pid is the server's process id.
func (p *Process) Pid() int { return p.pid }

// Done is closed when the server has exited. Its log is complete only after Stop.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil while the server runs. Afterwards it is never nil, even for status
// 0, and completes the sentence "the server ...".
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Stop sends the server and its descendants SIGTERM and, if they outlast the grace period, SIGKILL.
// It returns once they are gone and the log is written. It may be called
// any number of times, from any goroutine.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.stopping <- struct{}{}
		p.group.followDescendants()
		p.group.terminate(p.grace)
		if p.group.kill() {
			select {
			case <-p.done:
			case <-time.After(killTimeout): // it joined some other group
			}
		}
		p.cleaner.run()
		p.log.close()
	})
}

// findProgram resolves the program on the PATH that the server itself will have.
func findProgram(spec Spec) (string, error) {
	name := spec.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range slices.Backward(spec.Env) {
		path, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(path) {
			if !filepath.IsAbs(dir) {
				dir, _ = filepath.Abs(filepath.Join(spec.Dir, dir))
			}
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && dir != "" {
				return program, nil
			}
		}
		return "", exec.ErrNotFound
	}
	program, err := exec.LookPath(name)
	return program, errors.Unwrap(err) // the caller names the program
}
