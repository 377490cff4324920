package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"assay/internal/lib/charset"
	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
	"assay/internal/request"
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

// csvFile is a file of requests, and what has been learnt of how it writes times.
type csvFile struct {
	*tabular.Reader
	path  string
	units [colE2E + 1]time.Duration
	// dated marks the timestamps that are written as dates. They are read as seconds since the first start.
	dated   [colEnd + 1]bool
	numeric [colE2E + 1]bool
	// endOffset is the time from the first start to the first end that was read, when both are dates.
	endOffset *time.Duration
	// affirmed means that some row's status is a 2xx or a word such as ok.
	affirmed bool
	err      error
}

// csvRow is a row whose times are still in the file's units.
type csvRow struct {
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
	r, err := tabular.Open(path, charset.Flag(o.Encoding), columns...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f := &csvFile{Reader: r, path: path}
	survey, err := unread.New(r, unreadColumns...)
	if err != nil {
		return nil, err
	}
	var rows []csvRow
	for r.Next() {
		survey.Add()
		each, err := f.readRow()
		if err != nil {
			return nil, err
		}
		rows = append(rows, each)
	}
	if err := r.Err(); err != nil || rows == nil {
		return nil, err
	}
	if err := f.resolveBlanks(rows); err != nil {
		return nil, err
	}
	if err := f.findUnits(rows, o); err != nil {
		return nil, err
	}
	var benchmarks []*Benchmark
	type key struct {
		model string
		load  float64
	}
	groups := map[key]*Benchmark{}
	for _, each := range rows {
		b := groups[key{each.model, each.load}]
		if b == nil {
			b = &Benchmark{Model: each.model, Load: each.load, Untimed: !f.has(colSent)}
			groups[key{each.model, each.load}], benchmarks = b, append(benchmarks, b)
		}
		b.Requests = append(b.Requests, f.asRequest(each))
	}
	for _, b := range benchmarks {
		if !f.has(colDecode) {
			b.endAsLastToken()
		}
		if notes := survey.Notes(); notes != nil {
			b.Note("unread_columns", "%s", strings.Join(notes, ". Also, "))
		}
		if tabular.Fold(f.Name(colSent)) == "timestamp" && !f.has(colEnd) && o.Columns["sent"] == "" {
			b.Note("timestamp_as_start", "%q was taken for the start of each request, though some logs write it at the end; confirm it with --column sent=NAME", f.Name(colSent))
		}
		if !f.has(colStatus) && !f.has(colError) {
			b.Note("no_outcomes", "the file has no column for failures, so any that the tool left out are not counted")
		}
	}
	return benchmarks, nil
}

func (f *csvFile) has(column int) bool { return f.Name(column) != "" }

// text is the current record's value, or "" where that stands for nothing.
func (f *csvFile) text(column int) string {
	value, err := f.Value(column)
	f.err = cmp.Or(f.err, err)
	text := strings.TrimSpace(value.Text)
	if slices.Contains([]string{"null", "none", "nan", "na", "n/a", "-"}, strings.ToLower(text)) {
		return ""
	}
	return text
}

func (f *csvFile) readRow() (csvRow, error) {
	r := csvRow{Request: row.Request{Phase: measured, Outcome: valid}, model: f.text(colModel)}
	if !f.has(colE2E) && (!f.has(colSent) || !f.has(colEnd)) && (!f.has(colTTFT) || !f.has(colDecode)) {
		return r, f.Missing(colE2E)
	}
	if err := cmp.Or(f.outcome(&r), f.phase(&r.Request)); err != nil {
		return r, err
	}
	var err error
	if f.has(colLoad) {
		if r.load, err = f.Float(colLoad); err != nil {
			return r, err
		}
	}
	for column := range r.times {
		// A failure's durations are often placeholders.
		if f.has(column) && (column == colSent || r.Outcome == valid) {
			if r.times[column], err = f.time(column); err != nil {
				return r, err
			}
		}
	}
	for i, into := range []**int64{&r.InputTokens, &r.OutputTokens} {
		if column := colInput + i; f.has(column) && (r.Outcome == valid || column == colInput && f.text(column) != "") {
			count, err := f.Count(column)
			if err != nil {
				return r, err
			}
			*into = new(int64(count))
		}
	}
	return r, f.err
}

func (f *csvFile) phase(r *row.Request) error {
	switch word := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(f.text(colPhase))); word {
	case warmup, cooldown:
		r.Phase = word
	case "", measured:
	default:
		return f.Errorf(colPhase, "is not warmup, measured or cooldown; correct it, or pass --column phase=none")
	}
	return nil
}

var outcomes = []request.Outcome{
	request.Timeout, request.Rejected, request.ContextOverflow, request.BadRequest, request.ServerError, request.Truncated,
	request.Malformed, request.Short, request.Connection, request.ClientFault, request.Cancelled,
}

// listsFailures reports whether the status column has a name like error_code, under which nothing means that all is well.
func (f *csvFile) listsFailures() bool {
	name := strings.ToLower(f.Name(colStatus))
	return strings.Contains(name, "err") || strings.Contains(name, "fail")
}

func (f *csvFile) outcome(r *csvRow) error {
	word, message := strings.TrimSuffix(strings.ToLower(f.text(colStatus)), ".0"), f.text(colError)
	if slices.Contains([]string{"0", "false", "no"}, strings.ToLower(message)) {
		message = ""
	}
	r.blank = f.has(colStatus) && word == "" && message == ""
	// What yes and no mean, and whether 1 and 0 stand for them, depends on what the column's name asks.
	switch name := strings.ToLower(f.Name(colStatus)); {
	case f.listsFailures() && slices.Contains([]string{"0", "false", "no"}, word):
		word = ""
	case f.listsFailures():
		word = cmp.Or(map[string]string{"1": "failed", "true": "failed", "yes": "failed"}[word], word)
	case strings.Contains(name, "success") || name == "ok":
		word, r.blank = cmp.Or(map[string]string{"1": "true", "0": "false", "": "false"}[word], word), false
	case r.blank:
		word = "failed"
	}
	status, err := strconv.Atoi(word)
	switch {
	case slices.Contains(outcomes, request.Outcome(word)):
		r.Outcome, r.Error = word, message
	case status/100 == 2 || slices.Contains([]string{"", "ok", "success", "successful", "succeeded", "completed", "true", "yes"}, word):
		f.affirmed = f.affirmed || word != ""
		if message != "" {
			fail(&r.Request, 0, message)
		}
	case err == nil && (status >= 300 && status < 600 || status == -1), slices.Contains([]string{"error", "errored", "failed", "failure", "false", "no"}, word):
		fail(&r.Request, status, message)
	default:
		return f.Errorf(colStatus, "is not an HTTP status, true, false, ok, error or one of assay's outcomes; correct it, or pass --column status=none")
	}
	return nil
}

// resolveBlanks reads a blank status by the other rows: where successes are written out, a blank is not one.
func (f *csvFile) resolveBlanks(rows []csvRow) error {
	for i := range rows {
		switch r := &rows[i]; {
		case !r.blank:
		case f.affirmed:
			fail(&r.Request, 0, "")
			r.OutputTokens = nil
			clear(r.times[colEnd:])
		case !f.listsFailures():
			return fmt.Errorf("%s: %q has blanks and no success, so a blank could mean either; "+
				"if blanks are successes, rename the column to error_code", f.path, f.Name(colStatus))
		}
	}
	return nil
}

func (f *csvFile) time(column int) (*float64, error) {
	if column > colEnd || f.numeric[column] || !f.dated[column] && (f.IsNumber(column) || f.text(column) == "") {
		f.numeric[column] = true
		value, err := f.Float(column)
		if err == nil && value < 0 {
			err = f.Errorf(column, "is negative")
		}
		return &value, err
	}
	f.dated[column] = true
	elapsed, err := f.Elapsed(column)
	if err == nil && column == colEnd {
		if f.endOffset == nil {
			// Elapsed counts from each column's own first date, so one record has to tie the two together.
			sent, sentErr := isoDate(f.text(colSent))
			end, endErr := isoDate(f.text(colEnd))
			if sentErr != nil || endErr != nil {
				return nil, f.Errorf(colEnd, "can only be held against its start when both are like 2026-01-31 12:00:00.25; or give an e2e column and --column end=none")
			}
			started, _ := f.Elapsed(colSent)
			f.endOffset = new(started + end.Sub(sent))
		}
		elapsed += *f.endOffset
	}
	return new(elapsed.Seconds()), err
}

func isoDate(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	if date, err := time.Parse(time.RFC3339, text); err == nil {
		return date, nil
	}
	return time.Parse("2006-01-02T15:04:05", text)
}

// datedOrigin keeps dates positive in a file whose first record is not its earliest, and short of Unix time.
const datedOrigin = earliestEpochNS / 2

func (f *csvFile) asRequest(r csvRow) row.Request {
	var at [colE2E + 1]int64
	for column, value := range r.times {
		if value != nil {
			at[column] = nanoseconds(*value, f.units[column])
		}
		if column <= colEnd && f.dated[column] {
			at[column] += datedOrigin
		}
	}
	sent := at[colSent]
	r.ScheduledNS, r.SentNS = sent, &sent
	if r.times[colTTFT] != nil {
		r.FirstTokenNS = new(sent + at[colTTFT])
		if r.times[colDecode] != nil {
			r.LastTokenNS = new(sent + at[colTTFT] + at[colDecode])
		}
	}
	// A duration is preferred, since timestamps are often rounded more coarsely.
	switch {
	case r.times[colE2E] != nil:
		r.EndNS = new(sent + at[colE2E])
	case r.times[colSent] != nil && r.times[colEnd] != nil:
		r.EndNS = &at[colEnd]
	default:
		r.EndNS = r.LastTokenNS
	}
	// Rounded parts may add up to a little more than their whole.
	if r.LastTokenNS != nil && *r.LastTokenNS > *r.EndNS && *r.LastTokenNS-*r.EndNS <= int64(2*time.Millisecond)+(*r.EndNS-sent)/100 {
		r.LastTokenNS = new(max(*r.EndNS, *r.FirstTokenNS))
	}
	return r.Request
}

var unitWords = map[string]string{"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "millis": "ms", "milliseconds": "ms", "us": "us", "ns": "ns"}

// findUnits takes each column's unit from its name, from a flag, or from values that leave only one reading.
func (f *csvFile) findUnits(rows []csvRow, o Options) error {
	if f.has(colSent) && f.has(colEnd) && f.dated[colSent] && !f.dated[colEnd] && f.firstTime(rows, colEnd) != nil {
		return fmt.Errorf("%s has dates in %q but numbers in %q; write both alike", f.path, f.Name(colSent), f.Name(colEnd))
	}
	for _, kind := range []struct {
		flag, given string
		columns     []int
	}{
		{"--time-unit", o.TimeUnit, []int{colSent, colEnd}},
		{"--latency-unit", o.LatencyUnit, []int{colTTFT, colDecode, colE2E}},
	} {
		unknown, err := f.statedUnits(rows, kind.flag, kind.given, kind.columns)
		if err != nil {
			return err
		}
		// No column may take its unit from another's guess, so all are inferred before any is stored.
		found := f.units
		for _, column := range unknown {
			if found[column] = f.inferUnit(rows, column); found[column] == 0 {
				return fmt.Errorf("%s does not show the unit of %q; give it with %s s, ms, us or ns", f.path, f.Name(column), kind.flag)
			}
		}
		f.units = found
	}
	return nil
}

// statedUnits stores the units that names and a flag give, and returns the columns that are left.
// The flag is for the columns whose names have no unit. Where there is none, it must agree with the names.
func (f *csvFile) statedUnits(rows []csvRow, flag, given string, columns []int) (unknown []int, conflict error) {
	if given != "" && units[given] == 0 {
		return nil, fmt.Errorf("%s is one of s, ms, us and ns", flag)
	}
	used := false
	for _, column := range columns {
		if f.firstTime(rows, column) == nil || column == colEnd && !f.has(colSent) || column == colDecode && !f.has(colTTFT) {
			continue
		}
		words := strings.FieldsFunc(strings.ToLower(f.Name(column)), func(c rune) bool { return !unicode.IsLetter(c) })
		named := ""
		if len(words) > 1 {
			named = unitWords[words[len(words)-1]]
		}
		if given != "" && named != "" && given != named {
			conflict = fmt.Errorf("%s: the column %q is in %s by its name, but %s says %s; correct one", f.path, f.Name(column), named, flag, given)
		}
		used = used || named == ""
		if f.units[column] = units[cmp.Or(named, given)]; column <= colEnd && f.dated[column] {
			f.units[column] = time.Second
		} else if f.units[column] == 0 {
			unknown = append(unknown, column)
		}
	}
	if used {
		return unknown, nil
	}
	return unknown, conflict
}

func (f *csvFile) firstTime(rows []csvRow, column int) *float64 {
	for _, r := range rows {
		if r.times[column] != nil {
			return r.times[column]
		}
	}
	return nil
}

// inferUnit is the one unit that a column's values allow, or 0.
func (f *csvFile) inferUnit(rows []csvRow, column int) time.Duration {
	if column <= colEnd {
		first := *f.firstTime(rows, column)
		return onlyUnit(func(unit time.Duration) bool {
			at := nanoseconds(first, unit)
			return at > earliestEpochNS && at < tooLateNS
		})
	}
	span, means := f.means(rows)
	if span <= 0 {
		return 0
	} else if means[column] == 0 {
		// Zero is the same in every unit.
		return time.Second
	}
	return onlyUnit(func(unit time.Duration) bool {
		part := means[column] * float64(unit)
		switch {
		case column == colE2E:
			return math.Abs(part-span) < span/2
		case !f.has(colDecode):
			// No sum holds this TTFT. A model's first token takes a millisecond at least, and comes before the end.
			return part >= float64(time.Millisecond) && part < 1.05*span
		}
		// The sum vouches for a part only if it comes closer to the whole than it would without that part.
		other := colTTFT + colDecode - column
		for _, theirs := range units {
			if (f.units[other] == 0 || f.units[other] == theirs) && math.Abs(part+means[other]*float64(theirs)-span) < min(part, span)/2 {
				return true
			}
		}
		return false
	})
}

func onlyUnit(fits func(time.Duration) bool) (found time.Duration) {
	for _, unit := range units {
		if !fits(unit) {
			continue
		} else if found != 0 {
			return 0
		}
		found = unit
	}
	return found
}

// means has the mean of end − sent in nanoseconds, and that of each duration as the file writes it.
func (f *csvFile) means(rows []csvRow) (span float64, means [colE2E + 1]float64) {
	n := 0.0
	for _, r := range rows {
		if r.times[colSent] == nil || r.times[colEnd] == nil {
			continue
		}
		n++
		span += float64(nanoseconds(*r.times[colEnd], f.units[colEnd]) - nanoseconds(*r.times[colSent], f.units[colSent]))
		for column := colTTFT; column <= colE2E; column++ {
			if r.times[column] != nil {
				means[column] += *r.times[column]
			}
		}
	}
	for column := range means {
		means[column] /= max(n, 1)
	}
	return span / max(n, 1), means
}
