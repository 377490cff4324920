package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/eval"
	"assay/internal/progress"
	"assay/internal/row"
	"assay/internal/secret"
	"assay/internal/telemetry/gpu"
	"assay/internal/workload"
)

// Bench is one cell with all that measuring it takes.
type Bench struct {
	Experiment *cue.Experiment
	Cell       *cue.Cell
	// Label names the cell in progress lines.
	Label    string
	Workload *workload.Workload
	// Sets are the quality sets that apply to the cell.
	Sets map[string][]eval.Item
	// Settings tell apart the scorers of one name, by set.
	Settings map[string]string
	// Checkpoint is the SHA-256 of the cell's local checkpoint, if it has one.
	Checkpoint string
	// Program is what "{assay}" stands for in an engine's command.
	Program  string
	Ledger   *artifacts.Ledger
	Secrets  *secret.Set
	Progress *progress.Reporter
	// BeforeTrial can stop the run, as a spent budget does.
	BeforeTrial func(context.Context) error
	// Interleaved leaves the noise repeats to the caller, who takes turns among cells with Repeat.
	Interleaved bool
	// Rivals finds the cells that may have beaten this one. Without it the cell is always confirmed.
	Rivals func() ([]*artifacts.Ledger, error)

	server      *server
	machine     string
	servedAs    string
	startup     time.Duration
	calibration workload.Calibration
	cards       gpu.Use
	before      stock // the cards as they were before the first launch
	warned      []string
	// heldSince is when the time that no row accounts for yet began; zero while the cell holds nothing.
	heldSince time.Time
}

// Done reports whether an earlier attempt took the cell through all these stages.
func (b *Bench) Done(stages []Stage) bool {
	for _, event := range slices.Backward(b.Ledger.Events) {
		if event.Kind != row.Released {
			finished := strings.Split(event.Text, ",")
			return event.Kind == row.Finished && !slices.ContainsFunc(stages, func(s Stage) bool { return !slices.Contains(finished, s.Name()) })
		}
	}
	return false
}

// RestartsCheaply reports whether giving the server up between trials costs little beside a trial. Ask after Provision.
func (b *Bench) RestartsCheaply() bool {
	return b.startup <= max(b.Experiment.Trial.Duration.Duration/10, 500*time.Millisecond)
}

// Release stops a launched server for now; the next trial launches it again.
func (b *Bench) Release() error {
	if b.heldSince.IsZero() {
		return nil
	}
	return b.end(row.Released, "")
}

// Finish stops the server and records that the cell has been through the stages.
func (b *Bench) Finish(stages []Stage) error {
	var names []string
	for _, stage := range stages {
		names = append(names, stage.Name())
	}
	return b.end(row.Finished, strings.Join(names, ","))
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
	event := row.Event{Kind: kind, At: time.Now(), Text: text, HeldNS: b.takeHeld()}
	b.heldSince = time.Time{}
	return b.Ledger.Record(event)
}

func (b *Bench) doing(step string) { b.Progress.Doing(b.Label + "  " + step) }

func (b *Bench) say(stage, format string, args ...any) {
	b.Progress.Printf("%s  %-9s  %s", b.Label, stage, fmt.Sprintf(format, args...))
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}
