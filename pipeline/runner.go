package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/mattn/go-runewidth"

	"assay/artifacts"
	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/spec"
	"assay/pipeline/internal/dispatch"
	"assay/pipeline/internal/inputs"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// runner joins the parts of one run: its inputs, the store, a planner and the dispatcher.
type runner struct {
	selection
	options Options
	secrets *secret.Set
	inputs  *inputs.Inputs
	// store is nil for a plan.
	store record.Files
	// stored is the run that the experiment was read from, when it was not read from files.
	stored *artifacts.Run
	// resumed is the run that is gone on with. Its rows stand for a file that is gone, or that today's reader takes otherwise.
	resumed *artifacts.Run
	// reuse is nil unless a new run is to take cells from an earlier one.
	reuse *reuse
	// planner, if set, replaces that of the run's method.
	planner  planner.Planner
	patience dispatch.Patience
}

func newRunner(e *spec.Experiment, o Options) *runner {
	o.Resume = o.Resume || o.ResumeRun != ""
	o.Reuse = o.Reuse || o.ReuseRun != ""
	o.Progress = cmp.Or(o.Progress, io.Discard)
	o.Program = cmp.Or(o.Program, "assay")
	// Servers and jobs start in other folders.
	if found, err := exec.LookPath(o.Program); err == nil {
		o.Program, _ = filepath.Abs(found)
	}
	return &runner{
		selection: selection{experiment: e, schedulers: schedulers}, options: o, secrets: inputs.Secrets(e),
		patience: dispatch.UsualPatience,
	}
}

func (r *runner) run(ctx context.Context, store *artifacts.Store) (*artifacts.Run, error) {
	r.store = store.Files()
	if r.options.Resume {
		return resume(ctx, r, store)
	}
	if err := r.prepare(); err != nil {
		return nil, r.refuse(err)
	}
	w, err := r.begin(ctx, store)
	if err != nil {
		return nil, r.refuse(err)
	}
	r.sayDivision()
	return r.finish(ctx, store, w)
}

// begin starts a run that has no parent.
func (r *runner) begin(ctx context.Context, store *artifacts.Store) (*writer, error) {
	defer func() { r.reuse.close() }()
	if err := r.divide(ctx, store); err != nil {
		return nil, err
	}
	return r.create(store, nil, nil)
}

// prepare does all that can refuse a run.
func (r *runner) prepare() error {
	if err := r.pick(r.options); err != nil {
		return err
	}
	if err := r.readInputs(cmp.Or(r.stored, r.resumed), r.stored != nil); err != nil {
		return err
	}
	if err := errors.Join(preflightErrors(r)...); err != nil {
		return err
	}
	if err := r.inputs.HashCheckpoints(r.localCells()); err != nil {
		return err
	}
	if r.stored != nil {
		if err := errors.Join(r.inputs.ChangedFiles(sourcesOf(r.stored))...); err != nil {
			return err
		}
	}
	preflightWarnings(r)
	return nil
}

// readInputs falls back on the copies that an earlier run keeps, if there is one.
func (r *runner) readInputs(from *artifacts.Run, onlyCopies bool) (err error) {
	reader := inputs.Reader{Experiment: r.experiment, Secrets: r.secrets, OnlyCopies: onlyCopies, Warnf: r.warnf}
	if from != nil {
		if reader.Earlier, err = inputsOf(from); err != nil {
			return err
		}
	}
	r.inputs, err = reader.Read(r.cells)
	return err
}

// create starts the run, keyed by the experiment's commit. It inherits a parent's measurements, and keeps a sheet of people's scores.
func (r *runner) create(store *artifacts.Store, parent *artifacts.Run, scores *scoreSheet) (w *writer, err error) {
	d, info := r.inputs.Declare(), artifacts.Info{Experiment: r.experiment.Name, Seed: r.experiment.Seed, Stages: r.stages}
	var origin *inputs.Origin
	if r.stored == nil {
		origin, err = r.inputs.Origin()
	} else {
		origin, err = originOf(r.stored)
		info.Tags = r.stored.Info.Tags
	}
	if err != nil {
		return nil, err
	}
	for _, tag := range r.experiment.Tags {
		info.Tags = append(info.Tags, r.secrets.Known(tag))
	}
	if r.stored != nil && parent == nil {
		info.RerunOf = r.stored.Info.RunID
	}
	var originals record.Originals
	if scores == nil {
		originals.Resolved, originals.Withheld = r.inputs.Resolved()
	} else {
		scores.addTo(origin)
		// The parent's text still has the marks of its secrets, which a rerun needs.
		if err := parent.Originals(&originals); err != nil {
			return nil, err
		}
	}
	return createRun(store, info, d, origin, originals, parent, r.reuse)
}

// finish measures what is missing and seals the run.
func (r *runner) finish(ctx context.Context, store *artifacts.Store, w *writer) (*artifacts.Run, error) {
	reporter := progress.New(r.options.Progress)
	err := r.checkReuse(ctx, w, reporter)
	if _, refused := errors.AsType[refusedReuse](err); refused {
		reporter.Close()
		w.Discard()
		return nil, r.refuse(err)
	}
	if err == nil {
		err = r.measure(ctx, w, reporter)
	}
	if err == nil && len(w.Info.RestsOn()) > 0 {
		// A scorer's script may have been mended since the cells that it inherits were scored.
		err = r.rescore(ctx, w, reporter)
	}
	if err == nil {
		reporter.Doing("deriving the tables")
		err = seal(ctx, w, reporter)
	}
	reporter.Close()
	w.Close()
	run, openErr := store.Open(w.Location())
	if err = cmp.Or(err, openErr); err != nil {
		return run, redacted{err, r.secrets}
	}
	return run, nil
}

func (r *runner) measure(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	run, err := r.directed(ctx, w, reporter)
	if err != nil {
		return err
	}
	return run.Measure(ctx)
}

// directed is the run as the process sees it that submits its jobs.
func (r *runner) directed(ctx context.Context, w *writer, reporter *progress.Reporter) (dispatch.Run, error) {
	run, err := r.dispatched(w.Info.RunID, w.Writer, reporter)
	if err != nil {
		return run, err
	}
	run.Batch = dispatch.Batch{Schedulers: r.schedulers, Program: r.options.Program, Limit: r.options.Jobs, Env: r.remoteEnv(), Patience: r.patience}
	run.Batch.Pins, err = pinsOf(ctx, r.selection, r.stored)
	return run, err
}

// dispatched is the run with the bench of each measurement on its record.
func (r *runner) dispatched(id string, w record.Writer, reporter *progress.Reporter) (dispatch.Run, error) {
	benches, err := r.leads()
	if err != nil {
		return dispatch.Run{}, err
	}
	records, err := w.Cells(namesOn(benches))
	for _, b := range benches {
		b.Record, b.Method, b.Progress = records[b.Cell.Name], w.Method(), reporter
	}
	var order planner.Planner = planner.InBlocks{Seed: r.experiment.Seed}
	if w.Method() == 1 {
		order = planner.InTurn{}
	}
	return dispatch.Run{
		ID: id, Experiment: r.experiment, Stages: r.stages, Benches: benches,
		Planner: cmp.Or(r.planner, order), Writer: w, Secrets: r.secrets, Progress: reporter,
	}, err
}

// benches are the cells with their inputs, which is enough to estimate them.
func (r *runner) benches() []*rig.Bench {
	short, width := words.ShortNames(names(r.cells)), 0
	for _, name := range short {
		width = max(width, len(name))
	}
	var benches []*rig.Bench
	for _, c := range r.cells {
		benches = append(benches, &rig.Bench{
			Experiment: r.experiment, Cell: c, Label: runewidth.FillRight(short[c.Name], width),
			Workload: r.inputs.Workloads[c.Workload.Name], Sets: r.inputs.SetsOf(c.Workload.Name), Settings: r.inputs.Settings,
			Fidelity:   r.inputs.FidelityOf(c),
			Checkpoint: r.inputs.Checkpoints[c.Checkpoint.Path], Program: r.options.Program, Secrets: r.secrets, JobFacts: jobFacts,
		})
	}
	return benches
}

// rescore scores the stored outputs that the experiment's scorers have not.
func (r *runner) rescore(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	run, err := r.dispatched(w.Info.RunID, w.Writer, reporter)
	for _, b := range run.Benches {
		if err == nil {
			err = stages.Rescore(ctx, b)
		}
	}
	return err
}

func (r *runner) refuse(err error) error { return InputError{redacted{err, r.secrets}} }

func (r *runner) warnf(format string, args ...any) {
	fmt.Fprintln(r.options.Progress, r.secrets.Known(fmt.Sprintf(format, args...)))
}
