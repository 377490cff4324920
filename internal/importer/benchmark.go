package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/request"
	"assay/internal/row"
)

// Benchmark is one window of load that another tool measured. A text or a load that its file does not give is zero.
type Benchmark struct {
	// Label names it in a message: its file and, if that holds several, its place there.
	Label string
	// Summary is the tool's summary beside the file, if that was read.
	Summary string

	Version, Model, Server string
	Scenario, Arrivals     string
	Load                   float64

	// Requests are in the order of their arrival, and timed from the first.
	Requests []row.Request
	// Untimed means that the file has no timestamps, and each request is timed from its own start.
	Untimed   bool
	StartedAt time.Time
	// Caveats are by kind.
	Caveats map[string]string

	// origin is the first arrival on the file's own clock.
	origin int64
}

// Note adds a caveat.
func (b *Benchmark) Note(kind, format string, args ...any) {
	if b.Caveats == nil {
		b.Caveats = map[string]string{}
	}
	b.Caveats[kind] = fmt.Sprintf(format, args...)
}

func entersPoint(r row.Request) bool { return r.Phase == measured && r.Outcome != cancelled }

// Has reports whether the valid requests, if there are any, give a metric:
// "ttft", "tpot", "e2e", "stall", "input" or "output".
func (b *Benchmark) Has(metric string) bool {
	none := true
	for _, r := range b.Requests {
		if r.Outcome != valid {
			continue
		}
		none = false
		if metric == "e2e" || metric == "ttft" && r.FirstTokenNS != nil || metric == "stall" && len(r.ChunkGapsUS) > 0 ||
			metric == "tpot" && r.FirstTokenNS != nil && r.LastTokenNS != nil && r.OutputTokens != nil ||
			metric == "input" && r.InputTokens != nil || metric == "output" && r.OutputTokens != nil {
			return true
		}
	}
	return none
}

func (b *Benchmark) endAsLastToken() {
	for i := range b.Requests {
		if r := &b.Requests[i]; r.FirstTokenNS != nil {
			r.LastTokenNS = r.EndNS
			b.Note("last_token", "the file has no time of the last token, so TPOT runs to the end of the reply")
		}
	}
}

// normalize checks what a reader found, and puts it in order on a clock that starts at zero.
func (b *Benchmark) normalize() error {
	if !slices.ContainsFunc(b.Requests, entersPoint) {
		return errors.New("it has no measured request that ran to its end")
	}
	if b.Load < 0 {
		return fmt.Errorf("its load, %g, is negative", b.Load)
	}
	streamed := b.Has("ttft")
	for i := range b.Requests {
		r := &b.Requests[i]
		if err := checkRequest(r); err != nil {
			return fmt.Errorf("request %d %w", i+1, err)
		}
		if r.Outcome == valid && (streamed && r.FirstTokenNS == nil || r.OutputTokens != nil && *r.OutputTokens == 0) {
			r.Outcome, r.Error = string(request.Malformed), "the reply had no text"
		}
	}
	slices.SortStableFunc(b.Requests, func(x, y row.Request) int { return cmp.Compare(x.ScheduledNS, y.ScheduledNS) })
	origin := b.Requests[0].ScheduledNS
	if b.origin = origin; origin > earliestEpochNS {
		b.StartedAt = time.Unix(0, origin).UTC().Truncate(time.Microsecond)
	}
	for i := range b.Requests {
		r := &b.Requests[i]
		r.Request, r.ScheduledNS = int64(i+1), r.ScheduledNS-origin
		for _, at := range []**int64{&r.SentNS, &r.FirstTokenNS, &r.FirstAnswerNS, &r.LastTokenNS, &r.EndNS} {
			if *at != nil {
				*at = new(**at - origin)
			}
		}
	}
	b.noteGaps()
	return b.Marks().repeated()
}

func checkRequest(r *row.Request) error {
	if r.Outcome == valid && r.EndNS == nil {
		return errors.New("succeeded, but has no end time")
	}
	previous, before := r.ScheduledNS, "scheduled time"
	for i, at := range []*int64{&r.ScheduledNS, r.SentNS, r.FirstTokenNS, r.LastTokenNS, r.EndNS} {
		name := [...]string{"start", "start", "first token", "last token", "end"}[i]
		switch {
		case at == nil:
			continue
		case *at < 0 || *at >= tooLateNS:
			return fmt.Errorf("has its %s at a time that is negative or too large; check the units", name)
		case *at < previous:
			return fmt.Errorf("has its %s before its %s; check the columns and their units", name, before)
		}
		previous, before = *at, name
	}
	for _, count := range []*int64{r.InputTokens, r.OutputTokens, r.CachedTokens, &r.RequestedTokens} {
		if count != nil && (*count < 0 || *count > math.MaxInt32) {
			return fmt.Errorf("has %d tokens", *count)
		}
	}
	if slices.ContainsFunc(r.ChunkGapsUS, func(gap int32) bool { return gap < 0 }) {
		return errors.New("has a negative gap between chunks")
	}
	return nil
}

// noteGaps says what the file lacks, and what follows from that.
func (b *Benchmark) noteGaps() {
	var lacks []string
	for _, each := range [][2]string{{"ttft", "TTFT"}, {"tpot", "TPOT"}, {"stall", "stalls"}, {"input", "input length"}, {"output", "output length"}} {
		if !b.Has(each[0]) {
			lacks = append(lacks, each[1])
		}
	}
	if lacks != nil {
		b.Note("not_recorded", "the file does not record %s, so those figures are null", strings.Join(lacks, " or "))
	}
	if b.Untimed {
		b.Note("no_timestamps", "the file has no timestamps, so there is no throughput or cost, and a growing backlog cannot be seen")
	}
	some := func(is func(row.Request) bool) bool { return slices.ContainsFunc(b.Requests, is) }
	if some(func(r row.Request) bool { return r.Outcome == valid && r.TokenSource == fromTokenizer }) {
		b.Note("own_tokenizer", "tokens were counted by the tool's tokenizer, which may not be the server's")
	}
	if some(func(r row.Request) bool { return r.Phase == measured && r.Outcome == cancelled }) {
		b.Note("cut_off", "the tool cancelled requests that were still running; they are in no figure, which favours fast requests")
	}
	if some(func(r row.Request) bool { return r.Outcome != valid && r.Error == noReason }) {
		b.Note("unexplained_failures", "failures for which the file gives no reason are counted as server_error")
	}
}
