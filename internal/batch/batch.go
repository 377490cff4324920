// Package batch is what a run and a cluster's scheduler say to each other, in no scheduler's own terms.
package batch

import (
	"context"
	"errors"
	"io"
)

// Job is one program to run on a node that it has to itself.
type Job struct {
	// Name is unique, so that a job can be found whose id was never learnt.
	Name string
	// Options are the user's, in the scheduler's terms.
	Options map[string]any
	// Command is executed as it is, with the submitter's environment and Env.
	Command, Env []string
	// Dir is the working folder, and Output the file that the job's output is added to.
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
	Lost // it failed, was pre-empted, or is no longer known
)

// Ended reports whether the scheduler is done with the job.
func (s State) Ended() bool { return s >= Succeeded }

// Status is what the scheduler knows of a job.
type Status struct {
	ID, Name, Node string
	State          State
	// Text is the state in the scheduler's own words.
	Text string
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

// Work is what a job's program does with the folder that it is given. Package pipeline
// sets it: the command needs it, and no user of that package should come to depend on it.
var Work func(ctx context.Context, folder string, log io.Writer) error
