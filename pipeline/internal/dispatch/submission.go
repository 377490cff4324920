package dispatch

import (
	"os"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/version"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
)

func jobPrefix(runID string) string { return "assay-" + runID + "-" }

func batchJob(s batch.Scheduler, program, runID string, c *spec.Cell, ticket, location string) batch.Job {
	return batch.Job{
		Name: jobPrefix(runID) + ticket, Prefix: jobPrefix(runID), Cell: c, Options: s.Options(&c.Hardware),
		Command: []string{program, "job", location}, Dir: location, Output: location + "/" + spool.OutputFile,
	}
}

// Script shows how the cell at a position would be submitted. It has words in capitals for what is known only once there is a run.
func Script(s batch.Scheduler, program string, c *spec.Cell, position int) string {
	ticket := spool.Spool{}.Ticket(position, 1).Name()
	job := batchJob(s, program, "RUN", c, ticket, "SPOOL/"+ticket)
	job.Env = []string{WithheldVariable + "=SECRETS"}
	return s.Script(job)
}

// submission is what the ticket tells the cell's next job, and what the scheduler is asked for.
func (j *jobCell) submission(ticket *spool.Ticket, step planner.Step) (jobSpec, batch.Job) {
	x, name := j.x, j.Cell.Name
	order := jobSpec{Tool: version.Tool(), Experiment: x.experiment, history: j.history, Assignment: Assignment{
		Run: x.Writer.Address(), Cell: name, Stages: step.Stages, Turn: step.Turn, Dir: j.Experiment.Dir, Pins: x.Batch.Pins[name],
	}}
	job := batchJob(x.scheduler, x.Batch.Program, x.ID, j.Cell, ticket.Name(), ticket.Location())
	job.Env, job.Node = append([]string{WithheldVariable + "=" + x.withheld}, x.Batch.Env[name]...), j.Node
	if order.KeepsOutput = x.remote != nil || !ticket.Files.IsFolder(); order.KeepsOutput {
		job.Dir, job.Output = j.Experiment.Dir, os.DevNull
	}
	if x.remote != nil && !x.remote.Sees(&j.Cell.Hardware, order.Dir) {
		order.Dir = ""
	}
	return order, job
}
