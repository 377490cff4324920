package facts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/host"
)

// Host describes this machine, as the server's only if the server was launched on it.
// launchedFor is the cell that did that, which is another if the server was handed over.
func (s Subject) Host(ctx context.Context, f *List, launchedFor string) {
	hardware, here := s.Cell.Hardware, host.Read()
	if s.Cell.Attached() {
		f.Note("client_cpu", here.CPU)
		here = host.Inventory{}
	} else {
		var commands []string
		for _, m := range s.Deployment.Launched() {
			commands = append(commands, about(m, strings.Join(m.Command, " ")))
		}
		s.nodes(ctx, f)
		f.Note("command", strings.Join(commands, "; "))
		if launchedFor != s.Cell.Name {
			f.Note("launched_for", launchedFor)
		}
	}
	f.Note("host", here.Name)
	f.Note("cpu", here.CPU)
	f.Note("memory", here.Memory)
	f.hold("instance", hardware.Instance, here.Instance, strings.EqualFold)
	if hardware.Interruptible != nil {
		f.hold("interruptible", strconv.FormatBool(*hardware.Interruptible), "", nil)
	}
}

// nodes describes the machines of a deployment that spans several.
func (s Subject) nodes(ctx context.Context, f *List) {
	var seen []string
	kinds := map[string]bool{}
	for _, m := range s.Deployment.Servers() {
		if m.Node() == "" || slices.Contains(seen, m.Node()) {
			continue
		}
		seen = append(seen, m.Node())
		if view, err := m.Look(ctx, false); err == nil {
			kind := view.Host.CPU + ", " + view.Host.Memory
			f.Note("node."+m.Node(), view.Host.Name+": "+kind)
			kinds[kind] = true
		}
	}
	if len(kinds) > 1 {
		f.Note("caveat_unlike_nodes", "the nodes differ in processor or memory, so some servers may be slower than others; ask for like ones with slurm's constraint")
	}
}

// Besides its streams, a run has the store, the server's log and the runtime's own files open.
const spareFiles = 32

// Each further member has its pipes, its ports and its readings.
const filesOfMember = 8

// OpenFiles fails if this process may not open a connection for each of the workload's streams.
func (s Subject) OpenFiles(f *List) error {
	limit, w := host.OpenFiles(), s.Cell.Workload
	spare := uint64(spareFiles + filesOfMember*(len(s.Deployment.Members)-1))
	f.Note("client_open_files", strconv.FormatUint(limit, 10))
	if streams := slices.Max(append([]float64{w.Load}, w.Sweep...)); w.Scenario != "server" && limit > 0 && uint64(streams)+spare > limit {
		return fmt.Errorf("%.0f streams need more than this process's %d open files; raise the limit with `ulimit -n`", streams, limit)
	}
	return nil
}

// Meter tries the power meter, so that a fault shows before hours are spent without it. The cell can be measured despite an error.
func (s Subject) Meter(ctx context.Context, f *List) error {
	p := s.Cell.Hardware.Power
	if p == nil {
		return nil
	}
	how := "the meter's log " + p.Log
	if p.Command != nil {
		how = "the meter command " + strings.Join(p.Command, " ")
	}
	collect, now := s.Site.Meter(s.Cell).Begin(ctx), time.Now()
	if watts, err := collect(ctx, now, now); watts == nil {
		f.hold("power_meter", how, "", nil)
		return fmt.Errorf("the meter gives no reading: %w", err)
	}
	f.Note("power_meter", how)
	return nil
}
