package slurm

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	oneJob   = "each cell is one job that assay submits and watches"
	ownFiles = "the job's output is kept in the run, under data/logs"
	ownEnv   = "a job needs the environment that assay has"
	alone    = "a cell has its nodes to itself, since a neighbour would change its timings"
)

// reserved are the options that would defeat ours, each with the reason.
var reserved = map[string]string{
	"wrap": oneJob, "array": oneJob, "wait": oneJob, "test-only": oneJob, "parsable": oneJob, "quiet": oneJob,
	"help": oneJob, "usage": oneJob, "version": oneJob, "uid": oneJob, "gid": oneJob,
	"output": ownFiles, "error": ownFiles, "input": ownFiles, "open-mode": ownFiles,
	"export": ownEnv, "export-file": ownEnv, "get-user-env": ownEnv,
	"exclusive": alone, "oversubscribe": alone, "nodes": alone,
	"job-name": "assay finds its jobs by their names, and `comment` is free for a label",
	"chdir":    "a server starts in the experiment's folder",
	"signal":   "a job needs no warning to keep its trials",
	"clusters": "assay watches one cluster, that of the machine where it runs",
}

// switches are the options that can stand without a value. Any other would take the next argument for its own.
var switches = []string{
	"contiguous", "hold", "ignore-pbs", "nice", "no-kill", "no-requeue", "overcommit", "propagate", "reboot", "requeue", "spread-job", "use-min-nodes",
}

var longName = regexp.MustCompile(`^[a-z][a-z0-9-]+$`)

// CheckOption says why a user's sbatch option cannot be honoured. It never quotes the value.
func CheckOption(name string, value any) error {
	text := fmt.Sprint(value)
	if name == "exclusive" && value == true {
		return nil
	}
	if name == "nodes" {
		if n, err := strconv.Atoi(text); err != nil || n < 1 {
			return errors.New("must be one whole number, since the price and the cards are those of all nodes together")
		}
		return nil
	}
	if !longName.MatchString(name) {
		return errors.New(`is not the long name of an sbatch option; write it without the leading dashes, as in "cpus-per-task"`)
	}
	if why := reserved[name]; why != "" {
		return fmt.Errorf("cannot be set: %s; remove it", why)
	}
	// sbatch takes any unique start of a name for the name.
	for _, whole := range slices.Sorted(maps.Keys(reserved)) {
		if strings.HasPrefix(whole, name) {
			return fmt.Errorf("is short for %s, which cannot be set: %s; remove it", whole, reserved[whole])
		}
	}
	switch _, isBool := value.(bool); {
	case isBool && !slices.Contains(switches, name), text == "":
		return errors.New("needs a value, as text or a number")
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("holds a line break or another control character; remove it")
	}
	return nil
}

// arguments are options that have passed CheckOption, one argument each.
func arguments(options map[string]any) []string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options[name]; {
		case reserved[name] != "":
		case value == true:
			args = append(args, "--"+name)
		case value == false && name == "requeue":
			args = append(args, "--no-requeue")
		case value != false:
			args = append(args, fmt.Sprintf("--%s=%v", name, value))
		}
	}
	return args
}

// ignoredVariables names the variables of an environment that stand for reserved options, and that Slurm's commands are not given.
func ignoredVariables(environ []string) []string {
	var names []string
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); overruled(name) {
			names = append(names, name)
		}
	}
	return names
}

func overruled(variable string) bool {
	option, ok := strings.CutPrefix(variable, "SBATCH_")
	option = strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(option, "_INX"), "_", "-"))
	return ok && reserved[option] != "" || variable == "SLURM_CLUSTERS"
}

// environment also leaves out the variables that filter squeue or scancel, and the count of a job that we may be running in.
func environment(environ []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return overruled(name) || strings.HasPrefix(name, "SQUEUE_") || strings.HasPrefix(name, "SINFO_") || strings.HasPrefix(name, "SCANCEL_") || name == restartCount
	})
}
