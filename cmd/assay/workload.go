package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
	"assay/internal/traffic/workload"
)

func workloadCommand() *cobra.Command {
	trace := workload.TraceOptions{Encoding: charset.Flag("")}
	var promptColumn string
	cmd := &cobra.Command{
		Use:   "workload FILE|FOLDER",
		Short: "Describe a trace, a set of prompts, or sessions",
		Long: "Reads the file as a run would, and prints its counts, lengths, rate, burstiness and prefix sharing.\n" +
			"Each flag stands for the workload field that it names.",
		Example: "  assay workload requests.csv\n  assay workload requests.csv --input tokens_in --from 10m --to 20m",
		Args:    arguments(1, 1),
	}
	format, flags := formatFlag(cmd), cmd.Flags()
	flags.StringVar(&trace.Columns.Input, "input", "", "columns.input: the `COLUMN` of input lengths")
	flags.StringVar(&trace.Columns.Output, "output", "", "columns.output: the `COLUMN` of output lengths or caps")
	flags.StringVar(&trace.Columns.Time, "time", "", "columns.time: the `COLUMN` of arrival times, or none")
	flags.StringVar(&promptColumn, "prompt", "", "columns.prompt: the `COLUMN` of prompts")
	flags.StringVar(&trace.Sessions.Column, "session", "", "columns.session: the `COLUMN` of session ids, or none")
	flags.StringVar(&trace.Sessions.History, "history", "", "history: what a session's row holds of its prompt, `added` or whole")
	flags.StringVar(&trace.Encoding.Name, "encoding", "", "encoding: its `NAME`, such as windows-1252 (default UTF-8)")
	flags.StringVar(&trace.TimeUnit, "time-unit", "", "timeUnit: the `UNIT` of times that are numbers: s, ms, us or ns")
	flags.IntVar(&trace.BlockTokens, "block-tokens", 0, "blockTokens: the `TOKENS` in a prefix block")
	flags.DurationVar(&trace.From, "from", 0, "slice.from: start this `LONG` after the first row, such as 10m")
	flags.DurationVar(&trace.To, "to", 0, "slice.to: end this `LONG` after the first row")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		return refuseTogether(cmd, "prompt", "input", "time", "time-unit", "block-tokens", "from", "to")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if trace.From < 0 || flags.Changed("to") && trace.To <= trace.From || trace.BlockTokens < 0 {
			return errors.New("--from and --block-tokens cannot be negative, and --to must come after --from")
		}
		if h := trace.Sessions.History; h != "" && h != "added" && h != "whole" {
			return fmt.Errorf("--history is added or whole, not %q", h)
		}
		w, err := readWorkload(args[0], trace, promptColumn)
		if err != nil {
			return err
		}
		for _, warning := range w.Warnings() {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", fieldsAsFlags.Replace(warning))
		}
		return printShape(format, cmd, w)
	}
	return cmd
}

// fieldsAsFlags words a warning's advice for this command.
var fieldsAsFlags = strings.NewReplacer("with columns.", "with --", "with timeUnit", "with --time-unit",
	`history: "whole"`, "--history whole", `history: "added"`, "--history added", "give the file under prompts", "name its column with --prompt")

// readWorkload tells a trace from prompts by the flags, or else by the file.
func readWorkload(path string, trace workload.TraceOptions, promptColumn string) (*workload.Workload, error) {
	either := workload.TraceOptions{Columns: workload.Columns{Output: trace.Columns.Output}, Encoding: trace.Encoding, Sessions: trace.Sessions}
	if promptColumn == "" && (trace != either || workload.IsTrace(path, trace)) {
		return workload.ReadTrace(path, trace)
	}
	w, err := workload.ReadPrompts(path, workload.PromptOptions{PromptColumn: promptColumn, CapColumn: trace.Columns.Output, Encoding: trace.Encoding, Sessions: trace.Sessions})
	if !errors.Is(err, workload.ErrNoPrompts) || tabular.IsPlainText(path) {
		return w, err
	}
	if w, err = workload.ReadTrace(path, trace); err != nil {
		return nil, fmt.Errorf("%w\nif it holds prompts instead, name their column with --prompt", err)
	}
	return w, nil
}

var shapePercentiles = []struct {
	name string
	rank int
}{{"min", 0}, {"p50", 50}, {"p90", 90}, {"p95", 95}, {"p99", 99}, {"max", 100}}

func printShape(format *format, cmd *cobra.Command, w *workload.Workload) error {
	input, output := w.Lengths()
	if format.forMachines() {
		return render.Write(cmd.OutOrStdout(), format.name, shapeTable(w, input, output))
	}
	page, names := format.printer(cmd), []string{"input", "output"}
	for _, sentence := range shapeSentences(w, len(input)) {
		page.Say(sentence)
	}
	if w.Scripts != nil {
		names[1] = "output cap"
	}
	spread := &artifacts.Table{Columns: []string{"tokens", "total", "mean"}}
	for _, p := range shapePercentiles {
		spread.Columns = append(spread.Columns, p.name)
	}
	for i, l := range []workload.Lengths{input, output} {
		line := []any{names[i], float64(l.Sum()), float64(l.Sum()) / float64(len(l))}
		for _, p := range shapePercentiles {
			line = append(line, float64(l.Percentile(p.rank)))
		}
		spread.Rows = append(spread.Rows, line)
	}
	page.Break()
	page.Table(spread)
	page.Break()
	page.Table(lengthHistogram(names, input, output))
	return nil
}

// shapeTable has one row, with the same columns for every file. What a file does not show is null.
func shapeTable(w *workload.Workload, input, output workload.Lengths) *artifacts.Table {
	t := &artifacts.Table{Rows: make([][]any, 1)}
	add := func(column string, value any, known bool) {
		if !known {
			value = nil
		}
		t.Columns, t.Rows[0] = append(t.Columns, column), append(t.Rows[0], value)
	}
	var arrivals workload.Arrivals
	paced := w.Duration() > 0
	if paced {
		arrivals = w.Arrivals()
	}
	shared, sharingKnown := w.SharedPrefixes()
	add("rows", int64(len(w.Rows)), true)
	add("requests", int64(len(input)), true)
	add("dropped_rows", int64(w.Dropped), true)
	add("input_tokens", input.Sum(), true)
	add("output_tokens", output.Sum(), true)
	add("tokens_estimated", w.Scripts != nil, true)
	add("duration_s", w.Duration().Seconds(), w.Timed)
	add("requests_per_s", arrivals.PerSecond, paced)
	add("busiest_second", int64(arrivals.BusiestSecond), paced)
	add("gap_cv", arrivals.GapCV, paced)
	add("block_tokens", int64(w.BlockTokens), w.BlockTokens > 0)
	add("shared_prefix_share", shared, sharingKnown)
	for _, p := range shapePercentiles {
		add("input_"+p.name, input.Percentile(p.rank), true)
	}
	for _, p := range shapePercentiles {
		add("output_"+p.name, output.Percentile(p.rank), true)
	}
	best, bestKnown := w.BestCachedShare()
	add("best_cached_share", best, bestKnown)
	add("mean_pause_s", w.MeanPause().Seconds(), w.Sessions != nil)
	return t
}

func shapeSentences(w *workload.Workload, requests int) []string {
	count := words.Plural(requests, "request")
	if w.Sessions != nil {
		count += " in " + words.Plural(len(w.Rows), "session")
	} else if w.MeanTurns() > 1 {
		count += " in " + words.Plural(len(w.Rows), "conversation")
	}
	sentences := []string{count + "."}
	if w.Duration() > 0 {
		arrivals := w.Arrivals()
		rate := words.Figure(arrivals.PerSecond)
		if w.Sessions != nil {
			rate += " session starts"
		}
		sentences = []string{
			fmt.Sprintf("%s over %s: %s a second, and %s in the busiest.", count, words.Span(w.Duration()),
				rate, words.Count(int64(arrivals.BusiestSecond))),
			fmt.Sprintf("Burstiness: gapCV is %.2f, where constant arrivals have 0 and Poisson arrivals 1.", arrivals.GapCV),
		}
	}
	if w.Dropped > 0 {
		sentences = append(sentences, "Dropped, for no length, one of zero, or nothing to send: "+words.Plural(w.Dropped, "row")+".")
	}
	share, _ := w.SharedPrefixes()
	switch shared := words.Percent(share); {
	case w.Sessions != nil:
		return append(sentences, sessionSentences(w, shared)...)
	case w.Scripts != nil:
		return append(sentences, "Prefix sharing: "+shared+" of the first turns' text repeats the start of an earlier one.",
			"Input is what each turn adds, estimated at four bytes a token.")
	case w.BlockTokens > 0:
		return append(sentences, fmt.Sprintf("Prefix sharing: a cache without limit would hold %s of the input, in blocks of %d tokens.", shared, w.BlockTokens))
	case w.Blocks != nil:
		return append(sentences, "Prefix sharing: the rows do not show the size of their blocks; give it with --block-tokens.")
	}
	return append(sentences, "Prefix sharing: the file does not show any.")
}

func sessionSentences(w *workload.Workload, shared string) []string {
	input := "Input is each request's whole prompt."
	if w.Scripts != nil {
		input = "Input is each request's whole prompt, estimated at four bytes a token."
	}
	return []string{
		fmt.Sprintf("Pauses: %s before a later turn, on average, as recorded.", words.Pause(w.MeanPause())),
		fmt.Sprintf("Prefix sharing: the best cached share is %s, which a cache without limit would hold.", shared), input,
	}
}

// lengthHistogram has a line for each doubling of length.
func lengthHistogram(names []string, input, output workload.Lengths) *artifacts.Table {
	const barWidth = 28
	t := &artifacts.Table{Columns: []string{"tokens up to", names[0], "", names[1], ""}}
	var limits []int64
	tallest := 0
	count := func(l workload.Lengths, limit int64) int { return l.AtMost(limit) - l.AtMost(limit/2) }
	for limit := int64(1); limit/2 < max(input.Percentile(100), output.Percentile(100)); limit *= 2 {
		if tallest = max(tallest, count(input, limit), count(output, limit)); tallest > 0 {
			limits = append(limits, limit)
		}
	}
	for _, limit := range limits {
		line := []any{float64(limit)}
		for _, l := range []workload.Lengths{input, output} {
			n := count(l, limit)
			line = append(line, float64(n), strings.Repeat("█", (n*barWidth+tallest-1)/tallest))
		}
		t.Rows = append(t.Rows, line)
	}
	return t
}
