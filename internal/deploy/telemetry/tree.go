package telemetry

import (
	"context"

	ps "github.com/shirou/gopsutil/v4/process"

	"assay/internal/deploy/process"
)

// Tree is a process and its descendants, as something to poll.
type Tree struct{ *process.Tree }

// NewTree follows the process root.
func NewTree(root int) *Tree { return &Tree{process.NewTree(root)} }

// Source polls the tree's CPU time and resident memory.
func (t *Tree) Source() Source {
	// A member's time stays in the total after it has gone, so that the counter never falls.
	spent, total := map[int32]float64{}, 0.0
	return Source{Name: "the server's processes", Read: func(ctx context.Context) ([]Reading, error) {
		var resident uint64
		for _, pid := range t.PIDs() {
			p := &ps.Process{Pid: pid}
			if times, err := p.TimesWithContext(ctx); err == nil {
				total += max(0, times.User+times.System-spent[pid])
				spent[pid] = times.User + times.System
			}
			if memory, err := p.MemoryInfoWithContext(ctx); err == nil {
				resident += memory.RSS
			}
		}
		if resident == 0 {
			return nil, nil
		}
		return []Reading{{Metric: "process_cpu_s", Value: total}, {Metric: "process_memory_bytes", Value: float64(resident)}}, nil
	}}
}
