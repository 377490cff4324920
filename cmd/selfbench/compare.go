package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
)

// chatJob is a stream of 50 tokens a second that lasts two seconds.
var chatJob = job{timing: timing{ttft: 50 * time.Millisecond, gap: 20 * time.Millisecond}, input: 128, output: 100}

// chosenTools leaves out, with its reason, a peer that does not install.
func (b *bench) chosenTools(ctx context.Context) ([]tool, error) {
	if b.tools != nil {
		return b.tools, nil
	}
	floor, err := floorTool()
	if err != nil {
		return nil, err
	}
	b.tools = slices.DeleteFunc([]tool{floor, b.assay.tool("assay")}, func(t tool) bool { return !slices.Contains(b.names, t.name) })
	if b.baseline != "" {
		b.tools = append(b.tools, b.baseline.tool("baseline"))
	}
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
	j := chatJob
	j.url, j.streams, j.requests, j.output = b.url, 4, b.size(200), 5
	return b.eachTool(ctx, []any{"TTFT p50 ms", "p50 error ms", "p99 error ms"}, func(t tool) ([]any, error) {
		if t.ttfts == nil {
			return nil, nil
		}
		o, err := b.measure(ctx, t, j)
		return []any{rank(o.reported, 500), excess(o.reported, o.truth.ttfts, 500), excess(o.reported, o.truth.ttfts, 990)}, err
	})
}

// round is what one turn shows of a tool. All but the CPU figure come from the longer of its two runs.
type round struct {
	cpuPerChunk        float64 // us
	errorP50, errorP99 float64 // of TTFT, in ms
	laterErrorP99      float64 // without the requests that open the streams
	mostOpen, peakMB   float64
}

// compare runs each tool for one request on each stream, and for several. Each figure is the median of the tool's rounds.
func (b *bench) compare(ctx context.Context, streams, waves int) error {
	tools, err := b.chosenTools(ctx)
	if err != nil {
		return err
	}
	short := chatJob
	short.url, short.streams, short.output = b.url, b.size(streams), b.size(short.output)
	long, warming := short, short
	short.requests, long.requests = short.streams, waves*short.streams
	warming.streams, warming.requests, warming.output = 2, 2, 2

	rounds, failed := map[string][]round{}, map[string]error{}
	for _, t := range tools {
		// A start from a cold disk cache costs a peer seconds of CPU, which would not cancel.
		_, failed[t.name] = b.measure(ctx, t, warming)
	}
	for _, t := range turns(tools, b.rounds) {
		if failed[t.name] == nil {
			r, err := b.measureRound(ctx, t, short, long)
			rounds[t.name], failed[t.name] = append(rounds[t.name], r), err
		}
	}
	heads := []any{"CPU us/chunk", "TTFT error ms: p50", "p99", "later p99", "most open", "peak MB"}
	err = b.eachTool(ctx, heads, func(t tool) ([]any, error) { return medians(rounds[t.name]), failed[t.name] })
	if b.baseline != "" && failed["assay"] == nil && failed["baseline"] == nil {
		fmt.Println(cpuRatio(rounds["assay"], rounds["baseline"]))
	}
	return err
}

// turns gives every tool one round before any has its next, and reverses the order each time,
// so that a machine which speeds up or slows down favours none.
func turns(tools []tool, rounds int) []tool {
	order := slices.Clone(tools)
	again := slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return t.oneRound })
	for range rounds - 1 {
		slices.Reverse(again)
		order = append(order, again...)
	}
	return order
}

func (b *bench) measureRound(ctx context.Context, t tool, short, long job) (round, error) {
	first, err := b.measure(ctx, t, short)
	if err != nil {
		return round{}, err
	}
	o, err := b.measure(ctx, t, long)
	if err != nil {
		return round{}, err
	}
	r := round{
		cpuPerChunk:   microsPerChunk(first.cpu, o.cpu, short.requests*short.output, long.requests*long.output),
		errorP50:      excess(o.reported, o.truth.ttfts, 500),
		errorP99:      excess(o.reported, o.truth.ttfts, 990),
		laterErrorP99: excess(after(o.reported, long.streams), after(o.truth.ttfts, long.streams), 990),
		mostOpen:      float64(o.truth.mostOpen),
	}
	r.peakMB, _ = peakMB(o.memory, time.Now())
	if b.url != "" {
		r.mostOpen = math.NaN()
	}
	return r, nil
}

func medians(rounds []round) (cells []any) {
	var columns [6][]float64
	for _, r := range rounds {
		for i, x := range [len(columns)]float64{r.cpuPerChunk, r.errorP50, r.errorP99, r.laterErrorP99, r.mostOpen, r.peakMB} {
			columns[i] = append(columns[i], x)
		}
	}
	for _, column := range columns {
		cells = append(cells, rank(column, 500))
	}
	return cells
}

// cpuRatio divides within each round, where the two builds met the machine in about the same state.
func cpuRatio(ours, baseline []round) string {
	var ratios []float64
	for i := range ours {
		if ours[i].cpuPerChunk <= 0 || baseline[i].cpuPerChunk <= 0 {
			return "CPU for a chunk, assay / baseline: lost in the noise of start-up; use more streams, or an idle machine"
		}
		ratios = append(ratios, ours[i].cpuPerChunk/baseline[i].cpuPerChunk)
	}
	return fmt.Sprintf("CPU for a chunk, assay / baseline: %.2f (median of %s, from %.2f to %.2f)",
		rank(ratios, 500), words.Plural(len(ratios), "round"), slices.Min(ratios), slices.Max(ratios))
}
