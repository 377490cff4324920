// Package rig holds one cell's server and runs trials on it. It knows no stage, and draws no conclusion.
//
// Each trial is looked up before it is run, so running a stage again measures only what is missing.
package rig

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/quality"
	"assay/internal/record"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/workload"
)

// Bench is one cell with all that measuring it takes.
type Bench struct {
	Experiment *spec.Experiment
	Cell       *spec.Cell
	// Label names the cell in progress lines.
	Label    string
	Workload *workload.Workload
	// Sets are the quality sets that apply to the cell.
	Sets map[string][]quality.Item
	// Settings tell apart the scorers of one name, by set.
	Settings map[string]string
	// Checkpoint is the SHA-256 of the cell's local checkpoint, if it has one.
	Checkpoint string
	// Program is what "{assay}" stands for in an engine's command.
	Program string
	// Job is the batch job that this process runs in, if any.
	Job      struct{ ID, Node string }
	Record   record.CellRecord
	Secrets  *secret.Set
	Progress *progress.Reporter
	// BeforeTrial can stop the run, as a spent budget does.
	BeforeTrial func(context.Context) error
	// Interleaved leaves the noise repeats to the caller, who takes turns among cells.
	Interleaved bool
	// Rivals finds the cells that may have beaten this one. Without it the cell is always confirmed.
	Rivals func() ([]record.CellRecord, error)

	// Inspect sets these: what tells this machine from others, how long the server took to start, and how it counts a prompt.
	Machine     string
	Startup     time.Duration
	Calibration workload.Calibration

	server   *server
	servedAs string
	cards    gpu.Use
	before   stock // the cards as they were before the first launch
	warned   []string
	// heldSince is when the time that no row accounts for yet began; zero while the cell holds nothing.
	heldSince time.Time
}

// Done reports whether an earlier attempt took the cell through all these stages.
func (b *Bench) Done(stages []string) bool {
	for _, event := range slices.Backward(b.Record.Events()) {
		if event.Kind != row.Released {
			finished := strings.Split(event.Text, ",")
			return event.Kind == row.Finished && !slices.ContainsFunc(stages, func(s string) bool { return !slices.Contains(finished, s) })
		}
	}
	return false
}

// RestartsCheaply reports whether giving the server up between trials costs little beside a trial. Ask after Inspect.
func (b *Bench) RestartsCheaply() bool {
	return b.Startup <= max(b.Experiment.Trial.Duration.Duration/10, 500*time.Millisecond)
}

// Release stops a launched server for now; the next trial launches it again.
func (b *Bench) Release() error {
	if b.heldSince.IsZero() {
		return nil
	}
	return b.end(row.Released, "")
}

// Finish stops the server and records that the cell has been through the stages.
func (b *Bench) Finish(stages []string) error {
	return b.end(row.Finished, strings.Join(stages, ","))
}

// Fail stops the server and records why the cell cannot be measured, with the end of the server's log.
func (b *Bench) Fail(cause error) error {
	text := b.Secrets.Redact(cause.Error())
	if tail := b.stopServer(); tail != "" {
		text += "\nthe server's log ends:\n" + tail
	}
	b.Progress.Printf("%s  error      %s", b.Label, strings.ReplaceAll(text, "\n", "\n    "))
	return b.end(row.Error, text)
}

func (b *Bench) end(kind, text string) error {
	b.stopServer()
	event := row.Event{Kind: kind, At: time.Now(), Text: text, HeldNS: b.TakeHeld()}
	b.heldSince = time.Time{}
	return b.Record.AddEvent(event)
}

// Doing shows what the cell is busy with.
func (b *Bench) Doing(step string) { b.Progress.Doing(b.Label + "  " + step) }

// Say prints a line of progress.
func (b *Bench) Say(stage, format string, args ...any) {
	b.Progress.Printf("%s  %-9s  %s", b.Label, stage, fmt.Sprintf(format, args...))
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}

// HandOver gives a launched server to the next cell if that differs only in workload, which saves a start-up.
func (b *Bench) HandOver(next *Bench) {
	same := *next.Cell
	same.Name, same.Workload = b.Cell.Name, b.Cell.Workload
	if !b.Experiment.Stages.Sweep.Shortcuts || b.server == nil || b.server.strained || b.Cell.Attached() || !reflect.DeepEqual(&same, b.Cell) {
		return
	}
	select {
	case <-b.server.process.Done():
	case <-b.server.heard.cut:
	default:
		next.server, b.server = b.server, nil
		next.before = b.before
		next.hold()
	}
}
