package telemetry

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v4/process"
)

// Tree is a process and its descendants. It is safe for concurrent use.
type Tree struct {
	root int32

	mu sync.Mutex
	// parents spares reading each process of the machine more than once.
	parents map[int32]int32
	members map[int32]bool
}

// NewTree follows the process root.
func NewTree(root int) *Tree {
	return &Tree{root: int32(root), members: map[int32]bool{int32(root): true}}
}

// PIDs lists the members that are alive. One that has been seen stays a member when its parent dies.
func (t *Tree) PIDs() []int32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	all, err := process.Pids()
	if err != nil {
		return []int32{t.root}
	}
	parents := make(map[int32]int32, len(all))
	for _, pid := range all {
		parent, known := t.parents[pid]
		if !known {
			parent, _ = (&process.Process{Pid: pid}).Ppid()
		}
		parents[pid] = parent
	}
	t.parents = parents
	maps.DeleteFunc(t.members, func(pid int32, _ bool) bool { _, alive := parents[pid]; return !alive })
	for grown := true; grown; {
		grown = false
		for pid, parent := range parents {
			if t.members[parent] && !t.members[pid] {
				t.members[pid], grown = true, true
			}
		}
	}
	return slices.Sorted(maps.Keys(t.members))
}

// Source polls the tree's CPU time and resident memory.
func (t *Tree) Source() Source {
	// A member's time stays in the total after it has gone, so that the counter never falls.
	spent, total := map[int32]float64{}, 0.0
	return Source{Name: "the server's processes", Read: func(ctx context.Context) ([]Reading, error) {
		var resident uint64
		for _, pid := range t.PIDs() {
			p := &process.Process{Pid: pid}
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
