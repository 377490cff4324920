// Package slurm submits, lists and cancels jobs with sbatch, squeue and scancel. It needs no accounting.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"assay/internal/batch"
	"assay/internal/spec"
)

// script is every job's. All that differs between jobs is an argument, which neither a shell nor sbatch's reader of directives parses.
const script = "#!/bin/sh\nexec \"$@\"\n"

const (
	restartCount = "SLURM_RESTART_COUNT"
	// patience is longer than sbatch's own retries at a busy controller.
	patience = 3 * time.Minute
)

// Cluster is the one that this machine's Slurm commands reach.
type Cluster struct{}

// Dialect implements batch.Scheduler.
func (Cluster) Dialect() batch.Dialect {
	return batch.Dialect{
		Name: "Slurm", Field: "slurm", Programs: []string{"sbatch", "squeue", "scancel"}, CancelProgram: "scancel",
		TimeOption: "time", NodeOption: "nodelist", IgnoredVariables: ignoredVariables(os.Environ()),
		QueueOptions: []string{
			"account", "begin", "comment", "deadline", "dependency", "exclude", "hold", "mail-type", "mail-user",
			"nice", "no-requeue", "qos", "requeue", "reservation", "time", "time-min",
		},
	}
}

// Options implements batch.Scheduler.
func (Cluster) Options(h *spec.Hardware) map[string]any { return h.Slurm }

// Here implements batch.Scheduler.
func (Cluster) Here() batch.Place {
	restarts, _ := strconv.Atoi(os.Getenv(restartCount))
	return batch.Place{ID: os.Getenv("SLURM_JOB_ID"), Node: os.Getenv("SLURMD_NODENAME"), Restarts: restarts}
}

func submission(job batch.Job) []string {
	args := arguments(job.Options)
	if job.Node != "" {
		args = append(args, "--nodelist="+job.Node)
	}
	args = append(args, "--job-name="+job.Name, fmt.Sprint("--nodes=", spec.Hardware{Slurm: job.Options}.Nodes()), "--exclusive", "--export=ALL", "--chdir="+job.Dir,
		"--output="+literalPath(job.Output), "--open-mode=append", "--parsable", "/dev/stdin")
	return append(args, job.Command...)
}

// literalPath keeps a path from being read as a pattern. In one with a backslash, Slurm expands nothing, and unescapes.
func literalPath(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,=+@%-]+$`)

// Script is what Submit does, written as a shell command for people to read.
func (Cluster) Script(job batch.Job) string {
	text := "sbatch"
	for _, arg := range submission(job) {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		text += " \\\n  " + arg
	}
	return text + " <<'END'\n" + script + "END\n"
}

var (
	// After these the controller may have the job, or may take it later.
	unanswered = regexp.MustCompile(`(?i)socket timed out|unable to contact slurm controller|zero bytes were|temporarily un|` +
		`connection (refused|reset|failure)|communication (\w+ )?failure|standby mode|unexpected message|protocol authentication`)
	full      = regexp.MustCompile(`(Max|Grp)SubmitJob`)
	submitted = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)
)

// Submit returns the job's id. After an error that is no batch.Refusal, the job may exist all the same.
func (Cluster) Submit(ctx context.Context, job batch.Job) (string, error) {
	out, err := call(ctx, script, job.Env, "sbatch", submission(job)...)
	var failure *commandError
	if errors.As(err, &failure) && failure.exited && !unanswered.MatchString(failure.text) {
		return "", &batch.Refusal{Message: failure.text, Full: full.MatchString(failure.text)}
	} else if err != nil {
		return "", err
	}
	// A site's wrapper may print more than the id.
	match := submitted.FindStringSubmatch(out)
	if match == nil {
		return "", fmt.Errorf("sbatch printed no job id, but %q", out)
	}
	return match[1], nil
}

// List returns this user's jobs whose names have the prefix, and those that ended for as long as the controller remembers them.
func (Cluster) List(ctx context.Context, prefix string) ([]batch.Status, error) {
	out, err := call(ctx, "", nil, "squeue", "--noheader", "--all", "--states=all", "--user="+strconv.Itoa(os.Getuid()), "--format="+queueFormat)
	return parseQueue(out, prefix), err
}

// Cancel asks for the jobs' end, and does not wait for it.
func (Cluster) Cancel(ctx context.Context, ids []string) error {
	_, err := call(ctx, "", nil, "scancel", append([]string{"--quiet"}, ids...)...)
	return err
}

type commandError struct {
	text   string
	exited bool
}

func (e *commandError) Error() string { return e.text }

func call(ctx context.Context, input string, env []string, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	cmd.Env = slices.Concat(environment(os.Environ()), env)
	// Ctrl-C is for us to act on, not for a command that is half-way through.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	if err := cmd.Run(); err != nil {
		text := cmp.Or(strings.TrimSpace(stderr.String()), program+": "+err.Error())
		return "", &commandError{text, cmd.ProcessState == nil && ctx.Err() == nil || cmd.ProcessState != nil && cmd.ProcessState.ExitCode() > 0}
	}
	return stdout.String(), nil
}
