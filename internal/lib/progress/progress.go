// Package progress tells a person how a run is going: a live line on a terminal, plain lines in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"assay/internal/lib/words"
)

// The running p95 is for the eye only, so it looks at no more than this many of the latest requests.
const recentRequests = 2000

// Reporter is safe for concurrent use.
type Reporter struct {
	out   io.Writer
	width func() int // nil unless the line is redrawn
	stop  chan struct{}

	mu       sync.Mutex
	doing    string
	standing string
	recent   []time.Duration
	requests int
	failures int
	left     time.Duration
	leftAt   time.Time
}

// New reports to out. The caller closes it.
func New(out io.Writer) *Reporter {
	r := &Reporter{out: out, stop: make(chan struct{})}
	f, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return r
	}
	r.width = func() int {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}
	go r.tick()
	return r
}

func (r *Reporter) tick() {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-r.stop:
			return
		case <-ticker.C:
			r.mu.Lock()
			r.draw()
			r.mu.Unlock()
		}
	}
}

// Close takes the live line away.
func (r *Reporter) Close() {
	r.Doing("")
	close(r.stop)
}

// Doing names the step that has begun, and starts its counts afresh.
func (r *Reporter) Doing(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.doing, r.recent, r.requests, r.failures = step, r.recent[:0], 0, 0
	r.draw()
}

// Standing sets what the live line says of the whole run, ahead of the step.
func (r *Reporter) Standing(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.standing = text
}

// Request counts a measured request of the current step.
func (r *Reporter) Request(e2e time.Duration, valid bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !valid:
		r.failures++
	case len(r.recent) < recentRequests:
		r.recent = append(r.recent, e2e)
	default:
		r.recent[r.requests%recentRequests] = e2e
	}
	r.requests++
}

// Left sets how long the rest of the run should take.
func (r *Reporter) Left(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left, r.leftAt = d, time.Now()
}

// Printf adds a line that stays.
func (r *Reporter) Printf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.width != nil {
		fmt.Fprint(r.out, "\r\x1b[K")
	}
	fmt.Fprintln(r.out, words.Printable(fmt.Sprintf(format, args...), '\n'))
	r.draw()
}

func (r *Reporter) draw() {
	if r.width != nil {
		// A line that wraps could not be redrawn.
		fmt.Fprint(r.out, "\r\x1b[K", runewidth.Truncate(r.line(time.Now()), r.width()-1, "…"))
	}
}

func (r *Reporter) line(now time.Time) string {
	if r.doing == "" {
		return ""
	}
	line := r.doing
	if r.standing != "" {
		line = "[" + r.standing + "]  " + line
	}
	if n := len(r.recent); n > 0 {
		p95 := slices.Sorted(slices.Values(r.recent))[(n*95+99)/100-1]
		line += "  e2e p95 " + words.Millis(p95.Seconds()*1000)
	}
	if r.requests > 0 {
		line += fmt.Sprintf("  %d of %d failed", r.failures, r.requests)
	}
	if left := r.left - now.Sub(r.leftAt); left > 0 {
		line += "  about " + words.Span(left) + " left"
	}
	return line
}
