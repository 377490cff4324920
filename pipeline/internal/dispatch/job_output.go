package dispatch

import (
	"bytes"
	"context"
	"io/fs"
	"sync"
	"time"

	"assay/internal/batch/spool"
)

const outputInterval = time.Second

// output keeps what a job prints in its ticket, where the scheduler cannot. A store may have no way to add to a file, so it is written whole.
type output struct {
	ticket *spool.Ticket
	stop   context.CancelFunc
	done   chan struct{}

	mu   sync.Mutex
	text []byte
	sent int
}

func keepOutput(ticket *spool.Ticket) *output {
	// An earlier start of the job may have printed some.
	earlier, _ := fs.ReadFile(ticket.Files, ticket.Output())
	ctx, stop := context.WithCancel(context.Background())
	o := &output{ticket: ticket, stop: stop, done: make(chan struct{}), text: earlier, sent: len(earlier)}
	go func() {
		defer close(o.done)
		for more := true; more; o.send() {
			more = pause(ctx, outputInterval)
		}
	}()
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, p...)
	return len(p), nil
}

// send leaves a failure to the next try. It writes nothing into a spool that may have been removed.
func (o *output) send() {
	o.mu.Lock()
	text := o.text
	o.mu.Unlock()
	if len(text) > o.sent && o.ticket.Spec(&jobSpec{}) == nil && o.ticket.Files.Put(o.ticket.Output(), bytes.NewReader(text)) == nil {
		o.sent = len(text)
	}
}

func (o *output) close() {
	o.stop()
	<-o.done
}
