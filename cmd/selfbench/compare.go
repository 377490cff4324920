package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// chatting is a stream of 50 tokens a second that lasts two seconds.
var chatting = job{timing: timing{ttft: 50 * time.Millisecond, gap: 20 * time.Millisecond}, input: 128, output: 100}

// chosenTools leaves out, with its reason, a peer that does not install.
func (b *bench) chosenTools(ctx context.Context) ([]tool, error) {
	if b.tools != nil {
		return b.tools, nil
	}
	floor, err := floorTool()
	if err != nil {
		return nil, err
	}
	b.tools = slices.DeleteFunc([]tool{floor, b.assayTool()}, func(t tool) bool { return !slices.Contains(b.names, t.name) })
	for _, p := range peers {
		if !slices.Contains(b.names, p.name) {
			continue
		}
		if t, err := b.peerTool(ctx, p); err != nil {
			fmt.Printf("%s is skipped, as it did not install: %v\n", p.name, err)
		} else {
			b.tools = append(b.tools, t)
		}
	}
	return b.tools, nil
}

// eachTool prints a row for each tool. One that fails does not stop the others.
func (b *bench) eachTool(ctx context.Context, heads []any, figures func(tool) ([]any, error)) error {
	tools, err := b.chosenTools(ctx)
	if err != nil {
		return err
	}
	out := newTable(append([]any{"tool"}, heads...)...)
	var failures []error
	for _, t := range tools {
		if cells, err := figures(t); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t.name, err))
		} else if cells != nil {
			out.row(append([]any{strings.TrimSpace(t.name + " " + t.version)}, cells...)...)
		}
	}
	return errors.Join(append(failures, out.Flush())...)
}

func (b *bench) light(ctx context.Context) error {
	j := chatting
	j.url, j.streams, j.requests, j.output = b.url, 4, b.size(200), 5
	return b.eachTool(ctx, []any{"TTFT p50 ms", "p50 error ms", "p99 error ms"}, func(t tool) ([]any, error) {
		if t.ttfts == nil {
			return nil, nil
		}
		o, err := b.measure(ctx, t, j)
		return []any{rank(o.reported, 500), excess(o.reported, o.truth.ttfts, 500), excess(o.reported, o.truth.ttfts, 990)}, err
	})
}

// compare runs each tool for one request on each stream, and for several. All but the CPU figure come from the
// longer run, and each figure is the median of the tool's rounds. "Later" leaves out the requests that open the streams.
func (b *bench) compare(ctx context.Context, streams, waves int) error {
	short := chatting
	short.url, short.streams, short.output = b.url, b.size(streams), b.size(short.output)
	long := short
	short.requests, long.requests = short.streams, waves*short.streams

	heads := []any{"CPU us/chunk", "TTFT error ms: p50", "p99", "later p99", "most open", "peak MB"}
	return b.eachTool(ctx, heads, func(t tool) ([]any, error) {
		// A start from a cold disk cache costs a peer seconds of CPU, which would not cancel.
		warming := short
		warming.streams, warming.requests, warming.output = 2, 2, 2
		if _, err := b.measure(ctx, t, warming); err != nil {
			return nil, err
		}
		columns := make([][]float64, len(heads))
		for range t.rounds {
			first, err := b.measure(ctx, t, short)
			if err != nil {
				return nil, err
			}
			o, err := b.measure(ctx, t, long)
			if err != nil {
				return nil, err
			}
			memory, _ := peakMB(o.memory, time.Now())
			open := float64(o.truth.mostOpen)
			if b.url != "" {
				open = math.NaN()
			}
			for i, x := range []float64{
				microsPerChunk(first.cpu, o.cpu, short.requests*short.output, long.requests*long.output),
				excess(o.reported, o.truth.ttfts, 500), excess(o.reported, o.truth.ttfts, 990),
				excess(after(o.reported, long.streams), after(o.truth.ttfts, long.streams), 990), open, memory,
			} {
				columns[i] = append(columns[i], x)
			}
		}
		var cells []any
		for _, column := range columns {
			cells = append(cells, rank(column, 500))
		}
		return cells, nil
	})
}
