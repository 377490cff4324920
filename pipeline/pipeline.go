// Package pipeline runs an experiment: it checks that it can be run, takes its
// cells through the stages in order, resumes what was cut short, and seals the run.
package pipeline

import (
	"context"
	"io"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/secret"
	"assay/internal/spec"
	"assay/pipeline/internal/dispatch"
)

// Options choose what part of an experiment is run, and how. The zero value runs all of it, silently.
type Options struct {
	// Only names the measuring stages to run; none means all.
	Only []string
	// Cells is a pattern for the names of the cells to run, in which * and ? also match "/".
	Cells string
	// Resume goes on with the experiment's latest run.
	Resume bool
	// ResumeRun names another run to go on with.
	ResumeRun string
	// Reuse measures only the cells that differ from those of the experiment's latest sealed run, and copies the rest.
	Reuse bool
	// ReuseRun names another run to reuse. A run that is resumed goes on as it was begun, whatever these two say.
	ReuseRun string
	// Trust lets Rerun run a stored experiment's commands, use keys and reach other machines.
	Trust bool
	// Progress takes progress lines and warnings.
	Progress io.Writer
	// Program is the assay binary, which the sim engine launches and batch jobs run; the default is "assay", on PATH.
	Program string
	// Jobs is the most batch jobs that are queued or running at a time; the default is 8.
	Jobs int
}

// InputError is a fault in what was asked for, found before anything was started.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// ErrBudget is why a run stopped that has used its budget.
var ErrBudget = dispatch.ErrBudget

// Run measures an experiment into the store. A cell that cannot be measured does not make it fail:
// the run's status is then "partial". If it stops early, on ctx or on its budget, it returns
// the unsealed run as well as the error, and that run can be resumed. The caller closes the run.
func Run(ctx context.Context, store *artifacts.Store, e *cue.Experiment, o Options) (*artifacts.Run, error) {
	return newRunner(spec.Open(e), o).run(ctx, store)
}

// redacted is an error with no secret in its text.
type redacted struct {
	error
	secrets *secret.Set
}

func (r redacted) Error() string { return r.secrets.Known(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }
