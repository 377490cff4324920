package slurm

import (
	"regexp"
	"strings"

	"assay/internal/batch"
)

// The reason is free text, so it comes last.
const queueFormat = "%i|%T|%N|%j|%r"

var (
	queueLine = regexp.MustCompile(`^(\d+)\|([A-Z_]+)\|([^|]*)\|([^|]*)\|(.*)$`)
	stuck     = regexp.MustCompile(`(?i)requeued.held|JobHoldMaxRequeue`)
	unfit     = regexp.MustCompile(`^(Partition(Config|(Time|Node)Limit)|DependencyNeverSatisfied|BadConstraints|MaxMemPerLimit|` +
		`Invalid(Account|QOS)|(Account|QOS)NotAllowed|QOSMin|(QOS|Assoc)Max\w*Per(Job|Node))`)
	needsPerson = regexp.MustCompile(`^(Partition(Down|Inactive)|JobHeld)`)
	nodeAway    = regexp.MustCompile(`^(ReqNodeNotAvail|NodeDown|Nodes.required.for.job.are.DOWN)`)
)

// A state that is not listed counts as queued, since taking a live job for ended would submit its cell twice.
var states = map[string]batch.State{
	"CONFIGURING": batch.Running, "RUNNING": batch.Running, "SUSPENDED": batch.Running, "STOPPED": batch.Running, "SIGNALING": batch.Running,
	"COMPLETING": batch.Ending, "STAGE_OUT": batch.Ending,
	"COMPLETED": batch.Succeeded, "CANCELLED": batch.Cancelled, "TIMEOUT": batch.TimedOut,
	"FAILED": batch.Lost, "PREEMPTED": batch.Lost, "DEADLINE": batch.Lost, "OUT_OF_MEMORY": batch.Lost,
	"NODE_FAIL": batch.NodeLost, "BOOT_FAIL": batch.NodeLost, "SPECIAL_EXIT": batch.Stuck,
	"RESV_DEL_HOLD": batch.Unfit,
}

func parseQueue(out, prefix string) []batch.Status {
	var jobs []batch.Status
	for line := range strings.Lines(out) {
		field := queueLine.FindStringSubmatch(strings.TrimSpace(line))
		if field == nil || !strings.HasPrefix(field[4], prefix) {
			continue
		}
		job := batch.Status{ID: field[1], State: states[field[2]], Node: field[3], Name: field[4], Text: strings.ToLower(field[2])}
		switch reason := field[5]; {
		case job.State == batch.Unfit:
			job.Text += " (" + reason + ")"
		case job.State != batch.Queued && job.Node != "":
			job.Text += " on " + job.Node
		case job.State == batch.Queued && reason != "None":
			switch job.Text += " (" + reason + ")"; {
			case stuck.MatchString(reason):
				job.State = batch.Stuck
			case nodeAway.MatchString(reason):
				job.State = batch.NodeAway
			case unfit.MatchString(reason):
				job.State = batch.Unfit
			case needsPerson.MatchString(reason):
				job.Text += "; it waits until a person releases the job or opens the partition"
			}
		}
		jobs = append(jobs, job)
	}
	return jobs
}
