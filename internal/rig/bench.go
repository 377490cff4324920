// Package rig runs trials on one cell, by joining a deployment, a generator and a recorder.
// It knows no stage, and draws no conclusion.
//
// Each trial is looked up before it is run, so running a stage again measures only what is missing.
package rig

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"assay/internal/deploy"
	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/quality"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic"
	"assay/internal/traffic/workload"
)

// Bench is one cell with all that measuring it takes.
type Bench struct {
	Experiment *spec.Experiment
	Cell       *spec.Cell
	// Method is the version of the rules that the run was begun under.
	Method int
	// Label names the cell in progress lines.
	Label    string
	Workload *workload.Workload
	// Sets are the quality sets that apply to the cell.
	Sets map[string][]quality.Item
	// Fidelity has the prompts of each fidelity set that applies to the cell. BaselineRecord finds the baseline's answers to them, or nil.
	Fidelity       map[string][]request.Request
	BaselineRecord func() (record.CellRecord, error)
	// Settings tell apart the scorers of one name, by set.
	Settings map[string]string
	// Checkpoint is the SHA-256 of the cell's local checkpoint, if it has one.
	Checkpoint string
	// Program is what "{assay}" stands for in an engine's command.
	Program string
	// JobFacts, if set, describes the batch job that this process runs in.
	JobFacts func(context.Context) []row.Fact
	Record   record.CellRecord
	Secrets  *secret.Set
	Progress *progress.Reporter
	// BeforeTrial can stop the run, as a spent budget does.
	BeforeTrial func(context.Context) error
	// Interleaved leaves the noise repeats to the caller, who takes turns among cells.
	Interleaved bool
	// Rivals finds the cells that may have beaten this one. Without it the cell is always confirmed.
	Rivals func(context.Context) ([]record.CellRecord, error)
	// Sought, if set, hears of each trial that is looked for. It is how an audit learns what the stages ask for.
	Sought func(t Trial, done row.Trial, found bool)
	// Launcher and Generator replace the usual ones: the cell's own launcher, and load from this process.
	Launcher  deploy.Launcher
	Generator traffic.Generator

	// Inspect sets these: what tells this machine from others, how long the server took to start, and how it counts a prompt.
	Machine     string
	Startup     time.Duration
	Calibration workload.Calibration

	Held HeldTime
	// RestUntil is when a server that refused a gentle trial may be sent more.
	RestUntil time.Time

	server server
	probed traffic.Probed
	warned []string
}

// RestartsCheaply reports whether giving the server up between trials costs little beside a trial. Ask after Inspect.
func (b *Bench) RestartsCheaply() bool {
	return b.Startup <= max(b.Experiment.Trial.Duration.Duration/10, 500*time.Millisecond)
}

// Release stops a launched server for now; the next trial launches it again.
func (b *Bench) Release() error {
	if !b.Held.running() {
		return nil
	}
	return b.end(row.Released, "")
}

// Finish stops the server and records that the cell has been through the stages.
func (b *Bench) Finish(stages []string) error {
	return b.end(row.Finished, strings.Join(stages, ","))
}

// unfitError is about a server that works, but is not what the cell needs. Its log ends with nothing but our stopping it.
type unfitError struct{ error }

// Fail stops the server and records why the cell cannot be measured, with the end of the server's log if that may tell.
func (b *Bench) Fail(cause error) error {
	text := b.Secrets.Redact(cause.Error())
	_, unfit := errors.AsType[unfitError](cause)
	if tail := b.server.stop(); tail != "" && !unfit {
		text += "\nthe server's log ends:\n" + tail
	}
	b.Lines().Say("error", "%s", strings.ReplaceAll(text, "\n", "\n    "))
	return b.end(row.Error, text)
}

func (b *Bench) end(kind, text string) error {
	b.server.stop()
	return b.Record.AddEvent(row.Event{Kind: kind, At: time.Now(), Text: text, HeldNS: b.Held.stop()})
}

// HandOver gives a launched server to the next cell if that differs only in workload, which saves a start-up.
func (b *Bench) HandOver(next *Bench) {
	same := *next.Cell
	same.Name, same.Workload = b.Cell.Name, b.Cell.Workload
	if !b.Experiment.Stages.Sweep.Shortcuts || b.Cell.Attached() || !reflect.DeepEqual(&same, b.Cell) || !b.server.asGoodAsNew() {
		return
	}
	next.server = server{launch: b.server.launch, cardsBefore: b.server.cardsBefore}
	next.server.firstTrial = 0
	next.site().Inherit(next.server.deployment)
	next.Held.start()
	b.server.launch = launch{}
}

// Plans makes the plans of the cell's trials.
func (b *Bench) Plans() Plans { return Plans{b.Experiment, b.Cell, b.Workload, b.Method} }

// Lines prints the cell's progress.
func (b *Bench) Lines() Lines { return Lines{b.Label, b.Progress, b.Secrets, &b.warned} }

// Doing shows what the cell is busy with.
func (b *Bench) Doing(step string) { b.Progress.Doing(b.Label + "  " + step) }

// client is good for as long as the server stays up.
func (b *Bench) client() traffic.Client {
	return b.clientOf(b.Cell.Serving.API, b.server.deployment.Entrances()...)
}

// clientOf sends to one member, or shares a trial's requests among several, over an API that need not be the cell's.
func (b *Bench) clientOf(api string, members ...*deploy.Member) traffic.Client {
	first := members[0]
	server := traffic.Server{URL: first.URL(b.Cell.Engine.Routes[api]), Header: first.Header, TLS: first.TLS}
	switch {
	case len(members) > 1:
		server.Replicas, server.Balanced = b.replicas(api, members), true
	case first.Role == deploy.Router:
		server.Replicas = b.replicas(api, b.server.deployment.Servers())
		server.ReplicaHeader = b.Cell.Router.ReplicaHeader
	}
	return traffic.Client{
		Experiment: b.Experiment, Cell: b.Cell, Workload: b.Workload, Model: b.server.model, Calibration: b.Calibration, Probed: &b.probed, Server: server,
	}
}

// probeEach asks the members themselves, past any router, which takes each past its first request.
func (b *Bench) probeEach(ctx context.Context, members ...*deploy.Member) error {
	return b.client().ProbeEach(ctx, b.replicas(b.Cell.Serving.API, members))
}

func (b *Bench) replicas(api string, members []*deploy.Member) (replicas []traffic.Replica) {
	for _, m := range members {
		replicas = append(replicas, traffic.Replica{Name: m.Name, URL: m.URL(b.Cell.Engine.Routes[api])})
	}
	return replicas
}
