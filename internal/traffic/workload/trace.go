package workload

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
)

// Columns names a trace's columns. One left empty is found by its usual names.
// A Time of "none" leaves the times unread.
type Columns struct{ Input, Output, Time string }

// TraceOptions says how to read a trace.
type TraceOptions struct {
	Columns     Columns
	Encoding    charset.Encoding
	TimeUnit    string // of times that are numbers: "s", "ms", "us" or "ns"; empty to tell from the file
	BlockTokens int    // the size of a prefix block; 0 to tell from the file
	// From and To keep the rows in [From, To) after the first. A To of 0 is the end.
	From, To time.Duration
	// OnlyLengths means that the rows will not be sent, so nothing is noted of how they would be.
	OnlyLengths bool
	Sessions    SessionOptions
	// NoOutput means that the rows are for embeddings, so they need no output length.
	NoOutput bool
}

const (
	inputColumn = iota
	outputColumn
	timeColumn
	blocksColumn
	dateColumn
	cacheReadColumn
	cacheWriteColumn
	traceSessionColumns
)

func (c Columns) wanted() []tabular.Column {
	columns := []tabular.Column{
		inputColumn: {
			What: "input-length", Option: "columns.input", Named: c.Input,
			Usual:    lengthNames("input", "prompt", "context", "request", "prefill", "in"),
			Fallback: []string{"input", "in", "isl", "usage.prompt_tokens", "usage.input_tokens"},
		},
		outputColumn: {
			What: "output-length", Option: "columns.output", Named: c.Output,
			Usual:    lengthNames("output", "completion", "generated", "generation", "response", "decode", "out"),
			Fallback: []string{"output", "out", "osl", "usage.completion_tokens", "usage.output_tokens"},
		},
		timeColumn: {
			What: "time", Option: "columns.time", Named: c.Time, Optional: true,
			Usual:    timeNames("timestamp", "arrival", "arrival_time", "arrived_at", "launch_time", "start_time", "started_at", "sent_at"),
			Fallback: timeNames("time", "ts", "datetime", "created", "created_at"),
		},
		blocksColumn:     {What: "prefix-block", Optional: true, Usual: []string{"hash_ids", "block_hashes", "block_ids"}},
		dateColumn:       {What: "date", Optional: true, Usual: []string{"date"}, Fallback: []string{"day"}},
		cacheReadColumn:  {What: "cache-read", Optional: true, Usual: []string{"usage.cache_read_input_tokens"}},
		cacheWriteColumn: {What: "cache-write", Optional: true, Usual: []string{"usage.cache_creation_input_tokens"}},
	}
	if c.Time == "none" {
		columns[timeColumn] = tabular.Column{Optional: true}
	}
	return columns
}

func lengthNames(stems ...string) []string {
	var names []string
	for _, s := range stems {
		names = append(names, s+"_tokens", s+"_length", s+"_len", s+"_token_count", "num_"+s+"_tokens", "n_"+s+"_tokens", "tokens_"+s)
	}
	return names
}

// entry is a row whose time is still in the file's own unit and origin.
type entry struct {
	input, output int32
	at            float64
}

// readLengths takes a length that is missing, as a failed request's is, for zero.
func readLengths(r *tabular.Reader) (e entry, err error) {
	count := func(column int) (n int32) {
		if v, bad := r.Value(column); err == nil && (bad != nil || !v.Blank()) {
			n, err = r.Count(column)
		}
		return n
	}
	e = entry{input: count(inputColumn), output: count(outputColumn)}
	// Anthropic's count leaves out the part of the prompt that was read from its cache or written to it.
	if r.Name(inputColumn) == "usage.input_tokens" {
		e.input = int32(min(int64(e.input)+int64(count(cacheReadColumn))+int64(count(cacheWriteColumn)), math.MaxInt32))
	}
	return e, err
}

// chunkSize keeps the peak memory of a long trace near its final size; one growing slice would triple it.
const chunkSize = 4096

// ReadTrace reads a file or a folder of request lengths, with or without times, or of sessions, and puts it in
// order of arrival. The result has at least one row.
func ReadTrace(path string, o TraceOptions) (*Workload, error) {
	if _, known := units[o.TimeUnit]; !known && o.TimeUnit != "" {
		return nil, fmt.Errorf("timeUnit %q is not one of s, ms, us and ns", o.TimeUnit)
	}
	documents := func(kind document, paths []string) (*Workload, error) {
		if err := o.Sessions.checkFor(path, kind); err != nil {
			return nil, err
		}
		if kind == wekaDocument {
			return readWekaFiles(path, paths)
		}
		return readSpanFiles(path, paths, 0)
	}
	if o.Columns.Input+o.Columns.Output != "" {
		documents = nil
	}
	if o.OnlyLengths {
		o.Sessions.Column = "none"
	}
	w, err := readFiles(path, func(path string) (*Workload, error) { return readTraceTable(path, o) }, documents)
	if err != nil {
		return nil, err
	}
	if err := w.slice(o.From, o.To); err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	if o.Sessions.Column == "none" && w.Sessions != nil {
		w.takeApart()
	}
	return w, nil
}

func readTraceTable(path string, o TraceOptions) (*Workload, error) {
	wanted := o.Columns.wanted()
	wanted[outputColumn].Optional = o.NoOutput
	r, err := tabular.Open(path, o.Encoding, append(wanted, o.Sessions.columns()...)...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	turns := &sessionRows{SessionOptions: o.Sessions, r: r, column: traceSessionColumns}
	survey, err := surveyTrace(r, o, turns)
	if err != nil {
		return nil, err
	}

	w := &Workload{Timed: r.Name(timeColumn) != ""}
	times := clock{earliest: math.Inf(1), latest: math.Inf(-1)}
	var chunks [][]entry
	n := 0
	for r.Next() {
		survey.Add()
		e, err := readLengths(r)
		if err != nil {
			return nil, err
		}
		if e.input == 0 || e.output == 0 && !o.NoOutput {
			w.Dropped++
			continue
		}
		if v, _ := r.Value(timeColumn); w.Timed && v.Blank() && turns.continues() {
			e.at = math.NaN()
		} else if w.Timed {
			if e.at, err = times.read(r); err != nil {
				return nil, err
			}
		} else if r.Name(timeColumn) != "" {
			return nil, r.Errorf(timeColumn, "is the first time in the file; give one to every record or to none")
		}
		if err := cmp.Or(w.readBlocks(r, n), turns.add()); err != nil {
			return nil, err
		}
		if n%chunkSize == 0 {
			chunks = append(chunks, make([]entry, 0, chunkSize))
		}
		chunks[n/chunkSize] = append(chunks[n/chunkSize], e)
		n++
	}
	switch {
	case r.Err() != nil:
		return nil, r.Err()
	case n == 0 && w.Dropped > 0:
		return nil, fmt.Errorf("%s: all %d rows have a length of zero, or none, in %q or %q; check that these are the right columns",
			path, w.Dropped, r.Name(inputColumn), r.Name(outputColumn))
	case n == 0:
		return nil, fmt.Errorf("%s has a header but no rows", path)
	}
	if w.Timed {
		if w.UnitAssumed, err = times.settle(r, o.TimeUnit); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}

	w.Reserve(n)
	for _, chunk := range chunks {
		for _, e := range chunk {
			var at time.Duration
			if math.IsNaN(e.at) {
				at = noTime
			} else if w.Timed {
				at = times.since(e.at)
			}
			w.Rows = append(w.Rows, Row{Input: e.input, Output: e.output, At: at, Weight: 1})
		}
	}
	w.Notes = survey.Notes()
	if err = w.settleBlocks(o.BlockTokens); err == nil && turns.several {
		err = turns.groupLengths(w)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	w.sortByTime()
	w.Notes = append(w.Notes, times.doubts(w)...)
	if !o.OnlyLengths {
		w.Notes = append(w.Notes, sessionFile(r, len(w.Rows))...)
	}
	return w, nil
}

// IsTrace reports whether the file has lengths, as against prompts.
func IsTrace(path string, o TraceOptions) bool {
	if paths, err := Files(path); err == nil {
		path = paths[0]
	}
	if kind, start := documentOf(path); kind != table {
		return kind == wekaDocument || !strings.Contains(start, "gen_ai.input.messages") && !strings.Contains(start, "gen_ai.prompt.0.content")
	}
	r, err := tabular.Open(path, o.Encoding, o.Columns.wanted()...)
	if err != nil {
		return false
	}
	defer r.Close()
	// A column that is merely called "input" holds text as often as it holds lengths.
	return !strings.EqualFold(strings.TrimSpace(r.Name(inputColumn)), "input") || r.Next() && r.IsNumber(inputColumn)
}
