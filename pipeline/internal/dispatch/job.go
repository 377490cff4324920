package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/version"
	"assay/internal/record"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
)

// Job is one start of a batch job, as its node sees it.
type Job struct {
	Ticket *spool.Ticket
	Place  batch.Place
	// Withheld is the value of WithheldVariable.
	Withheld string
	Patience

	// Accept sets the rest. Experiment is resolved and whole, and Secrets are the values that made it so.
	Assignment
	Experiment []byte
	Secrets    []string
	output     *output
}

// Done reports whether an earlier start of the job has left its result.
func (j *Job) Done() bool { return j.Ticket.Result(&jobResult{}) == nil }

// Accept reads what the job is to do. It waits for those files to show, and for the run's, which open looks for.
func (j *Job) Accept(ctx context.Context, open func(record.Address) error) (err error) {
	for deadline := time.Now().Add(j.FileLag); ; {
		if err = j.read(open); !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) || !pause(ctx, j.FileLag/100) {
			return err
		}
	}
}

func (j *Job) read(open func(record.Address) error) error {
	var s jobSpec
	if err := j.Ticket.Spec(&s); err != nil {
		return err
	}
	if s.KeepsOutput && j.output == nil {
		j.output = keepOutput(j.Ticket)
	}
	if s.Tool != version.Tool() {
		return fmt.Errorf("this job was submitted by assay %s, and the program is now %s", s.Tool, version.Tool())
	}
	text, err := fs.ReadFile(j.Ticket.Files, s.experimentFile())
	if err != nil {
		return err
	}
	if err := open(s.Run); err != nil {
		return err
	}
	j.Assignment = s.Assignment
	j.Experiment, j.Secrets, err = unpack(text, j.Withheld)
	for i, token := range j.Secrets {
		// A number stays as it is spelled.
		_ = json.Unmarshal([]byte(token), &j.Secrets[i])
	}
	return err
}

// Log is where an accepted job prints, given its standard error.
func (j *Job) Log(stderr io.Writer) io.Writer {
	if j.output == nil {
		return stderr
	}
	return io.MultiWriter(j.output, stderr)
}

// Close ends the job's output, with the error that the program is about to print.
func (j *Job) Close(failure error) {
	if j.output == nil {
		return
	}
	if failure != nil {
		fmt.Fprintln(j.output, "assay:", failure)
	}
	j.output.close()
}

// leaseInterval only bounds how long a job that is called off keeps its node: it can do no harm meanwhile.
const leaseInterval = 5 * time.Second

// Serve takes the job's lease, joins the run under it, and calls measure for as long as it holds. It returns nil only once it has left a result.
func (j *Job) Serve(ctx context.Context, join func(*record.Claim) (record.Writer, error), measure func(context.Context, record.Writer) error) error {
	lease, err := j.Ticket.Take(j.Place.Restarts)
	if err != nil {
		return err
	}
	w, err := join(&record.Claim{Lease: lease})
	if err != nil {
		return err
	}
	defer w.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(ctx, leaseInterval) {
			if err := lease.Held(); errors.Is(err, spool.ErrClosed) {
				cancel(err)
			}
		}
	}()

	var r jobResult
	if err = measure(ctx, w); errors.Is(err, ErrBudget) {
		r.Budget, err = err.Error(), nil
	}
	var recorded record.CellRecord
	if err == nil {
		recorded, err = recordOf(w, j.Cell)
	}
	if err == nil {
		// A scheduler signals all of a job's processes, so a server that died may only have been the first to hear.
		if events := recorded.Events(); len(events) > 0 && events[len(events)-1].Kind == row.Error {
			pause(ctx, j.SignalLag)
		}
		r.Rows, err = rowCounts(ctx, recorded)
	}
	if ctx.Err() != nil {
		return cmp.Or(lease.Held(), errors.New("the job was told to stop; its complete trials are kept"))
	}
	if err = cmp.Or(err, lease.Held()); err != nil {
		return err
	}
	return j.Ticket.Finish(r)
}

var errSuspended = errors.New("the job was suspended")

// Measure runs the job's cell through the same loop as any other. It begins again after a suspension,
// since a trial that spans one would count the pause as latency. Schedulers give warning with the first signal.
func (j *Job) Measure(ctx context.Context, r Run) error {
	r.shared, r.rivals = true, j.Rivals
	suspended := make(chan os.Signal, 1)
	signal.Notify(suspended, syscall.SIGTSTP, syscall.SIGCONT)
	defer signal.Stop(suspended)
	for {
		attempt, cancel := context.WithCancelCause(ctx)
		go func() {
			select {
			case <-suspended:
				cancel(errSuspended)
			case <-attempt.Done():
			}
		}()
		if j.Turn != nil {
			r.Planner = &planner.Once{Turn: j.Turn}
		}
		err := r.Measure(attempt)
		cancel(nil)
		if !errors.Is(context.Cause(attempt), errSuspended) || err == nil || !pause(ctx, j.SignalLag) {
			return err
		}
		r.Progress.Printf("%v, so the trial in flight starts again", errSuspended)
	}
}
