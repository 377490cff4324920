package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/lib/words"
)

// lookAt is withRun for a command that only shows a run: damage that leaves it readable is a warning.
func (s *storeFlag) lookAt(cmd *cobra.Command, args []string, use func(*artifacts.Run) error) error {
	warn := func(err error) { warnOfEach(cmd, err) }
	return s.withRunTolerating(warn, args, func(run *artifacts.Run) error {
		warn(artifacts.Damage(run)[0])
		return use(run)
	})
}

func (s *storeFlag) withRunTolerating(warn func(error), args []string, use func(*artifacts.Run) error) error {
	store, err := s.open()
	if err != nil {
		return err
	}
	ref := append(args, "latest")[0]
	run, err := store.Tolerant(warn).Open(ref)
	if err != nil {
		return err
	}
	defer run.Close()
	noteChoice(s.cmd, ref, store.Tolerant(func(error) {}).OfCommit(ref))
	return use(run)
}

// withAll calls use on the union of the store's runs, and then says what was left out of it.
func (s *storeFlag) withAll(cmd *cobra.Command, use func(*artifacts.Union) error) error {
	store, err := s.open()
	if err != nil {
		return err
	}
	union, err := store.All()
	if err != nil {
		return err
	}
	defer union.Close()
	err = use(union)
	if leftOut := union.LeftOut(); leftOut != nil {
		warnOfEach(cmd, leftOut, "left out:")
	}
	return err
}

// warnOfEach prints each line of an error, which may be nil, as a warning.
func warnOfEach(cmd *cobra.Command, problems error, lead ...string) {
	if problems == nil {
		return
	}
	for line := range strings.SplitSeq(problems.Error(), "\n") {
		fmt.Fprintln(cmd.ErrOrStderr(), strings.Join(append([]string{"warning:"}, lead...), " "), words.Printable(line))
	}
}
