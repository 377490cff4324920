package workload

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"assay/internal/traffic/load"
)

type byTime struct{ *Workload }

func (w byTime) Len() int           { return len(w.Rows) }
func (w byTime) Less(i, j int) bool { return w.Rows[i].At < w.Rows[j].At }

func (w byTime) Swap(i, j int) {
	w.Rows[i], w.Rows[j] = w.Rows[j], w.Rows[i]
	if w.Blocks != nil {
		w.Blocks[i], w.Blocks[j] = w.Blocks[j], w.Blocks[i]
	}
	if w.Sessions != nil {
		w.Sessions[i], w.Sessions[j] = w.Sessions[j], w.Sessions[i]
	}
}

// sortByTime needs no memory, and keeps rows of one instant in the file's order.
func (w *Workload) sortByTime() { sort.Stable(byTime{w}) }

// slice keeps the rows in [from, to), and counts their times from the first of them.
func (w *Workload) slice(from, to time.Duration) error {
	if from == 0 && to == 0 {
		return nil
	}
	if !w.Timed && w.Sessions != nil {
		return errors.New("has sessions with no start times to slice by; remove slice")
	}
	if !w.Timed {
		return errors.New("has no times to slice by; name their column with columns.time")
	}
	at := func(t time.Duration) int {
		i, _ := slices.BinarySearchFunc(w.Rows, t, func(r Row, t time.Duration) int { return cmp.Compare(r.At, t) })
		return i
	}
	first, end := at(from), len(w.Rows)
	if to != 0 {
		end = at(to)
	}
	if first >= end {
		return fmt.Errorf("has no row in that slice; it lasts %s", w.Duration())
	}
	w.Rows = w.Rows[first:end]
	if w.Blocks != nil {
		w.Blocks = w.Blocks[first:end]
	}
	if w.Sessions != nil {
		w.Sessions = w.Sessions[first:end]
	}
	origin := w.Rows[0].At
	for i := range w.Rows {
		w.Rows[i].At -= origin
	}
	return nil
}

// Duration is the time from the first row to the last.
func (w *Workload) Duration() time.Duration { return w.Rows[len(w.Rows)-1].At }

// walk goes through n rows in order, lap after lap. The measured requests go on from start, and the
// warm-up goes back from it, so that it leaves in a cache what the rows before would have left.
// The cool-down has laps of its own. No row comes twice in one lap.
type walk struct{ n, start int }

// newWalk starts a trace's repeat 0 at its first row, and any other at a seeded one.
func newWalk(n int, seed uint64, repeat int) walk {
	if repeat == 0 {
		return walk{n: n}
	}
	return walk{n, int(seed % uint64(n))}
}

func (w *Workload) walk(seed Seed) walk {
	if seed.Live != nil {
		return walk{len(w.Rows), seed.Live.FirstRow}
	}
	return newWalk(len(w.Rows), seed.For("order"), seed.Repeat)
}

func (w walk) at(phase load.Phase, k int) (lap, row int) {
	const cooldownLap = 1 << 40
	switch position := w.start + k; phase {
	case load.Measured:
		return position / w.n, position % w.n
	case load.Cooldown:
		return cooldownLap + position/w.n, position % w.n
	}
	back := w.n - w.start + k
	return -(back / w.n), w.n - 1 - back%w.n
}

// Gaps gives the time after each row that a Source with InOrder set gives under the same seed.
// The last row is followed by the mean gap.
func (w *Workload) Gaps(seed Seed) load.Gaps {
	walk := w.walk(seed)
	return func(phase load.Phase, k int) float64 {
		if _, i := walk.at(phase, k); i+1 < len(w.Rows) {
			return float64(w.Rows[i+1].At - w.Rows[i].At)
		}
		return float64(w.Duration()) / float64(max(1, len(w.Rows)-1))
	}
}
