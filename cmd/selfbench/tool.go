package main

import (
	"context"
	"fmt"
	"os"
	"time"
)

// job is one run of one tool.
type job struct {
	timing
	url               string // ours is started if there is none
	streams, requests int
	input, output     int // tokens

	// Only assay is given these.
	rate      int // requests a second, in an open loop in place of streams
	ttftLimit time.Duration
	beside    func(context.Context, *os.Process, *server)
}

// tool is a load generator.
type tool struct {
	name, version string
	oneRound      bool // it is too slow to measure its CPU again
	// command may write what the tool needs into dir, where it will run.
	command func(j job, dir string) ([]string, error)
	// ttfts reads the tool's own TTFT of each valid request, in ms and in the order of sending. The floor has none.
	ttfts func(ctx context.Context, dir string) ([]float64, error)
}

// outcome is a job seen from three sides: the kernel's, the tool's and the server's.
type outcome struct {
	usage
	dir      string
	reported []float64
	truth    truth
}

// measure refuses a run in which any request was lost, since its figures would be of less work.
func (b *bench) measure(ctx context.Context, t tool, j job) (o outcome, err error) {
	if o.dir, err = os.MkdirTemp(b.scratch, t.name); err != nil {
		return o, err
	}
	var s *server
	if j.url == "" {
		if s, err = startServer(j.timing); err != nil {
			return o, err
		}
		defer s.listener.Close()
		j.url = s.url()
	}
	args, err := t.command(j, o.dir)
	if err != nil {
		return o, err
	}
	var beside func(context.Context, *os.Process)
	if j.beside != nil {
		beside = func(ctx context.Context, p *os.Process) { j.beside(ctx, p, s) }
	}
	if o.usage, err = watch(ctx, b.limit, o.dir, args, beside); err != nil {
		return o, err
	}
	if s != nil {
		if o.truth = s.stop(); len(o.truth.ttfts) != j.requests {
			return o, fmt.Errorf("the server answered %d requests, not %d", len(o.truth.ttfts), j.requests)
		}
	}
	if t.ttfts != nil {
		if o.reported, err = t.ttfts(ctx, o.dir); err == nil && len(o.reported) != j.requests {
			err = fmt.Errorf("%d of %d requests were valid", len(o.reported), j.requests)
		}
	}
	return o, err
}
