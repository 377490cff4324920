package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/lib/words"
	"assay/internal/view"
)

// noteChoice says which of a commit's runs was taken, the first, where the user may have meant another.
func noteChoice(cmd *cobra.Command, ref string, runs []*artifacts.Run) {
	if runs == nil {
		return
	}
	note := func(format string, args ...any) {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", words.Printable(fmt.Sprintf(format, args...)))
	}
	taken := runs[0].Info
	if taken.Dirty && taken.Commit != "no-commit" {
		note("%s has no clean run of %q, so it stands for run %s, whose inputs are not all committed", ref, taken.Experiment, view.ShortID(taken.RunID))
	}
	var others []string
	for _, run := range runs[1:] {
		others = append(others, fmt.Sprintf("%s for %q", view.ShortID(run.Info.RunID), run.Info.Experiment))
	}
	if others != nil {
		note("%s stands for run %s of %q; it has other experiments, so name %s", ref, view.ShortID(taken.RunID), taken.Experiment, strings.Join(others, ", or "))
	}
}

// pairExperiments takes, for a side that is a commit, its run of an experiment that the other side has too.
func pairExperiments(cmd *cobra.Command, store *artifacts.Store, refs []string, sides *[2]artifacts.Side) {
	var choices [2][]*artifacts.Run
	for i, side := range sides {
		if choices[i] = store.OfCommit(refs[i]); choices[i] == nil {
			choices[i] = []*artifacts.Run{side.Run}
		}
	}
	for _, b := range choices[1] {
		alike := func(run *artifacts.Run) bool { return run.Info.Experiment == b.Info.Experiment }
		if a := slices.IndexFunc(choices[0], alike); a >= 0 {
			sides[0].Run, sides[1].Run = choices[0][a], b
			break
		}
	}
	for i, side := range sides {
		if others := slices.DeleteFunc(choices[i], func(run *artifacts.Run) bool { return run.Info.RunID == side.Run.Info.RunID }); len(others) > 0 {
			noteChoice(cmd, refs[i], append([]*artifacts.Run{side.Run}, others...))
		}
	}
}
