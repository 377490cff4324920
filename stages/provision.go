package stages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/host"
	"assay/internal/row"
	"assay/internal/words"
)

// Provision brings the server up, records what is really there, and holds it against the declaration.
// It runs before any stage. An error means that the cell cannot be measured.
func (b *Bench) Provision(ctx context.Context) error {
	if err := b.BeforeTrial(ctx); err != nil {
		return err
	}
	if b.server == nil {
		b.before = b.takeStock()
		if err := b.start(ctx); err != nil {
			return err
		}
	}
	b.doing("provision")
	b.startup = b.server.ready
	var f facts
	err := b.serverFacts(ctx, &f)
	b.hostFacts(&f)
	b.cardFacts(&f, b.before)
	b.machine = f.fingerprint()
	err = cmp.Or(err, f.mismatch(), b.checkContext(f.observed("context_length")), b.checkClient(&f))
	if err == nil {
		b.meterFacts(ctx, &f)
		err = b.calibrate(ctx, &f)
	}
	if ctx.Err() != nil {
		// Facts that an interrupt left unread would pass for another machine.
		return context.Cause(ctx)
	}
	for i := range f {
		f[i].Declared, f[i].Observed = b.Secrets.Redact(f[i].Declared), b.Secrets.Redact(f[i].Observed)
	}
	event := row.Event{Kind: row.Provisioned, At: time.Now(), Machine: b.machine, ReadyNS: int64(b.startup), HeldNS: b.takeHeld()}
	if err = cmp.Or(b.Ledger.Record(event, f...), err); err != nil {
		return err
	}
	if slices.ContainsFunc(b.Ledger.Trials, func(t row.Trial) bool { return t.Machine != b.machine }) {
		b.say("provision", "the machine or server has changed, so the cell starts again")
	}
	b.say("provision", "%s", b.provisionLine(f))
	for _, name := range []string{"caveat_cards", "caveat_shared_card"} {
		if text := f.observed(name); text != "" {
			b.warn(ctx, "provision", text)
		}
	}
	return nil
}

func (b *Bench) provisionLine(f facts) string {
	line := "attached"
	if !b.Cell.Attached() {
		line = "ready in " + words.Millis(b.startup.Seconds()*1000)
	}
	var verified []string
	for _, fact := range f {
		if fact.Status == row.Verified && fact.Declared != "" {
			verified = append(verified, fact.Fact)
		}
	}
	if verified == nil {
		return line
	}
	return line + "; verified " + strings.Join(verified, ", ")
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
