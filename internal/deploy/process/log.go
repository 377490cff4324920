package process

import (
	"io"
	"os"
	"syscall"
	"time"
)

// maxPipeBytes is the most that an unprivileged process can make a pipe hold.
const maxPipeBytes = 1 << 20

// A logPipe copies a server's output to a writer.
type logPipe struct {
	in, out *os.File
	copied  chan struct{}
}

func newLogPipe(w io.Writer) (*logPipe, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if w == nil {
		w = io.Discard
	}
	l := &logPipe{in: in, out: out, copied: make(chan struct{})}
	go l.copy(w)
	return l, nil
}

// copy ignores w's errors: a full disk must not block the server on its output,
// which would then be measured as slowness.
func (l *logPipe) copy(w io.Writer) {
	defer close(l.copied)
	buf := make([]byte, 32<<10)
	for {
		n, err := l.out.Read(buf)
		if err != nil {
			break
		}
		_, _ = w.Write(buf[:n])
	}
	// The deadline that ended the loop also hides what is still in the pipe. The
	// descriptor is non-blocking, so this takes that much and waits for no more.
	conn, err := l.out.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) {
		for left := maxPipeBytes; left > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			left -= n
		}
	})
}

// close flushes what has been written so far. It does not wait for the end of
// the pipe, which a daemon that left the group could hold open for ever.
func (l *logPipe) close() {
	l.in.Close()
	_ = l.out.SetReadDeadline(time.Now())
	<-l.copied
	l.out.Close()
}
