package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/cue"
	"assay/pipeline"
)

const runHelp = "RUN is an id, a unique start or end of one, \"latest\", a run's folder or URL, an archive, or a commit:\nits hash, a branch, a tag or a name like HEAD~1."

// format is the value of --format.
type format struct {
	name    string
	choices []string
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("choose among %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}

// forMachines reports whether the output must be one table and nothing else.
func (f *format) forMachines() bool { return f.name != "table" && f.name != "md" }

func (f *format) terminal() render.Terminal { return render.Terminal{Format: f.name} }

func (f *format) printer(cmd *cobra.Command) render.Printer {
	return render.Printer{W: cmd.OutOrStdout(), Format: f.name}
}

func formatFlag(cmd *cobra.Command, more ...string) *format {
	f := &format{name: "table", choices: slices.Concat(render.Formats, more)}
	checkStdout(cmd)
	cmd.Flags().Var(f, "format", strings.Join(f.choices, ", "))
	completeFlag(cmd, "format", oneOf(f.choices...))
	return f
}

// storeFlag is the value of --store.
type storeFlag struct {
	dir string
	cmd *cobra.Command
}

func addStoreFlag(cmd *cobra.Command) *storeFlag {
	s := &storeFlag{cmd: cmd}
	cmd.Flags().StringVar(&s.dir, "store", "", "the store's `DIR`, or s3://BUCKET/PREFIX (default: artifacts/runs here, or in this repository)")
	completeFlag(cmd, "store", anyFolder)
	if strings.Contains(cmd.Use, "RUN") {
		cmd.ValidArgsFunction = completeEach(s.completeRuns)
	}
	return s
}

func (s *storeFlag) open() (*artifacts.Store, error) {
	if info, err := os.Stat(s.dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("--store: %s is a file; name a folder of runs, or give an archive as the RUN", s.dir)
	}
	return artifacts.NewStore(s.dir)
}

// withRun calls use on the run that the first argument names, or on the latest.
func (s *storeFlag) withRun(args []string, use func(*artifacts.Store, *artifacts.Run) error) error {
	store, err := s.open()
	if err != nil {
		return err
	}
	ref := append(args, "latest")[0]
	run, err := store.Open(ref)
	if err != nil {
		return err
	}
	defer run.Close()
	noteChoice(s.cmd, ref, store.OfCommit(ref))
	return use(store, run)
}

// refuseTogether refuses a flag beside any of the others.
func refuseTogether(cmd *cobra.Command, flag string, others ...string) error {
	if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 && cmd.Flags().Changed(flag) {
		return usageError(cmd, fmt.Errorf("--%s and --%s do not go together", flag, others[i]))
	}
	return nil
}

// experimentFlags choose what part of an experiment is meant.
type experimentFlags struct {
	pipeline.Options
	tags []string
}

func addTagFlag(cmd *cobra.Command, tags *[]string) {
	cmd.Flags().StringArrayVarP(tags, "tag", "t", nil, "set a CUE @tag, as `NAME=VALUE`")
}

func addExperimentFlags(cmd *cobra.Command) *experimentFlags {
	f := &experimentFlags{}
	f.Program, _ = os.Executable()
	cmd.Flags().StringSliceVar(&f.Only, "only", nil, "only these `STAGES`, among cold, warm, noise, sweep, quality and fidelity")
	cmd.Flags().StringVar(&f.Cells, "cells", "", "only cells whose name, or a part of it, matches this `GLOB`")
	cmd.Flags().Var(reuseFlag{&f.Options}, "reuse", "measure only the cells that differ from the latest finished run's, or with =`RUN` another's")
	cmd.Flags().Lookup("reuse").NoOptDefVal = "latest"
	addTagFlag(cmd, &f.tags)
	cmd.ValidArgsFunction = completeEach(filesEnding("cue"))
	completeFlag(cmd, "only", completeStages)
	completeFlag(cmd, "cells", f.completeCells)
	return f
}

// reuseFlag is the value of --reuse, which sets the options itself.
type reuseFlag struct{ *pipeline.Options }

func (f reuseFlag) String() string { return f.ReuseRun }
func (f reuseFlag) Type() string   { return "RUN" }

func (f reuseFlag) Set(ref string) error {
	if f.Reuse, f.ReuseRun = true, ref; ref == "latest" {
		f.ReuseRun = ""
	}
	return nil
}

func (f *experimentFlags) load(path string) (*cue.Experiment, error) {
	return cue.Load(path, f.tags...)
}
