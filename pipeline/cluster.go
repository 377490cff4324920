package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"assay/artifacts"
	"assay/internal/batch"
	"assay/internal/batch/slurm"
	"assay/internal/batch/spool"
	"assay/internal/lib/progress"
	"assay/internal/record"
	"assay/internal/spec"
)

// scheduler is all that a run asks of a cluster, besides a file system that its nodes share with us.
type scheduler interface {
	// Submit fails with a *batch.Refusal, or else leaves it open whether the job exists.
	Submit(context.Context, batch.Job) (id string, err error)
	// List has every job with the prefix that has not ended, and may have some that have.
	List(ctx context.Context, namePrefix string) ([]batch.Status, error)
	Cancel(ctx context.Context, ids []string) error
	// Script shows people what Submit would do.
	Script(batch.Job) string
}

// cluster is a scheduler, and how patient to be with it.
type cluster struct {
	scheduler
	// The pause between two looks at the queue grows from the first to the second while nothing changes.
	leastPause, mostPause time.Duration
	// outage is how long the scheduler may fail to answer, and farewell how long cancelled jobs get to end.
	outage, farewell time.Duration
	// A job that fits no node is given up after unfit. One stops asking for its node after nodeAway, which
	// is long because a node that is only promised to another job looks the same as one that is down.
	unfit, nodeAway time.Duration
	// lag is how late a file that another machine wrote may show.
	lag time.Duration
}

var slurmCluster = cluster{
	scheduler: slurm.Cluster{}, leastPause: 500 * time.Millisecond, mostPause: 15 * time.Second,
	outage: 30 * time.Minute, farewell: time.Minute, lag: 2 * time.Minute,
	unfit: 5 * time.Minute, nodeAway: time.Hour,
}

const defaultJobs = 8

func init() {
	batch.Work = func(ctx context.Context, folder string, log io.Writer) error {
		withheld := os.Getenv(withheldVariable)
		// The server has no business with it.
		_ = os.Unsetenv(withheldVariable)
		w := worker{ticket: spool.Ticket(folder), place: slurm.Here(), withheld: withheld, log: log, lag: slurmCluster.lag, grace: 2 * time.Second}
		return w.work(ctx)
	}
}

// remote reports whether a cell is measured by a batch job, and not by this process.
func (j *job) remote(c *spec.Cell) bool { return c.Hardware.Slurm != nil && !j.onNode }

func (j *job) cellsWhere(remote bool) []*spec.Cell {
	return slices.DeleteFunc(slices.Clone(j.cells), func(c *spec.Cell) bool { return j.remote(c) != remote })
}

// with is the job for only some of its cells.
func (j *job) with(cells ...*spec.Cell) *job {
	part := *j
	part.cells, part.whole = cells, cmp.Or(j.whole, j)
	return &part
}

// measureAll leaves this machine's cells for last, so that none is timed while we watch a queue or share its server with a job.
func (j *job) measureAll(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	local := j.cellsWhere(false)
	if len(local) < len(j.cells) {
		if err := j.coordinate(ctx, w, reporter); err != nil || len(local) == 0 {
			return err
		}
	}
	return j.with(local...).measure(ctx, w, reporter)
}

// claim is nil if this process is the run's only writer.
func (j *job) claim() *record.Claim {
	if local := j.cellsWhere(false); len(local) < len(j.cells) {
		return &record.Claim{Cells: j.with(local...).cellNames()}
	}
	return nil
}

func jobPrefix(runID string) string { return "assay-" + runID + "-" }

func (j *job) batchJob(c *spec.Cell, runID string, t spool.Ticket) batch.Job {
	return batch.Job{
		Name: jobPrefix(runID) + t.Name(), Options: c.Hardware.Slurm,
		Command: []string{j.Program, "job", string(t)}, Dir: string(t), Output: t.Output(),
	}
}

// script has words in capitals for what is known only once there is a run.
func (j *job) script(c *spec.Cell, position int) string {
	if !j.remote(c) {
		return ""
	}
	return j.secrets.Known(j.cluster.Script(j.batchJob(c, "RUN", spool.TicketFor("STORE/.jobs/RUN", position, 1))))
}

func (j *job) clusterObstacles(p *problems, c *spec.Cell) {
	field := c.Path("hardware", "slurm")
	for name, value := range c.Hardware.Slurm {
		if text := fmt.Sprint(value); j.secrets.Echoes(text) != text {
			p.add(j.Experiment, append(field, name), "holds a credential, which everyone on the cluster could read; remove it")
		}
	}
	if _, ok := j.cluster.scheduler.(slurm.Cluster); !ok {
		return
	}
	j.programObstacle(p, field)
	if i := slices.IndexFunc(slurm.Programs, func(name string) bool { return !j.runnable(name) }); i >= 0 {
		p.add(j.Experiment, field, "cannot find the program %s; run on a login node of the cluster, or remove slurm to measure this machine", slurm.Programs[i])
	}
}

// queueing are the sbatch options that decide when a job runs, for how long and on whose account, but not on what.
var queueing = []string{
	"account", "begin", "comment", "deadline", "dependency", "exclude", "hold", "mail-type", "mail-user",
	"nice", "no-requeue", "qos", "requeue", "reservation", "time", "time-min",
}

// freeOptions tells the sbatch options that may change on a resume. All may, for hardware that a sealed run measured nothing on.
func (j *job) freeOptions(ctx context.Context, earlier *artifacts.Run) func(path []string) bool {
	untried := map[string]bool{}
	if earlier.Sealed() && j.claim() != nil {
		table, err := earlier.Query(ctx, "select hardware from cells where hardware not in (select hardware from cells join trials using (cell))")
		if err == nil {
			for _, c := range table.Records() {
				untried[c.Text("hardware")] = true
			}
		}
	}
	return func(path []string) bool {
		return under(path, "matrix.hardware.*.slurm.*") && (untried[path[2]] || slices.Contains(queueing, path[4])) ||
			under(path, "cells.*.hardware.slurm.*") && (untried[strings.Split(path[1], "/")[3]] || slices.Contains(queueing, path[4]))
	}
}
