package rig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/host"
	"assay/internal/row"
)

// Inspect brings the server up unless it was handed over, and finds what is really there. The facts are
// nil if it could not look; otherwise the error is what they show to be wrong, and they are to be recorded.
func (b *Bench) Inspect(ctx context.Context) ([]row.Fact, error) {
	if b.server == nil {
		b.before = b.takeStock()
		if err := b.start(ctx); err != nil {
			return nil, err
		}
	}
	b.Doing("provision")
	b.Startup = b.server.ready
	var f facts
	err := b.serverFacts(ctx, &f)
	b.hostFacts(&f)
	f.noteJob()
	b.cardFacts(&f, b.before)
	b.Machine = f.fingerprint(b.server.Local())
	err = cmp.Or(err, f.mismatch(), b.checkContext(f.observed("context_length")), b.checkClient(&f))
	if err == nil {
		b.meterFacts(ctx, &f)
		err = b.calibrate(ctx, &f)
	}
	if ctx.Err() != nil {
		// Facts that an interrupt left unread would pass for another machine.
		return nil, context.Cause(ctx)
	}
	for i := range f {
		f[i].Declared, f[i].Observed = b.Secrets.Redact(f[i].Declared), b.Secrets.Redact(f[i].Observed)
	}
	return f, err
}

// hostFacts describes this machine, as the server's only if the server was launched on it.
func (b *Bench) hostFacts(f *facts) {
	hardware, here := b.Cell.Hardware, host.Read()
	if b.Cell.Attached() {
		f.note("client_cpu", here.CPU)
		here = host.Inventory{}
	} else {
		f.note("command", strings.Join(b.server.command, " "))
		if b.server.owner != b.Cell.Name {
			f.note("launched_for", b.server.owner)
		}
	}
	f.note("host", here.Name)
	f.note("cpu", here.CPU)
	f.note("memory", here.Memory)
	f.hold("instance", hardware.Instance, here.Instance, strings.EqualFold)
	if hardware.Interruptible != nil {
		f.hold("interruptible", strconv.FormatBool(*hardware.Interruptible), "", nil)
	}
}

// Besides its streams, a run has the store, the server's log and the runtime's own files open.
const spareFiles = 32

func (b *Bench) checkClient(f *facts) error {
	limit, w := host.OpenFiles(), b.Cell.Workload
	f.note("client_open_files", strconv.FormatUint(limit, 10))
	if streams := slices.Max(append([]float64{w.Load}, w.Sweep...)); w.Scenario != "server" && limit > 0 && uint64(streams)+spareFiles > limit {
		return fmt.Errorf("%.0f streams need more than this process's %d open files; raise the limit with `ulimit -n`", streams, limit)
	}
	return nil
}
