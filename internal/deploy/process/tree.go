package process

import (
	"maps"
	"slices"
	"sync"

	ps "github.com/shirou/gopsutil/v4/process"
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
	all, err := ps.Pids()
	if err != nil {
		return []int32{t.root}
	}
	parents := make(map[int32]int32, len(all))
	for _, pid := range all {
		parent, known := t.parents[pid]
		if !known {
			parent, _ = (&ps.Process{Pid: pid}).Ppid()
		}
		parents[pid] = parent
	}
	t.parents = parents
	maps.DeleteFunc(t.members, func(pid int32, _ bool) bool { _, alive := parents[pid]; return !alive })
	for grown := true; grown; {
		grown = false
		for pid, parent := range parents {
			if !t.members[parent] || t.members[pid] {
				continue
			}
			// A stranger's parent may have died since it was read, and left its id to a member.
			if parents[pid], _ = (&ps.Process{Pid: pid}).Ppid(); t.members[parents[pid]] {
				t.members[pid], grown = true, true
			}
		}
	}
	return slices.Sorted(maps.Keys(t.members))
}
