// Package batch is what a run and a cluster's scheduler say to each other, in no scheduler's own terms.
package batch

import (
	"context"
	"errors"
	"time"

	"assay/internal/row"
	"assay/internal/spec"
)

// Scheduler is all that a run asks of a cluster, besides that its nodes reach the store.
type Scheduler interface {
	Dialect() Dialect
	// Options are those that the hardware gives this scheduler, and nil if its cells are not this scheduler's.
	Options(*spec.Hardware) map[string]any
	// Here is the job that this process runs in, if any.
	Here() Place
	// Facts are what a run records of that job: where it is, and whether it has its node to itself.
	Facts(context.Context) []row.Fact
	// Submit fails with a *Refusal, or else leaves it open whether the job exists.
	Submit(context.Context, Job) (id string, err error)
	// List has every job with the prefix that has not ended, and may have some that have.
	List(ctx context.Context, namePrefix string) ([]Status, error)
	Cancel(ctx context.Context, ids []string) error
	// Script shows people what Submit would do.
	Script(Job) string
}

// Remote is a Scheduler whose jobs share neither our files nor our environment, and stay listed until they are cancelled.
type Remote interface {
	Scheduler
	// Serving gives the scheduler that reaches the clusters of these cells, and brings the program to their jobs.
	Serving(program string, cells []*spec.Cell) Remote
	// Sees reports whether the hardware's jobs find a path of this machine's in the same place.
	Sees(h *spec.Hardware, path string) bool
	// CopiesCredentials reports whether they are to be given ours, and have none of their own.
	CopiesCredentials(*spec.Hardware) bool
	// CancelCommand shows people what Cancel would do.
	CancelCommand(ids []string) string
}

// Dialect is a scheduler's own words, for checks and messages.
type Dialect struct {
	// Name is the scheduler's, and Field that of its options in an experiment's hardware.
	Name, Field string
	// Programs must be on PATH. CancelProgram ends the jobs whose ids follow it.
	Programs      []string
	CancelProgram string
	// TimeOption limits a job's time, and NodeOption names its node.
	TimeOption, NodeOption string
	// QueueOptions decide when a job runs, for how long and on whose account, but not on what.
	QueueOptions []string
	// IgnoredVariables are set in this process, and kept from its jobs.
	IgnoredVariables []string
}

// Job is one program to run, on a node that it has to itself if the cluster can see to that.
type Job struct {
	// Name is unique, so that a job can be found whose id was never learnt. It starts with the Prefix that List is given.
	Name, Prefix string
	// Cell is the one that the job measures.
	Cell *spec.Cell
	// Options are the user's, in the scheduler's terms.
	Options map[string]any
	// Command is executed as it is, with Env, which is secret. Unless the scheduler is Remote, it has our environment too.
	Command, Env []string
	// Dir is the working folder, and Output the file that the job's output is added to. A Remote has use for neither.
	Dir, Output string
	// Node, if set, is the only node that will do.
	Node string
}

// State is how far a job has come.
type State int

// The states. From Succeeded on, a job has ended for good.
const (
	Queued   State = iota
	NodeAway       // queued for nodes that are out of service, or promised to others
	Unfit          // queued, but asks for more than the cluster allows
	Stuck          // held after a failure, and will not start by itself
	Running
	Ending // it may yet be queued again
	Succeeded
	Cancelled
	TimedOut
	NodeLost
	Lost     // it failed, was pre-empted, or is no longer known
	Hopeless // it failed as any other job for its cell would
)

// Ended reports whether the scheduler is done with the job.
func (s State) Ended() bool { return s >= Succeeded }

// Status is what the scheduler knows of a job.
type Status struct {
	ID, Name, Node string
	State          State
	// Text is the state in the scheduler's own words.
	Text string
	// Detail, if set, says more of what is wrong, and what to do about it.
	Detail string
	// Patience, if set, replaces the usual time for which a job may be Unfit or NodeAway.
	Patience time.Duration
}

// Place is where a job finds itself.
type Place struct {
	ID, Node string
	// Restarts counts the times that the scheduler has queued this job again.
	Restarts int
}

// Refusal is a submission that was turned down, as opposed to one that got no answer.
type Refusal struct {
	Message string
	// Full means that the user has as many jobs as the cluster allows.
	Full bool
}

func (r *Refusal) Error() string { return r.Message }

// ErrDetach leaves a run's jobs running, when it is the cause of the run's cancelled context.
var ErrDetach = errors.New("detached")
