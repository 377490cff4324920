package secret

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

const (
	tailLines    = 12
	maxLineBytes = 1 << 20
	maxLogBytes  = 64 << 20
)

// Log redacts a server's output line by line on its way to a file, and remembers the end of it.
type Log struct {
	set *Set
	to  io.Writer

	mu      sync.Mutex
	partial []byte
	tail    []string
	written int
}

// Log writes to w.
func (s *Set) Log(w io.Writer) *Log { return &Log{set: s, to: w} }

// Write never fails: a server must not be blocked or killed over its log.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for rest := p; len(rest) > 0; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			l.partial = append(l.partial, rest[:min(len(rest), maxLineBytes-len(l.partial))]...)
			break
		}
		l.partial = append(l.partial, rest[:min(end, maxLineBytes-len(l.partial))]...)
		l.endLine()
		rest = rest[end+1:]
	}
	return len(p), nil
}

func (l *Log) endLine() {
	if len(l.partial) == 0 {
		return
	}
	line := "[a line of over 1 MiB was left out]"
	// Cutting a line could cut a secret, whose first part would then go unrecognised.
	if len(l.partial) < maxLineBytes {
		line = l.set.Redact(string(l.partial))
	}
	l.partial = l.partial[:0]
	l.tail = append(l.tail[max(0, len(l.tail)-tailLines+1):], line[:min(len(line), 400)])
	if l.written < maxLogBytes {
		if l.written += len(line) + 1; l.written >= maxLogBytes {
			line += "\n[the rest was left out: the log reached 64 MiB]"
		}
		_, _ = io.WriteString(l.to, line+"\n")
	}
}

// Flush ends an unfinished line, once the server has stopped, and returns the last lines.
func (l *Log) Flush() (tail string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endLine()
	return strings.Join(l.tail, "\n")
}
