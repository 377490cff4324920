package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/charset"
	"assay/internal/lib/interrupt"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/traffic/workload"
	"assay/internal/view"
	"assay/pipeline"
)

// tryFlags are what `try` is asked for.
type tryFlags struct {
	*starter
	e2e, ttft, tpot, length time.Duration
}

func tryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "try URL",
		Short: "Say in two minutes what an endpoint can take, and at what cost",
		Long: `Raises the load on a server that speaks OpenAI's protocol until 95 % of requests no longer meet the limits,
and confirms that edge if the time allows. It needs no file and no repository. It never has more than
--max-load requests in flight, and takes the load off as soon as the server refuses one.

With no limit given, a reply must end within 2 s, and 50 ms for each of its tokens.
It stores an ordinary run. "assay init --from latest" writes that run's experiment, to edit and go on from.`,
		Example: "  assay try http://127.0.0.1:8000\n  assay try http://127.0.0.1:8000 --price 2.99 --ttft 500ms --tpot 40ms\n" +
			"  assay try https://llm.example.com --api-key-env KEY --workload requests.csv --max-load 32 --for 5m",
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f, flags := tryFlags{starter: newStarter()}, cmd.Flags()
	f.addServerFlags(cmd)
	flags.DurationVar(&f.e2e, "e2e", 0, "the limit on the `TIME` to the end of a reply, such as 5s")
	flags.DurationVar(&f.ttft, "ttft", 0, "the limit on the `TIME` to the first token, such as 500ms")
	flags.DurationVar(&f.tpot, "tpot", 0, "the limit on the mean `TIME` for each later token, such as 40ms")
	flags.IntVar(&f.Input, "input", f.Input, "the `TOKENS` of each prompt")
	flags.IntVar(&f.Output, "output", f.Output, "the `TOKENS` of each reply")
	flags.StringVar(&f.File, "workload", "", "send the lengths or the prompts of this `FILE` instead")
	flags.IntVar(&f.MaxLoad, "max-load", 256, "never have more than `N` requests in flight")
	flags.DurationVar(&f.length, "for", 2*time.Minute, "end within this `TIME`")
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.URL = args[0]
		if err := f.check(cmd); err != nil {
			return err
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		experiment, err := f.experiment(cmd)
		if err != nil {
			return err
		}
		run, err := pipeline.Run(cmd.Context(), store, experiment, pipeline.Options{Only: []string{"sweep"}, Progress: cmd.ErrOrStderr()})
		if run == nil {
			return stopped(cmd, "", nil, err)
		}
		defer run.Close()
		return tried{cmd, run, storeFlag}.conclude(format, err)
	}
	return cmd
}

// These are the schema's.
const mostTokens, mostStreams = 100_000_000, 100_000

func (f *tryFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	f.Limits = map[string]time.Duration{"e2e": f.e2e, "ttft": f.ttft, "tpot": f.tpot}
	maps.DeleteFunc(f.Limits, func(metric string, _ time.Duration) bool { return !given(metric) })
	for _, metric := range slices.Sorted(maps.Keys(f.Limits)) {
		if f.Limits[metric] <= 0 {
			return fmt.Errorf("--%s must be longer than zero, such as 500ms", metric)
		}
	}
	switch {
	case given("price") && (!(f.Price > 0) || math.IsInf(f.Price, 1)):
		return errors.New("--price must be a number above zero: what the hardware costs for an hour")
	case min(f.Input, f.Output) < 1 || max(f.Input, f.Output) > mostTokens:
		return fmt.Errorf("--input and --output must be from 1 to %s tokens", words.Count(mostTokens))
	case given("tpot") && f.Output < 2:
		return errors.New("--tpot times the tokens after the first, so --output must be at least 2")
	case f.MaxLoad < 1 || f.MaxLoad > mostStreams:
		return fmt.Errorf("--max-load must be from 1 to %s", words.Count(mostStreams))
	case f.length < time.Second:
		return errors.New("--for must be at least 1s")
	case given("workload") && f.File == "":
		return errors.New("--workload names no file")
	}
	return refuseTogether(cmd, "workload", "input", "output")
}

// closing is the time that is kept for starting, for sealing the run and for its report.
const closing = 5 * time.Second

// experiment asks the server, says what is about to be done to it, and gives the time that is left to the search.
func (f *tryFlags) experiment(cmd *cobra.Command) (*cue.Experiment, error) {
	began := time.Now()
	traffic, err := f.readTraffic()
	if err != nil {
		return nil, err
	}
	// The run reads the file once more.
	reading := time.Since(began)
	if err := f.ask(cmd.Context(), min(askTimeout, f.length)); err != nil {
		return nil, err
	}
	f.Within = max(f.length-min(closing, f.length/2)-(time.Since(began)+reading).Truncate(time.Second), f.length/4)
	var byDefault string
	if len(f.Limits) == 0 {
		f.Limits["e2e"], byDefault = usualLimit(f.Output), ", by default; set yours with --e2e, --ttft or --tpot"
	}
	f.announce(cmd, traffic, byDefault)

	text, err := f.text()
	if err != nil {
		return nil, err
	}
	// The run keeps a copy. This one goes when the program ends.
	dir, err := interrupt.MkdirTemp("assay-try-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, experimentFile)
	if err := writeNew(path, text); err != nil {
		return nil, err
	}
	return cue.Load(path)
}

// readTraffic checks the workload's file, if there is one, and describes the requests.
func (f *tryFlags) readTraffic() (string, error) {
	if f.File == "" {
		return fmt.Sprintf("%d tokens in and %d out", f.Input, f.Output), nil
	}
	if info, err := os.Stat(f.File); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return "", fmt.Errorf("--workload: %s is read twice, so it cannot be a pipe; save it as a file", f.File)
	}
	options := workload.TraceOptions{Encoding: charset.Field("")}
	w, err := readWorkload(f.File, options, "")
	if err == nil && w.Sessions != nil {
		options.Sessions.Column, f.RowsAlone = "none", true
		if w, err = readWorkload(f.File, options, ""); err != nil || w.Sessions != nil {
			err = fmt.Errorf("%s holds recorded sessions, which take longer than a first look", f.File)
		}
	}
	if err != nil {
		return "", fmt.Errorf("--workload: %w\nfor more settings, write an experiment with `assay init --url`", err)
	}
	traffic := "the lengths of " + f.File
	if f.FileField = "trace"; w.Scripts != nil {
		f.FileField, traffic = "prompts", "the prompts of "+f.File
	}
	if f.RowsAlone {
		traffic += ", each row on its own and not in its session"
	}
	_, output := w.Lengths()
	f.Output = int(output.Percentile(95))
	f.File, err = filepath.Abs(f.File)
	return traffic, err
}

func (f *tryFlags) announce(cmd *cobra.Command, traffic, byDefault string) {
	var limits []string
	for _, metric := range slices.Sorted(maps.Keys(f.Limits)) {
		limits = append(limits, fmt.Sprintf("%s ≤ %s", metric, f.Limits[metric]))
	}
	model := f.Model
	if len(f.Others) > 0 && !cmd.Flags().Changed("model") {
		model += "; choose another with --model: " + strings.Join(words.AtMost(f.Others, 3), ", ")
	}
	for _, line := range [][2]string{
		{"server", f.address() + ", " + cmp.Or(strings.TrimSpace(f.Engine+" "+f.Version), "which does not name its engine")},
		{"model", model},
		{"requests", traffic},
		{"limit", "p95 " + strings.Join(limits, ", ") + byDefault},
		{"load", fmt.Sprintf("up to %s, for up to %s", words.Plural(f.MaxLoad, "stream"), words.Span(f.length))},
	} {
		fmt.Fprintf(cmd.ErrOrStderr(), "%-8s  %s\n", line[0], words.Printable(line[1]))
	}
	fmt.Fprintln(cmd.ErrOrStderr())
}

// tried is a run that `try` has made, whole or not.
type tried struct {
	cmd   *cobra.Command
	run   *artifacts.Run
	store *storeFlag
}

// command is one that the user may type next, on the same store.
func (t tried) command(text string) string {
	text = "assay " + strings.ReplaceAll(text, "RUN", view.ShortID(t.run.Info.RunID))
	if t.store.dir != "" {
		text += " --store " + shellQuote(t.store.dir)
	}
	return text
}

func (t tried) conclude(format *format, failure error) error {
	ctx, stderr := t.cmd.Context(), t.cmd.ErrOrStderr()
	if failure != nil {
		status := exitFailed
		if ctx.Err() != nil {
			status, failure = exitInterrupted, errors.New("interrupted")
		}
		return exit{status, fmt.Errorf("%w\nwhat was measured is kept in run %s; to go on:\n  %s\n  %s", failure, t.run.Info.RunID,
			t.command("init --from RUN"), t.command("run "+experimentFile+" --only sweep --resume=RUN"))}
	}
	if t.run.Status() == "partial" || format.forMachines() {
		found, err := result.ReadRun(ctx, queryOf(t.run))
		if err != nil {
			return exit{exitFailed, err}
		}
		for _, caveat := range found.Caveats {
			switch caveat.Kind {
			case "error":
				return exit{exitFailed, fmt.Errorf("the endpoint could not be measured%s\nto change the experiment:\n  %s", remedyFor(caveat.Text), t.command("init --from RUN"))}
			case "stopped", "output_length":
				fmt.Fprintln(stderr, "warning:", words.Printable(caveat.Text))
			}
		}
	}
	if err := printRun(t.cmd, format, t.run, conclusion(t.cmd)); err != nil {
		return exit{exitFailed, err}
	}
	if err := leaveReport(t.cmd, t.run); err != nil {
		return exit{exitFailed, err}
	}
	fmt.Fprintf(stderr, "to edit this experiment and go on from it: %s\n", t.command("init --from RUN"))
	return nil
}

var (
	deniesAccess = regexp.MustCompile(`HTTP 40[13]\b`)
	lacksChat    = regexp.MustCompile(`(?i)HTTP (404|405|501)\b|embedding|(not|n't) support (chat|generat)`)
)

// remedyFor is a postscript that says what the usual causes of a failed first request are.
func remedyFor(failure string) string {
	switch {
	case deniesAccess.MatchString(failure):
		return "; name the variable that holds its key with --api-key-env"
	case lacksChat.MatchString(failure):
		return `; it does not seem to take chat requests for this model` + "\n" + `for embeddings or plain completions, set api: "embeddings" or "completions" in the serving entry`
	}
	return ""
}
