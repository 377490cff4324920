package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/lib/tabular"
	"assay/internal/row"
)

// The roles of a table's columns. Those up to colEnd are timestamps, and the rest up to colE2E durations.
const (
	colSent = iota
	colEnd
	colTTFT
	colDecode
	colE2E
	colInput
	colOutput
	colStatus
	colError
	colPhase
	colLoad
	colModel
)

var roles = [...]struct{ role, usual string }{
	colSent:   {"sent", "sent sent_at send_time launch_time start start_time started_at request_start timestamp"},
	colEnd:    {"end", "end end_time finish_time finished_at ended_at request_end"},
	colTTFT:   {"ttft", "ttft time_to_first_token first_token_latency"},
	colDecode: {"decode", "generation_time decode_time"},
	colE2E:    {"e2e", "e2e e2el e2e_latency latency request_latency end_to_end_latency"},
	colInput:  {"input", "input_tokens prompt_tokens input_len input_length prompt_len"},
	colOutput: {"output", "output_tokens generation_tokens completion_tokens generated_tokens output_len output_length"},
	colStatus: {"status", "status status_code http_status outcome success ok error_code"},
	colError:  {"error", "error error_msg error_message"},
	colPhase:  {"phase", "phase"},
	colLoad:   {"load", "load concurrency qps rate request_rate"},
	colModel:  {"model", "model model_name"},
}

// Roles lists what a column of the format "csv" can be.
func Roles() []string {
	var names []string
	for _, each := range roles {
		names = append(names, each.role)
	}
	return names
}

func csvColumns(named map[string]string) ([]tabular.Column, error) {
	for _, role := range slices.Sorted(maps.Keys(named)) {
		if !slices.Contains(Roles(), role) || named[role] == "" {
			return nil, fmt.Errorf("--column takes ROLE=NAME, and the roles are %s", strings.Join(Roles(), ", "))
		}
	}
	var columns []tabular.Column
	for i, each := range roles {
		c := tabular.Column{What: each.role, Option: "--column " + each.role + "=NAME", Optional: true}
		if name := named[each.role]; name != "none" {
			c.Named, c.Usual = name, strings.Fields(each.usual)
		}
		for _, name := range c.Usual {
			for unit := range unitWords {
				if i <= colE2E {
					c.Usual = append(c.Usual, name+"_"+unit)
				}
			}
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// record is a row whose times are still in the file's units.
type record struct {
	row.Request
	times [colE2E + 1]*float64
	model string
	load  float64
	// blank means that neither a status nor a message says how the request ended.
	blank bool
}

func readCSV(path string, o Options) ([]*Benchmark, error) {
	columns, err := csvColumns(o.Columns)
	if err != nil {
		return nil, err
	}
	r, err := tabular.Open(path, columns...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	t := &table{Reader: r, path: path}
	var records []record
	for r.Next() {
		each, err := t.record()
		if err != nil {
			return nil, err
		}
		records = append(records, each)
	}
	if err := r.Err(); err != nil || records == nil {
		return nil, err
	}
	if err := t.settleBlanks(records); err != nil {
		return nil, err
	}
	if err := t.findUnits(records, o); err != nil {
		return nil, err
	}
	var benchmarks []*Benchmark
	type key struct {
		model string
		load  float64
	}
	groups := map[key]*Benchmark{}
	for _, each := range records {
		b := groups[key{each.model, each.load}]
		if b == nil {
			b = &Benchmark{Model: each.model, Load: each.load, Untimed: !t.has(colSent)}
			groups[key{each.model, each.load}], benchmarks = b, append(benchmarks, b)
		}
		b.Requests = append(b.Requests, t.timed(each))
	}
	for _, b := range benchmarks {
		if !t.has(colDecode) {
			b.endAsLastToken()
		}
		if !t.has(colStatus) && !t.has(colError) {
			b.Note("no_outcomes", "the file has no column for failures, so any that the tool left out are not counted")
		}
	}
	return benchmarks, nil
}

func (t *table) has(column int) bool { return t.Name(column) != "" }

// text is the current record's value, or "" where that stands for nothing.
func (t *table) text(column int) string {
	value, err := t.Value(column)
	t.err = cmp.Or(t.err, err)
	text := strings.TrimSpace(value.Text)
	if slices.Contains([]string{"null", "none", "nan", "na", "n/a", "-"}, strings.ToLower(text)) {
		return ""
	}
	return text
}

func (t *table) record() (record, error) {
	r := record{Request: row.Request{Phase: measured, Outcome: valid}, model: t.text(colModel)}
	if !t.has(colE2E) && (!t.has(colSent) || !t.has(colEnd)) && (!t.has(colTTFT) || !t.has(colDecode)) {
		return r, t.Missing(colE2E)
	}
	if err := cmp.Or(t.outcome(&r), t.phase(&r.Request)); err != nil {
		return r, err
	}
	var err error
	if t.has(colLoad) {
		if r.load, err = t.Float(colLoad); err != nil {
			return r, err
		}
	}
	for column := range r.times {
		// A failure's durations are often placeholders.
		if t.has(column) && (column == colSent || r.Outcome == valid) {
			if r.times[column], err = t.time(column); err != nil {
				return r, err
			}
		}
	}
	for i, into := range []**int64{&r.InputTokens, &r.OutputTokens} {
		if column := colInput + i; t.has(column) && (r.Outcome == valid || column == colInput && t.text(column) != "") {
			count, err := t.Count(column)
			if err != nil {
				return r, err
			}
			*into = new(int64(count))
		}
	}
	return r, t.err
}

func (t *table) phase(r *row.Request) error {
	switch word := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(t.text(colPhase))); word {
	case warmup, cooldown:
		r.Phase = word
	case "", measured:
	default:
		return t.Errorf(colPhase, "is not warmup, measured or cooldown; correct it, or pass --column phase=none")
	}
	return nil
}
