package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
)

// A cell is given up when this many jobs in a row have ended with no new trial, or it has started on this many machines.
const maxJobsWithoutProgress, maxMachines = 3, 5

// outputTail is how many lines of a job's output go into its cell's error.
const outputTail = 12

// jobCell is one cell on its way through a cluster, from job to job.
type jobCell struct {
	*cell
	x        *batchExecutor
	position int
	// issued counts the cell's tickets.
	issued int
	history
	hasHistory bool
	submittedJob
}

// submittedJob is what is known of the job that is out. There is none while the ticket is nil.
type submittedJob struct {
	ticket *spool.Ticket
	status batch.Status
	// watched means that this process has seen it alive.
	watched bool
	// since is when it was first seen in its present state.
	since, endedAt time.Time
	// relayed is how much of its output has been shown, and adopted how many of its files the run has.
	relayed, adopted int
}

// takeOver picks up a ticket of an earlier process.
func (j *jobCell) takeOver(ticket *spool.Ticket) error {
	j.issued = ticket.N
	var s jobSpec
	switch err := ticket.Spec(&s); {
	case errors.Is(err, spool.ErrClosed), errors.Is(err, fs.ErrNotExist):
		return j.archive(ticket)
	case err != nil:
		return err
	}
	j.ticket, j.history, j.progress.Status, j.hasHistory = ticket, s.history, planner.Running, true
	return nil
}

// submit writes the ticket first. Whatever becomes of the scheduler's answer, the job is then found by its name, or else shut out.
func (j *jobCell) submit(ctx context.Context, step planner.Step, others int) (err error) {
	x := j.x
	if !j.hasHistory {
		j.TrialsDone, _ = completeTrials(j.Record)
		if j.Node, err = j.homeNode(ctx); err != nil {
			return err
		}
		j.hasHistory = true
	}
	rivals, err := x.rivalsForJob(ctx, j.cell)
	if err != nil {
		return err
	}
	j.issued++
	ticket := x.spool.Ticket(j.position, j.issued)
	order, job := j.submission(ticket, step)
	order.Rivals = rivals
	if err := ticket.Open(order); err != nil {
		return err
	}
	j.submittedJob, j.progress.Status, x.changed = submittedJob{ticket: ticket}, planner.Running, true
	id, err := x.scheduler.Submit(ctx, job)
	if refusal, refused := errors.AsType[*batch.Refusal](err); refused {
		return j.refused(refusal, others)
	} else if err != nil {
		return unanswered{err}
	}
	j.status.ID, j.watched, x.crowdedSince = id, true, time.Time{}
	j.say("%s submitted", id)
	return nil
}

func (j *jobCell) refused(refusal *batch.Refusal, others int) error {
	if err := j.close(); err != nil {
		return err
	}
	switch x := j.x; {
	case refusal.Full && others > 0:
		x.full = true
		j.say("waits, since the cluster takes no more of your jobs now")
	case refusal.Full && x.crowdedSince.IsZero():
		x.crowdedSince = time.Now()
		j.say("waits up to %s for your other jobs to make room: %s", words.Span(x.Batch.Outage), x.Secrets.Redact(refusal.Message))
		fallthrough
	case refusal.Full && time.Since(x.crowdedSince) < x.Batch.Outage:
		// Nothing has happened, so the pause before the next try grows.
		x.full, x.changed = true, false
	case j.Node != "":
		j.Node = ""
	default:
		return j.fail(fmt.Errorf("the job was refused: %w", refusal))
	}
	return nil
}

// follow takes in what the scheduler says of the job.
func (j *jobCell) follow(ctx context.Context, status batch.Status) error {
	// A job's lines go after the news that it runs, and before the news that it does not.
	if status.State == batch.Running {
		defer j.relay()
	} else {
		j.relay()
	}
	if err := j.adopt(); err != nil {
		return err
	}
	before := j.status
	if j.status = status; status.ID != "" && status.State != batch.Ending && (status.Text != before.Text || status.ID != before.ID) {
		j.x.changed = true
		j.say("%s %s", status.ID, status.Text)
	}
	if status.State != before.State || j.since.IsZero() {
		j.since = time.Now()
	}
	switch lasted := time.Since(j.since); {
	case status.State == batch.Unfit && lasted >= cmp.Or(status.Patience, j.x.Batch.Unfit):
		if err := j.close(); err != nil {
			return err
		}
		if status.Detail != "" {
			return j.fail(explained(status))
		}
		return j.fail(fmt.Errorf("job %s cannot start as it is, and was cancelled: %s; change its %s options", status.ID, status.Text, j.x.dialect.Field))
	case status.State == batch.NodeAway && j.Node != "" && lasted >= cmp.Or(status.Patience, j.x.Batch.NodeAway):
		j.Node = ""
		j.say("%s is replaced by one that takes any node", status.ID)
		return j.close()
	case status.State.Ended(), status.State == batch.Stuck:
		return j.settle(ctx)
	case status.State != batch.Ending:
		j.watched = true
	}
	return nil
}

// adopt takes what the job has handed in since the last look into the run.
func (j *jobCell) adopt() error {
	files, err := j.ticket.HandedIn()
	if err != nil || len(files) <= j.adopted {
		return err
	}
	if err := j.x.Writer.Adopt(j.Cell.Name, files[j.adopted:]); err != nil {
		return err
	}
	j.adopted = len(files)
	return nil
}

// settle believes a job's result, once all that it counts can be seen from here. The scheduler's word only explains a missing one.
func (j *jobCell) settle(ctx context.Context) error {
	if j.endedAt.IsZero() {
		j.endedAt = time.Now()
	}
	mayShow := time.Since(j.endedAt) < j.x.Batch.FileLag
	var r jobResult
	switch err := j.ticket.Result(&r); {
	case errors.Is(err, fs.ErrNotExist) && j.status.State == batch.Succeeded && mayShow:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return j.retry(ctx)
	case err != nil:
		return err
	}
	var seen string
	// The job may have handed in its last files since they were looked for.
	err := cmp.Or(j.adopt(), j.reread())
	if err == nil {
		seen, err = rowCounts(ctx, j.Record)
	}
	switch {
	case seen != r.Rows && mayShow:
		return nil
	case err != nil:
		return err
	case seen != r.Rows:
		return fmt.Errorf("some files that the job of %s wrote do not show here after %s; check the file system under the store", j.Cell.Name, words.Span(j.x.Batch.FileLag))
	}
	var s jobSpec
	if err := errors.Join(j.ticket.Spec(&s), j.close()); err != nil {
		return err
	}
	// A job of an earlier process may have run out of a budget that has been raised since.
	if r.Budget != "" && s.experimentFile() == j.x.experiment {
		return fmt.Errorf("%w%s", ErrBudget, strings.TrimPrefix(r.Budget, ErrBudget.Error()))
	}
	// A later job, such as the quote's, asks anew for the node that the cell was measured on.
	j.history, j.hasHistory = history{}, false
	j.x.readProgress(j.cell, r.Budget == "")
	return nil
}

// retry deals with a job that was cut short, or never began. Unless it gives the cell up, that is left Open.
func (j *jobCell) retry(ctx context.Context) (err error) {
	ticket, status, watched := j.ticket, j.status, j.watched
	// A file that is there but empty still shows that a node has reached the store.
	output := j.output()
	if err := j.close(); err != nil || status.ID == "" && output == nil {
		return err
	}
	if status.State == batch.Cancelled && watched {
		return j.fail(fmt.Errorf("job %s was cancelled, and not by assay", status.ID))
	}
	if status.State == batch.Hopeless {
		return j.fail(explained(status))
	}
	if err := j.reread(); err != nil {
		return err
	}
	trials, machines := completeTrials(j.Record)
	if trials > j.TrialsDone {
		j.TrialsDone, j.JobsWithoutProgress = trials, 0
	} else if status.State != batch.Cancelled {
		j.JobsWithoutProgress++
	}
	if d := j.x.dialect; machines >= maxMachines {
		return j.fail(fmt.Errorf("it has started on %d machines and finished on none; the last job was %s, %s; set %s.%s, or use nodes that are not pre-empted",
			machines, status.ID, status.Text, d.Field, d.NodeOption))
	}
	if j.JobsWithoutProgress >= maxJobsWithoutProgress {
		return j.fail(j.noProgress(ticket, output))
	}
	// A node that has failed, or that gave the last job nothing for a reason other than time, is not asked for again.
	if j.Node = ""; status.State != batch.NodeLost && (j.JobsWithoutProgress == 0 || status.State == batch.TimedOut) {
		j.Node, err = j.homeNode(ctx)
	}
	return err
}

func explained(s batch.Status) error { return fmt.Errorf("job %s %s; %s", s.ID, s.Text, s.Detail) }

// noProgress explains, from the last job's output, why the cell is given up.
func (j *jobCell) noProgress(ticket *spool.Ticket, output []byte) error {
	text := fmt.Sprintf("%d jobs in a row ended with no new trial; the last was job %s, %s", maxJobsWithoutProgress, j.status.ID, j.status.Text)
	if j.status.State == batch.TimedOut {
		text += "; raise " + j.x.dialect.Field + "." + j.x.dialect.TimeOption
	}
	if j.status.Detail != "" {
		text += "; " + j.status.Detail
	}
	switch {
	case output == nil && j.status.Detail != "":
		return errors.New(text)
	case output == nil && ticket.Files.IsFolder():
		return fmt.Errorf("%s\nit left no output in %s; the nodes must see the store at this same path", text, ticket.Location())
	case output == nil:
		return fmt.Errorf("%s\nit left no output in %s; the nodes must be able to run %s, and to reach the store", text, ticket.Location(), j.x.Batch.Program)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	text += "\nits output ends:\n" + strings.Join(lines[max(0, len(lines)-outputTail):], "\n")
	if !strings.HasPrefix(lines[0], "job ") {
		text += fmt.Sprintf("\nthe nodes must be able to run %s, as this same version", j.x.Batch.Program)
	}
	return errors.New(text)
}

// homeNode is the node that the cell's next job should ask for, because it would start again on any other.
func (j *jobCell) homeNode(ctx context.Context) (string, error) {
	c := j.Cell
	if trials, _ := completeTrials(j.Record); trials == 0 || j.x.scheduler.Options(&c.Hardware)[j.x.dialect.NodeOption] != nil || c.Attached() && !OnLoopback(c.Serving.URL) {
		return "", nil
	}
	return result.ReadLastNode(ctx, j.Record.Only(everyTrial))
}

// reread takes in what the cell's jobs have recorded.
func (j *jobCell) reread() error {
	j.x.Writer.Refresh()
	latest, err := recordOf(j.x.Writer, j.Cell.Name)
	if err == nil {
		j.Record = latest
	}
	return err
}

// fail records the error of a cell that has no job out.
func (j *jobCell) fail(cause error) error {
	if err := j.reread(); err != nil {
		return err
	}
	j.progress.Status = planner.Failed
	return j.Fail(cause)
}

// close shuts the job out, and leaves the cell Open.
func (j *jobCell) close() error {
	j.relay()
	if err := j.archive(j.ticket); err != nil {
		return err
	}
	j.submittedJob, j.progress.Status, j.x.changed, j.x.full = submittedJob{status: j.status}, planner.Open, true, false
	return nil
}

// archive closes a ticket, and takes the last of its files and its logs into the run. It can be repeated.
func (j *jobCell) archive(t *spool.Ticket) error {
	cell := j.Cell.Name
	if err := t.Close(func(files []record.HandedIn) error {
		if err := j.x.Writer.Adopt(cell, files[min(j.adopted, len(files)):]); err != nil {
			return err
		}
		return j.x.Writer.RemoveOrphansOf([]string{cell})
	}); err != nil {
		return err
	}
	return j.x.keepLogs(t)
}

// completeTrials counts a cell's complete trials, and the machines that they ran on.
func completeTrials(r record.CellRecord) (trials, machines int) {
	seen := map[string]bool{}
	for _, t := range r.Trials() {
		if t.Status == row.Complete {
			trials++
			seen[t.Machine] = true
		}
	}
	return trials, len(seen)
}

// OnLoopback reports whether a URL is of this machine.
func OnLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
