package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/batch"
	"assay/internal/batch/slurm"
	"assay/internal/batch/spool"
	"assay/internal/lib/progress"
	"assay/internal/record"
	"assay/internal/spec"
	"assay/pipeline/internal/dispatch"
)

// fakeCluster runs each job inside the first List that follows its submission, so that a test has one thread and no clock.
type fakeCluster struct {
	lab
	// Cluster gives it Slurm's options and words.
	slurm.Cluster
	jobs []*fakeJob
	// mostAlive is the most jobs that were ever queued or running at once.
	mostAlive, lists int
	// onSubmit may fail a submission. The job exists unless the error is a refusal.
	onSubmit func(*fakeJob) error
	onList   func() error
	// play moves a job on that has not ended; the default runs it to its end.
	play func(*fakeJob)
	lag  time.Duration
	log  strings.Builder
}

type fakeJob struct {
	batch.Status
	spec   batch.Job
	number int
	// hidden keeps it out of List.
	hidden bool
}

func (f *fakeCluster) alive() []*fakeJob {
	return slices.DeleteFunc(slices.Clone(f.jobs), func(job *fakeJob) bool { return job.State.Ended() })
}

func (f *fakeCluster) Submit(_ context.Context, spec batch.Job) (id string, err error) {
	job := &fakeJob{spec: spec, number: len(f.jobs) + 1, Status: batch.Status{ID: fmt.Sprint(len(f.jobs) + 1), Name: spec.Name, Text: "queued"}}
	if f.onSubmit != nil {
		err = f.onSubmit(job)
	}
	if _, refused := err.(*batch.Refusal); !refused { //nolint:errorlint // the test's own value
		f.jobs = append(f.jobs, job)
		f.mostAlive = max(f.mostAlive, len(f.alive()))
	}
	if err != nil {
		return "", err
	}
	return job.ID, nil
}

func (f *fakeCluster) List(_ context.Context, prefix string) (listed []batch.Status, err error) {
	if f.lists++; f.onList != nil {
		if err := f.onList(); err != nil {
			return nil, err
		}
	}
	for _, job := range f.jobs {
		if job.hidden || !strings.HasPrefix(job.Name, prefix) {
			continue
		}
		if !job.State.Ended() && f.play != nil {
			f.play(job)
		} else if !job.State.Ended() {
			_ = job.run(f.Context(), 0)
		}
		listed = append(listed, job.Status)
	}
	return listed, nil
}

func (f *fakeCluster) Cancel(_ context.Context, ids []string) error {
	for _, job := range f.alive() {
		if slices.Contains(ids, job.ID) {
			job.end(batch.Cancelled, "cancelled")
		}
	}
	return nil
}

func (f *fakeCluster) Dialect() batch.Dialect {
	dialect := f.Cluster.Dialect()
	dialect.Programs = nil
	return dialect
}

func (job *fakeJob) end(state batch.State, text string) { job.State, job.Text = state, text }

func (job *fakeJob) ticket() *spool.Ticket {
	_, ticket, err := openTicket(job.spec.Command[2])
	return must(ticket, err)
}

func (job *fakeJob) run(ctx context.Context, restarts int) error {
	job.Node = "n1"
	job.end(batch.Lost, "failed")
	log, err := os.OpenFile(job.spec.Output, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	_, withheld, _ := strings.Cut(job.spec.Env[0], "=")
	store, ticket, err := openTicket(job.spec.Command[2])
	if err != nil {
		return err
	}
	defer store.Close()
	start := &dispatch.Job{Ticket: ticket, Place: batch.Place{ID: job.ID, Node: job.Node, Restarts: restarts}, Withheld: withheld}
	if err = runJob(ctx, store, start, log); err == nil {
		job.end(batch.Succeeded, "completed")
	}
	return err
}

const onCluster = "matrix: hardware: h: slurm: {}\n"

func (f *fakeCluster) runner(e *cue.Experiment, o Options) *runner {
	o.Progress, o.Program = &f.log, must(os.Executable())
	r := newRunner(spec.Open(e), o)
	r.schedulers, r.patience = []batch.Scheduler{f}, dispatch.Patience{Outage: time.Hour, CancelGrace: time.Hour, FileLag: f.lag}
	return r
}

func (f *fakeCluster) try(ctx context.Context, extra string, o Options) (*artifacts.Run, error) {
	run, err := f.runner(f.experiment(onCluster+extra), o).run(ctx, f.store)
	if run != nil {
		f.Cleanup(run.Close)
	}
	return run, err
}

func (f *fakeCluster) run(extra string, o Options) *artifacts.Run {
	f.Helper()
	run, err := f.try(f.Context(), extra, o)
	if err != nil {
		f.Fatalf("%v\n%s", err, &f.log)
	}
	return run
}

func (l lab) load(text string) *cue.Experiment { return must(cue.Load(l.write("e.cue", text))) }

func quiet(t *testing.T) *progress.Reporter {
	reporter := progress.New(io.Discard)
	t.Cleanup(reporter.Close)
	return reporter
}

// servers gives the experiment a serving entry for each name, attached to a server of its own.
func (f *fakeCluster) servers(names ...string) (text string) {
	for _, name := range names {
		text += attachedTo(name, (&fakeServer{}).start(f.T))
	}
	return text
}

func (f *fakeCluster) wantJobs(n int) {
	f.Helper()
	if len(f.jobs) != n || len(f.alive()) > 0 {
		f.Errorf("%d jobs were submitted, want %d, and %d are alive\n%s", len(f.jobs), n, len(f.alive()), &f.log)
	}
}

// measure leaves the run unsealed, which saves deriving every table.
func (f *fakeCluster) measure(e *cue.Experiment, o Options) *writer {
	f.Helper()
	r := f.runner(e, o)
	if err := r.prepare(); err != nil {
		f.Fatal(err)
	}
	w := must(r.create(f.store, nil, nil))
	f.Cleanup(w.Close)
	reporter := progress.New(&f.log)
	defer reporter.Close()
	if err := r.measure(f.Context(), w, reporter); err != nil {
		f.Fatalf("%v\n%s", err, &f.log)
	}
	return w
}

func (f *fakeCluster) warm(extra string) *writer {
	f.Helper()
	return f.measure(f.experiment(onCluster+extra), only("warm"))
}

// recorded is want for a run that is not sealed.
func (f *fakeCluster) recorded(w *writer, sql, want string) {
	f.Helper()
	var rows []string
	for _, r := range must(w.Query(f.Context(), "select concat_ws(' ', *columns(*)) from ("+sql+")")).Rows {
		rows = append(rows, r[0].(string))
	}
	if got := strings.Join(rows, "; "); got != want {
		f.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

// wantEnding holds the run's only error against parts.
func (f *fakeCluster) wantEnding(w *writer, parts ...string) {
	f.Helper()
	rows := must(w.Query(f.Context(), "select error from cells where status != 'ok'")).Rows
	if len(rows) != 1 {
		f.Fatalf("%d cells are in error, want 1\n%s", len(rows), &f.log)
	}
	f.wantError(errors.New(rows[0][0].(string)), parts...)
}

func recordOf(w *writer, cell string) record.CellRecord { return must(w.Cells([]string{cell}))[cell] }
