// Command assay finds the configuration that serves a language model cheapest inside a latency budget.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	// An experiment may name a time zone on a machine that has no table of them.
	_ "time/tzdata"

	"github.com/spf13/cobra"

	"assay/internal/batch"
	"assay/internal/lib/interrupt"
	"assay/internal/lib/words"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitGate        = 3
	exitInterrupted = 130
)

// windDown lets the programs that a command has started be killed with its context.
const windDown = 100 * time.Millisecond

func main() {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals, ended := make(chan os.Signal, 1), make(chan int, 1)
	signal.Notify(signals, interrupts()...)
	go func() { ended <- run(ctx, os.Args[1:], os.Stdout, os.Stderr) }()
	select {
	case status := <-ended:
		// The copies of a bucket's files last until now.
		interrupt.Exit(status)
	case first := <-signals:
		// A second Ctrl-C ends us at once; the servers' watchdogs then stop them.
		signal.Stop(signals)
		var giveUp <-chan time.Time
		if interrupt.Seize() {
			giveUp = time.After(windDown)
		}
		if first == os.Interrupt {
			cancel(nil)
		}
		// A logout or a shutdown of this machine is no reason to end jobs on others.
		cancel(batch.ErrDetach)
		select {
		case status := <-ended:
			interrupt.Exit(status)
		case <-giveUp:
			fmt.Fprintln(os.Stderr, "assay: interrupted")
			interrupt.Exit(exitInterrupted)
		}
	}
}

func interrupts() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for it would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// exit is an error with its own status. Any other error is bad input or usage.
type exit struct {
	status int
	error
}

func (e exit) Unwrap() error { return e.error }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	failure := exit{status: exitBadInput}
	if !errors.As(err, &failure) && ctx.Err() != nil {
		failure.status, err = exitInterrupted, errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "assay:", words.Printable(err.Error(), '\n', '\t'))
	return failure.status
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "assay",
		Short: "Find the cheapest way to serve a model inside a latency budget",
		Long: `assay measures a matrix of serving configurations, and says which is cheapest per request
while it holds the latency budget and the quality floor, and whether the gap exceeds the noise.

Start with:  assay try URL
or, with no server:  assay init && assay run experiment.cue

Exit status: 0 done; 1 a cell could not be measured, or an audit failed; 2 bad input or usage;
3 a gate failed; 130 interrupted.`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Measure:", []*cobra.Command{tryCommand(), initCommand(), planCommand(), runCommand(), workloadCommand(), importCommand(), simCommand()}},
		{"Read:", []*cobra.Command{runsCommand(), showCommand(), reportCommand(), queryCommand(), compareCommand(), historyCommand(), whatIfCommand(), fleetCommand(), deriveCommand()}},
		{"Keep:", []*cobra.Command{exportCommand(), auditCommand(), retractCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(schemaCommand(), versionCommand(), jobCommand(), memberCommand())
	root.SetVersionTemplate("{{.Version}}\n")
	refuseUnknownTopics(root)
	return root
}

// refuseUnknownTopics makes `help` and `completion` fail on a name that they lack, where cobra prints help and succeeds.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error {
				return usageError(cmd, errors.New("name a shell: bash, zsh, fish or powershell"))
			}
			cmd.Args = cobra.ArbitraryArgs
		}
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s; see `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

// arguments accepts from least to most of them.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usageError(cmd, errors.New("an argument is missing"))
		}
		if len(args) > most {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
