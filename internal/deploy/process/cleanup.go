package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// janitorScript runs its arguments when it is told to, or when its standard input ends, which means that we died.
// The server then has the watchdog's two seconds left to create what must be removed, so they run again after those.
const janitorScript = `trap '' HUP INT QUIT TERM PIPE
read -r _ || { "$@"; command -p sleep 3; }
exec "$@"`

// A janitor undoes what a daemon did for the server. It has a session of its own, so nothing sent to us or to the server ends it.
type janitor struct {
	cmd      *exec.Cmd
	lifeline io.WriteCloser
}

func newJanitor(spec Spec, log *os.File) (*janitor, error) {
	if spec.Cleanup == nil {
		return nil, nil
	}
	cmd := exec.Command("/bin/sh", append([]string{"-c", janitorScript, "assay-janitor"}, spec.Cleanup...)...)
	cmd.Dir, cmd.Stderr = spec.Dir, log
	cmd.Env = append(cmd.Environ(), spec.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("janitor: %w", err)
	}
	return &janitor{cmd: cmd, lifeline: lifeline}, nil
}

// sweep runs the clean-up and waits for it. One that hangs is left to finish by itself.
func (j *janitor) sweep() {
	if j == nil {
		return
	}
	fmt.Fprintln(j.lifeline)
	done := make(chan struct{})
	go func() {
		_ = j.cmd.Wait() // what it had to say is in the server's log
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(killPatience):
	}
}
