package main

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"
)

// wide has slow streams, so that all are open together and the server can keep up with them.
func (b *bench) wide(ctx context.Context) error {
	j := chatJob
	j.gap, j.output, j.streams = 200*time.Millisecond, b.size(50), b.size(10_000)
	j.requests = 2 * j.streams
	o, p, err := b.alone(ctx, j)
	if err != nil {
		return err
	}
	loaded, later := peakMB(o.memory, o.truth.ended)
	out := newTable("most open", "requests", "peak MB: under load", "after it", "verdict", "caveats")
	out.row(o.truth.mostOpen, j.requests, loaded, later, p.Verdict, p.Caveats)
	return out.Flush()
}

// rate's shorter trial fills about one Parquet row group, so the longer one writes ten under load.
func (b *bench) rate(ctx context.Context) error {
	j := chatJob
	j.rate, j.input, j.output = b.size(5000), 32, 2
	out := newTable("requests", "per s", "lag ms: mean", "p99", "p99.9", "max", "TTFT error: p99", "p99.9", "MB: load", "after")
	defer out.Flush()
	for _, times := range []int{1, 10} {
		j.requests = times * b.size(6) * j.rate
		o, p, err := b.alone(ctx, j)
		if err != nil {
			return err
		}
		lags, err := b.assay.sinceScheduled(ctx, o.dir, "sent_ns")
		if err != nil {
			return err
		}
		loaded, later := peakMB(o.memory, o.truth.ended)
		out.row(j.requests, p.Rate, p.LagMean, rank(lags, 990), rank(lags, 999), p.LagMax,
			excess(o.reported, o.truth.ttfts, 990), excess(o.reported, o.truth.ttfts, 999), loaded, later)
	}
	return nil
}

func (b *bench) prompts(ctx context.Context) error {
	out := newTable("loop", "prompt tokens", "lag ms: mean", "TTFT error ms: p50", "p99")
	defer out.Flush()
	for _, j := range loops(4, 50) {
		for _, tokens := range []int{128, 100_000} {
			j.input, j.output, j.requests = tokens, 2, b.size(200)
			o, p, err := b.alone(ctx, j)
			if err != nil {
				return err
			}
			out.row(j.loop(), tokens, p.LagMean, excess(o.reported, o.truth.ttfts, 500), excess(o.reported, o.truth.ttfts, 990))
		}
	}
	return nil
}

func loops(streams, rate int) []job {
	closed, open := chatJob, chatJob
	closed.streams, open.rate = streams, rate
	return []job{closed, open}
}

func (j job) loop() string {
	if j.rate > 0 {
		return "open"
	}
	return "closed"
}

// starved fails unless a late server is called slow, and a late client is not.
func (b *bench) starved(ctx context.Context) (wrong error) {
	out := newTable("loop", "starved", "TTFT limit", "true p95 ms", "reported", "verdict", "caveats")
	defer out.Flush()
	for _, j := range loops(32, 100) {
		for _, c := range []struct {
			starved bool
			limit   time.Duration
			want    string
		}{
			{false, 2 * j.ttft, "pass"},
			{false, j.ttft / 2, "slow"},
			{true, 2 * j.ttft, "client_limited"},
			{true, 20 * j.ttft, "pass"},
		} {
			j.output, j.requests, j.ttftLimit, j.beside = 10, b.size(300), c.limit, nil
			if c.starved {
				j.beside = starve
			}
			o, p, err := b.alone(ctx, j)
			if err != nil {
				return err
			}
			out.row(j.loop(), c.starved, c.limit, rank(o.truth.ttfts, 950), p.TTFT, p.Verdict, p.Caveats)
			if c.starved && p.Caveats == "-" {
				wrong = fmt.Errorf("in the %s loop with a limit of %s no caveat says that the client was starved", j.loop(), c.limit)
			}
			if p.Verdict != c.want {
				wrong = fmt.Errorf("in the %s loop with a limit of %s the verdict is %s, not %s", j.loop(), c.limit, p.Verdict, c.want)
			}
		}
	}
	return wrong
}

// starve lets a process run for a tenth of the time while it loads the server, as a container's CPU quota would.
func starve(ctx context.Context, p *os.Process, s *server) {
	for pause(ctx, 20*time.Millisecond) {
		// A signal fails only once the process has ended.
		if s.loaded() && p.Signal(syscall.SIGSTOP) == nil {
			pause(ctx, 180*time.Millisecond)
			_ = p.Signal(syscall.SIGCONT)
		}
	}
}
