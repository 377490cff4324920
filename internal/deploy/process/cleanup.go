package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// cleanupScript runs its arguments when it is told to, or when its standard input ends, which means that we died.
// The server then has the watchdog's two seconds left to create what must be removed, so they run again after those.
const cleanupScript = `trap '' HUP INT QUIT TERM PIPE
read -r _ || { "$@"; command -p sleep 3; }
exec "$@"`

// A cleaner undoes what a daemon did for the server. It has a session of its own, so nothing sent to us or to the server ends it.
type cleaner struct {
	cmd      *exec.Cmd
	lifeline io.WriteCloser
}

func newCleaner(spec Spec, log *os.File) (*cleaner, error) {
	if spec.Cleanup == nil {
		return nil, nil
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", cleanupScript, "assay-cleanup"}, spec.Cleanup...)...)
	cmd.Dir, cmd.Stderr = spec.Dir, log
	cmd.Env = append(cmd.Environ(), spec.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("clean-up command: %w", err)
	}
	return &cleaner{cmd: cmd, lifeline: lifeline}, nil
}

// run waits for the clean-up. One that hangs is left to finish by itself.
func (c *cleaner) run() {
	if c == nil {
		return
	}
	fmt.Fprintln(c.lifeline)
	done := make(chan struct{})
	go func() {
		_ = c.cmd.Wait() // what it had to say is in the server's log
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(killTimeout):
	}
}
