// Package pipeline runs an experiment: it checks that it can be run, takes its
// cells through the stages in order, resumes what was cut short, and seals the run.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/spec"
	"assay/stages"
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
	// Trust lets Rerun run a stored experiment's commands, use keys and reach other machines.
	Trust bool
	// Progress takes progress lines and warnings.
	Progress io.Writer
	// Program is the assay binary, which the sim engine launches and Slurm jobs run; the default is "assay", on PATH.
	Program string
	// Jobs is the most Slurm jobs that are queued or running at a time; the default is 8.
	Jobs int
}

// InputError is a fault in what was asked for, found before anything was started.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// ErrBudget is why a run stopped that has used its budget.
var ErrBudget = errors.New("the budget is spent")

// job is an experiment on its way to being run.
type job struct {
	*spec.Experiment
	Options
	cells   []*spec.Cell
	stages  []stages.Stage
	inputs  *inputs
	secrets *secret.Set
	// whole is the job that this one is a part of, if any.
	whole *job
	// stored is the run that the experiment was read from, when it was not read from files.
	stored *artifacts.Run
	// sheet has people's scores, for a derived run.
	sheet *sheet
	// cluster runs the cells that are not measured here.
	cluster cluster
	// onNode means that this process is a batch job, which measures its cell itself.
	onNode bool
}

func newJob(e *spec.Experiment, o Options) *job {
	o.Resume = o.Resume || o.ResumeRun != ""
	o.Progress = cmp.Or(o.Progress, io.Discard)
	o.Program = cmp.Or(o.Program, "assay")
	// Servers and jobs start in other folders.
	if found, err := exec.LookPath(o.Program); err == nil {
		o.Program, _ = filepath.Abs(found)
	}
	return &job{Experiment: e, Options: o, secrets: secretsOf(e), cluster: slurmCluster}
}

func (j *job) refuse(err error) error {
	if err == nil {
		return nil
	}
	return InputError{redacted{err, j.secrets}}
}

type redacted struct {
	error
	secrets *secret.Set
}

func (r redacted) Error() string { return r.secrets.Known(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// Run measures an experiment into the store. A cell that cannot be measured does not make it fail:
// the run's status is then "partial". If it stops early, on ctx or on its budget, it returns
// the unsealed run as well as the error, and that run can be resumed. The caller closes the run.
func Run(ctx context.Context, store *artifacts.Store, e *cue.Experiment, o Options) (*artifacts.Run, error) {
	return newJob(spec.Open(e), o).run(ctx, store)
}

func (j *job) run(ctx context.Context, store *artifacts.Store) (*artifacts.Run, error) {
	var earlier *artifacts.Run
	if j.Resume {
		var err error
		if earlier, err = j.latest(store); err != nil {
			return nil, j.refuse(err)
		}
	}
	if err := j.prepare(); err != nil {
		return nil, j.refuse(err)
	}
	for _, warning := range j.warnings() {
		j.warnf("warning: %v", warning)
	}
	if earlier != nil {
		return j.resume(ctx, store, earlier)
	}
	w, err := j.create(store, nil)
	if err != nil {
		return nil, j.refuse(err)
	}
	return j.finish(ctx, store, w)
}

// prepare does all that can refuse a run.
func (j *job) prepare() (err error) {
	if err := j.pick(); err != nil {
		return err
	}
	if j.inputs, err = j.readInputs(j.stored, j.stored == nil); err != nil {
		return err
	}
	if err := errors.Join(append(j.inputs.missing, append(j.obstacles(), j.overloads()...)...)...); err != nil {
		return err
	}
	if err := j.hashCheckpoints(); err != nil || j.stored == nil {
		return err
	}
	return errors.Join(j.changedFiles(j.stored)...)
}

// finish measures what is missing and seals the run.
func (j *job) finish(ctx context.Context, store *artifacts.Store, w *writer) (*artifacts.Run, error) {
	reporter := progress.New(j.Progress)
	err := j.measureAll(ctx, w, reporter)
	if err == nil && w.Info.Parent != "" {
		// A scorer may have been mended since the cells that it inherits were scored.
		err = j.rescore(ctx, w, reporter)
	}
	if err == nil {
		reporter.Doing("deriving the tables")
		err = j.seal(ctx, w, reporter)
	}
	reporter.Close()
	w.Close()
	run, openErr := store.Open(w.Dir())
	if err = cmp.Or(err, openErr); err != nil {
		return run, redacted{err, j.secrets}
	}
	return run, nil
}

func (j *job) warnf(format string, args ...any) {
	fmt.Fprintln(j.Progress, j.secrets.Known(fmt.Sprintf(format, args...)))
}
