package rig

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"assay/internal/deploy/telemetry"
	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

// The queue rides out a slow write, so that no stream waits for the disk.
const recorderQueue = 1 << 13

// From about this load on, the streams hold memory that is worth a collection to give back.
const manyStreams = 2000

// A row reaches the recorder well within this time of its request's timeout.
const recorderSlack = time.Minute

// attempt is a row, with what this process may have added to its times.
type attempt struct {
	load.Row
	delays load.Delays
}

// recorder turns a trial's attempts into rows on a goroutine of its own.
type recorder struct {
	writer record.Trial
	trial  Trial
	forced bool // an answer under its cap is a failure
	// tokenize is nil if the server has no route for it.
	tokenize func(ctx context.Context, text string) (int, error)
	models   modelNames
	secrets  *secret.Set
	progress *progress.Reporter
	abort    context.CancelCauseFunc
	// stall ends only the load.
	stall context.CancelCauseFunc

	queue   chan load.Row
	drained chan struct{}

	// uncounted came with no usage. They wait for the trial's end, since asking the tokenize route is load too.
	uncounted         []attempt
	outputs           []row.Output
	logprobs          []row.Logprob
	brokenConnections bool
	otherModels       map[string]bool // whether each name seen so far is another model's
	otherModel        string          // the first such name
	// failures has the first of each outcome.
	failures     []request.Failure
	tally        tally
	serverFailed bool // it broke a connection, timed out or reported an error of its own
}

// start returns the measure of this process's lateness that rows are stored with.
func (r *recorder) start() (delay load.Delay) {
	r.otherModels = map[string]bool{}
	r.queue, r.drained = make(chan load.Row, recorderQueue), make(chan struct{})
	monitor, err := telemetry.StartClientLagMonitor(r.trial.Plan.Timeout + recorderSlack)
	if err != nil {
		r.abort(fmt.Errorf("cannot watch whether the client keeps up: %w", err))
	} else {
		delay = monitor.Delay
	}
	go func() {
		defer close(r.drained)
		if monitor != nil {
			defer monitor.Stop()
		}
		for each := range r.queue {
			a := attempt{Row: each}
			if each.Delays != nil {
				a.delays = *each.Delays
			} else {
				a.delays = delay.Of(&a.Result)
			}
			r.take(&a)
		}
	}()
	return delay
}

func (r *recorder) add(each load.Row) { r.queue <- each }

func (r *recorder) take(a *attempt) {
	if a.Phase == load.Measured && a.Outcome != request.Cancelled && a.Outcome != request.Overdue {
		r.progress.Request(a.End-a.Scheduled, a.Outcome == request.OK)
	}
	if r.tally.add(&a.Row); r.trial.hasStalled(&r.tally) {
		r.stall(errStalled)
	}
	finished := a.Outcome == request.OK || a.Outcome == request.Short
	if finished && a.TokenSource == request.FromChunks && a.Text != "" && r.tokenize != nil {
		r.uncounted = append(r.uncounted, *a)
	} else {
		r.write(a)
	}
}

func (r *recorder) finish(ctx context.Context) {
	close(r.queue)
	<-r.drained
	if r.trial.Plan.Load >= manyStreams {
		// The SQL that follows has an allocator of its own, and cannot reuse what the streams took.
		debug.FreeOSMemory()
	}
	for i := range r.uncounted {
		a := &r.uncounted[i]
		if n, err := r.tokenize(ctx, a.Text); err == nil {
			a.OutputTokens, a.TokenSource = request.Count{N: n, Known: true}, request.FromTokenize
			a.Outcome, a.Error = request.OK, ""
			// Text that is tokenized again may merge differently, but each chunk held at least one token.
			if r.forced && max(n, a.Chunks) < a.Requested {
				a.Outcome, a.Error = request.Short, fmt.Sprintf("%d tokens of a forced %d", n, a.Requested)
			}
		}
		r.write(a)
	}
}

func (r *recorder) write(a *attempt) {
	r.brokenConnections = r.brokenConnections || a.Outcome == request.Connection || a.Outcome == request.Truncated && a.FinishReason == ""
	r.serverFailed = r.serverFailed || r.brokenConnections || a.Outcome == request.Timeout || a.Outcome == request.ServerError
	stored := row.Request{
		Phase: string(a.Phase), Request: int64(a.Index), Outcome: string(a.Outcome), ScheduledNS: int64(a.Scheduled),
		SentNS: instant(a.Sent), FirstTokenNS: instant(a.FirstToken), FirstAnswerNS: instant(a.FirstAnswer),
		LastTokenNS: instant(a.LastToken), EndNS: instant(a.End),
		InputTokens: count(a.InputTokens), OutputTokens: count(a.OutputTokens), CachedTokens: count(a.CachedTokens),
		RequestedTokens: int64(a.Requested), AskedInputTokens: int64(a.Asked), Turn: int64(a.Turn), Query: int64(a.Query),
		UnstreamedTokens: int64(a.UnstreamedTokens), TokenSource: a.TokenSource, ChunkGapsUS: a.GapsUS,
		FinishReason: r.secrets.Known(a.FinishReason), HTTPStatus: int64(a.Status), ServerTokens: count(a.ServerTokens),
		ClientTTFTDelayNS: int64(a.delays.TTFT), ClientDelayNS: int64(a.delays.E2E),
		Session: int64(a.Session), EndsSession: a.EndsSession, Adapter: a.Adapter, Replica: a.Replica,
	}
	if a.Error != "" {
		stored.Error = r.secrets.Redact(a.Error) + traffic.Remedy(a.Result)
	}
	if a.TimedFromAnswer {
		stored.TimedFromNS = stored.FirstAnswerNS
	}
	if r.isOtherModel(a.Model) {
		stored.OtherModel = r.secrets.Known(a.Model)
	}
	r.otherModel = cmp.Or(r.otherModel, stored.OtherModel)
	r.noteFailure(a.Outcome, stored.Error)
	if a.ServerTokens.Known {
		stored.ServerPromptMS, stored.ServerDecodeMS = &a.ServerPromptMS, &a.ServerDecodeMS
	}
	if err := r.writer.Add(&stored); err != nil {
		r.abort(err)
	}
	if r.trial.Prompts != nil && a.Outcome != request.Cancelled {
		p := r.trial.Prompts[a.Index]
		// One model must score the same whether its server streams reasoning apart or leaves it in the content.
		_, answer := request.SplitThinking(a.Answer)
		output := row.Output{Request: int64(a.Index), Eval: p.Eval, Item: int64(p.Item), Outcome: string(a.Outcome), Output: r.secrets.Echoes(answer)}
		if a.Text != answer {
			output.FullText = r.secrets.Echoes(a.Text)
		}
		r.keepLogprobs(a, p, &output)
		output.Calls = r.storedCalls(a.Calls)
		r.outputs = append(r.outputs, output)
	}
}

func (r *recorder) storedCalls(calls []request.Call) string {
	if len(calls) == 0 {
		return ""
	}
	clean := make([]request.Call, len(calls))
	for i, call := range calls {
		clean[i] = request.Call{Name: r.secrets.Echoes(call.Name), Arguments: r.secrets.Echoes(call.Arguments)}
	}
	text, _ := json.Marshal(clean)
	return string(text)
}

func (r *recorder) isOtherModel(name string) bool {
	other, seen := r.otherModels[name]
	if !seen {
		other = r.models.isOther(name)
		r.otherModels[name] = other
	}
	return other
}

func (r *recorder) noteFailure(outcome request.Outcome, reason string) {
	if outcome != request.OK && outcome != request.Cancelled && outcome != request.Overdue && !slices.ContainsFunc(r.failures, func(f request.Failure) bool { return f.Outcome == outcome }) {
		r.failures = append(r.failures, request.Failure{Outcome: outcome, Reason: reason})
	}
}

func instant(d time.Duration) *int64 {
	if d == load.Absent {
		return nil
	}
	return new(int64(d))
}

func count(c request.Count) *int64 {
	if !c.Known {
		return nil
	}
	return new(int64(c.N))
}
