package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/stages"
)

// offeredRuns is as many as a shell can list on one screen.
const offeredRuns = 20

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

// completeEach completes the arguments in turn, and offers nothing past the last.
func completeEach(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](cmd, args, typed)
	}
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func filesEnding(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

var (
	anyFile   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	anyFolder = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

// completeStages offers the next name of a list with commas.
func completeStages(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	for _, stage := range stages.Measuring() {
		if !slices.Contains(strings.Split(before, ","), stage.Name()) {
			offers = append(offers, before+stage.Name())
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeCells offers the names along the axes of the experiment that the command line names.
func (f *experimentFlags) completeCells(_ *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		if experiment, err := f.load(args[0]); err == nil {
			for _, cell := range experiment.Cells() {
				offers = append(offers, strings.Split(cell.Name, "/")...)
			}
		}
	}
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
}

// completeRuns offers the newest runs that fit what is typed. If none does, the shell offers files.
func (s *storeFlag) completeRuns(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	var runs []*artifacts.Run
	if store, err := s.open(); err == nil {
		runs, _ = store.Runs()
	}
	if latest := "latest"; runs != nil && strings.HasPrefix(latest, typed) {
		offers = append(offers, latest)
	}
	for _, run := range runs {
		if info := run.Info; strings.HasPrefix(info.RunID, typed) && len(offers) <= offeredRuns {
			offers = append(offers, cobra.CompletionWithDesc(words.Printable(info.RunID),
				words.Printable(info.Experiment)+", "+info.StartedAt.Local().Format("2006-01-02 15:04")))
		}
	}
	return offers, cobra.ShellCompDirectiveKeepOrder
}

// completeFrom offers names that are read from the run that ref names.
func (s *storeFlag) completeFrom(ref *string, read func(*cobra.Command, *artifacts.Run) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		_ = s.withRunTolerating(func(error) {}, []string{*ref}, func(run *artifacts.Run) error {
			names, err := read(cmd, run)
			for _, name := range names {
				if strings.HasPrefix(name, typed) {
					offers = append(offers, words.Printable(name))
				}
			}
			return err
		})
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func cellsOf(cmd *cobra.Command, run *artifacts.Run) ([]string, error) {
	return result.ReadCellNames(cmd.Context(), queryOf(run))
}

func tablesOf(cmd *cobra.Command, run *artifacts.Run) ([]string, error) {
	table, err := run.Describe(cmd.Context(), "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, values := range table.Rows {
		names = append(names, fmt.Sprint(values[0]))
	}
	return names, nil
}

// completeSides offers what `compare` takes: the cells of a run, and runs.
func (s *storeFlag) completeSides(ref *string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		cells, _ := s.completeFrom(ref, cellsOf)(cmd, args, typed)
		runs, directive := s.completeRuns(cmd, args, typed)
		return append(cells, runs...), directive
	}
}
