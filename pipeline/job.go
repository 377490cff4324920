package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/batch/spool"
	"assay/internal/lib/progress"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/spec"
	"assay/pipeline/internal/dispatch"
	"assay/pipeline/internal/inputs"
)

// RunJob is what a batch job does on its node: it measures the cell that Run assigned to it in folder.
// The program that Options.Program names calls it for the arguments "job FOLDER".
func RunJob(ctx context.Context, folder string, log io.Writer) error {
	withheld := os.Getenv(dispatch.WithheldVariable)
	// The server has no business with it.
	_ = os.Unsetenv(dispatch.WithheldVariable)
	store, ticket, err := openTicket(folder)
	if err != nil {
		return err
	}
	defer store.Close()
	return runJob(ctx, store, &dispatch.Job{Ticket: ticket, Place: currentJob(), Withheld: withheld, Patience: dispatch.UsualPatience}, log)
}

// openTicket takes a path or a URL.
func openTicket(location string) (*artifacts.Store, *spool.Ticket, error) {
	parent, name := path.Split(location)
	store, files, err := artifacts.OpenSpool(strings.TrimSuffix(parent, "/"))
	if err != nil {
		return nil, nil, err
	}
	if ticket := (spool.Spool{Files: files}).Named(name); ticket != nil {
		return store, ticket, nil
	}
	return nil, nil, fmt.Errorf("%s is not a job's folder; `assay run` submits the jobs itself", location)
}

func runJob(ctx context.Context, store *artifacts.Store, job *dispatch.Job, log io.Writer) (err error) {
	if job.Done() {
		return nil
	}
	defer func() { job.Close(err) }()
	var run *artifacts.Run
	if err := job.Accept(ctx, func(at record.Address) (err error) {
		run, err = store.OpenForJob(at)
		return err
	}); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; the job must reach the store where `assay run` does, and find %s there", err, job.Ticket.Location())
	} else if err != nil {
		return err
	}
	defer run.Close()
	r, err := runnerFor(job, job.Log(log))
	if err != nil {
		return err
	}
	join := func(claim *record.Claim) (record.Writer, error) {
		_, w, err := store.Reopen(run, claim)
		return w, err
	}
	if err := job.Serve(ctx, join, func(ctx context.Context, w record.Writer) error { return measureOnNode(ctx, r, job, run, w) }); err != nil {
		return redacted{err, r.secrets}
	}
	return nil
}

// runnerFor gives the runner of a job's one cell, and says which that is.
func runnerFor(job *dispatch.Job, log io.Writer) (*runner, error) {
	e, err := parseResolved(job.Experiment)
	if err != nil {
		return nil, err
	}
	if e.Dir = job.Dir; e.Dir == "" {
		e.Dir, _ = os.Getwd()
	}
	self, _ := os.Executable()
	r := newRunner(e, Options{Program: self, Only: job.Stages, Progress: log})
	if dispatch.IsCheck(job.Stages) {
		r.options.Only = []string{}
	}
	// The submitter knows of more secrets than the experiment gives away, such as those in tags.
	for _, value := range job.Secrets {
		if r.secrets.Known(value) == value {
			r.secrets.Add("withheld", value)
		}
	}
	i := slices.IndexFunc(e.Cells, func(c *spec.Cell) bool { return c.Name == job.Cell && r.inBatch(c) })
	if i < 0 {
		return nil, fmt.Errorf("the job's experiment has no cell %s", job.Cell)
	}
	options, _ := json.Marshal(r.schedulerOf(e.Cells[i]).Options(&e.Cells[i].Hardware))
	r.warnf("job %s, start %d, on %s: %s with %s", job.Place.ID, job.Place.Restarts+1, job.Place.Node, job.Cell, options)
	r.cells, r.schedulers = e.Cells[i:i+1], nil
	return r, r.pick(r.options)
}

func measureOnNode(ctx context.Context, r *runner, job *dispatch.Job, run *artifacts.Run, w record.Writer) error {
	if err := r.readInputs(run, true); err != nil {
		return err
	}
	if err := errors.Join(r.inputs.Missing...); err != nil {
		return err
	}
	fault := checkNode(ctx, r, job.Pins, sourcesOf(run), w)
	reporter := progress.New(r.options.Progress)
	defer reporter.Close()
	dispatched, err := r.dispatched(run.Info.RunID, w, reporter)
	if err != nil {
		return err
	}
	if fault != nil && ctx.Err() == nil {
		return dispatched.Benches[0].Fail(fmt.Errorf("on node %s: %w", job.Place.Node, fault))
	}
	if dispatch.IsCheck(job.Stages) {
		dispatched = dispatched.Checking(job.Cell)
	}
	return job.Measure(ctx, dispatched)
}

// pinsOf describes, for each cell that runs as a job, the files that checkNode will look at. A repeated run is stored.
func pinsOf(ctx context.Context, s selection, stored *artifacts.Run) (map[string]dispatch.Pins, error) {
	pins, hashes, stamps := map[string]dispatch.Pins{}, map[string]string{}, map[string]string{}
	if stored != nil && s.claim() != nil {
		measured, err := result.ReadCheckpoints(ctx, queryOf(stored))
		if err != nil {
			return nil, err
		}
		for _, checkpoint := range measured {
			hashes[checkpoint.Path] = checkpoint.SHA256
		}
	}
	for _, c := range s.cells {
		if path := c.Checkpoint.Path; s.inBatch(c) {
			pin := dispatch.Pins{Scripts: inputs.Scripts(s.experiment, c), Checkpoint: hashes[path]}
			if path != "" && s.sees(c, s.experiment.Path(path)) {
				if stamps[path] == "" {
					stamps[path] = inputs.Stamp(s.experiment.Path(path))
				}
				pin.Stamp = stamps[path]
			}
			pins[c.Name] = pin
		}
	}
	return pins, nil
}

// checkNode does the checks that the submitter could not, and sees that what is read in place is what it declared.
func checkNode(ctx context.Context, r *runner, pins dispatch.Pins, sources []inputs.Source, w record.Writer) error {
	e := r.experiment
	if _, err := os.Stat(e.Dir); err != nil {
		return fmt.Errorf("the experiment's folder %s is not there; keep it on a file system that the nodes share", e.Dir)
	}
	if err := errors.Join(preflightErrors(r)...); err != nil {
		return err
	}
	const changed = "%s has changed since the run began; undo the change and resume, or start a new run"
	for _, source := range sources {
		if slices.Contains(pins.Scripts, source.Path) && source.Changed(e) {
			return fmt.Errorf(changed, source.Path)
		}
	}
	path := r.cells[0].Checkpoint.Path
	if path == "" {
		return nil
	}
	measured, err := result.ReadCheckpoints(ctx, w.Query)
	if err = cmp.Or(err, r.inputs.HashCheckpoints(r.cells), errors.Join(r.inputs.ChangedFiles(sources)...)); err != nil {
		return err
	}
	switch sum := r.inputs.Checkpoints[path]; {
	case pins.Checkpoint != "" && pins.Checkpoint != sum:
		return fmt.Errorf("%s is not the file that was measured, whose SHA-256 is %s", path, pins.Checkpoint)
	case pins.Stamp != "" && pins.Stamp != inputs.Stamp(e.Path(path)),
		slices.ContainsFunc(measured, func(c result.Checkpoint) bool { return c.Path == path && c.SHA256 != sum }):
		return fmt.Errorf(changed, path)
	}
	return nil
}
