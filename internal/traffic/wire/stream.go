package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

const (
	maxText       = 64 << 20 // so that a server that never stops cannot exhaust our memory
	maxOpening    = 2 << 10
	maxReason     = 64
	maxModel      = 200
	maxExpected   = 512 // a cap can be far above the answer's length
	bytesPerToken = 5
)

var errLongAnswer = request.Fail(request.Malformed, "the answer is over 64 MiB")

// stream turns the body of a 200 into a Result. It has no clock and does no
// I/O: each piece of the body comes with the time of its arrival.
type stream struct {
	result   *request.Result
	progress *request.Progress
	decoder  protocol.Decoder
	whole    bool // the body is one event, and has no tokens to time
	forced   int  // the forced length, or 0
	keepText bool
	limit    int // the cap, or 0
	expected int // chunks to make room for

	named  protocol.NamedDecoder // the decoder, once a named event has shown it to be one
	events eventParser
	body   *bytes.Buffer // of a whole reply
	delta  request.Delta
	now    time.Time

	opening     []byte // the body's start, to quote if it never yields an event
	text        []byte
	answer      []byte
	calls       *protocol.CallReader // only with keepText
	usage       request.Usage
	finish      request.Finish
	blanks      blanks
	reasoning   struct{ chunks, bytes int } // that came apart from the content
	begun       bool                        // an event has come
	thinks      bool                        // a block of reasoning has opened
	mayWithhold bool                        // the finish reason may have taken the last token's place
	counted     bool                        // usage has come with or after the finish reason
	done        bool                        // the last event has come, and what follows it is ignored
}

func (s *stream) failed() bool   { return s.result.Outcome != "" }
func (s *stream) finished() bool { return s.result.FinishReason != "" }

func (s *stream) feed(piece []byte, arrived time.Time) {
	if s.done || s.failed() {
		return
	}
	s.now = arrived
	if s.whole {
		s.gather(piece)
		return
	}
	if err := s.events.feed(piece, s.event); err != nil {
		fail(s.result, request.Fail(request.Malformed, err.Error()), arrived)
	}
	if !s.begun {
		s.opening = append(s.opening, piece[:min(len(piece), maxOpening-len(s.opening))]...)
	}
}

// bodies are reused, since a whole reply can be megabytes, and growing a buffer would cost more than reading it.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// gather keeps a piece of a body that is one event.
func (s *stream) gather(piece []byte) {
	if s.body == nil {
		s.begun, s.body = true, bodies.Get().(*bytes.Buffer)
	}
	if s.body.Write(piece); s.body.Len() > maxText {
		fail(s.result, errLongAnswer, s.now)
	}
}

// event reports whether to go on.
func (s *stream) event(kind eventKind, data []byte) bool {
	switch data = bytes.TrimSpace(data); {
	case kind == errorEvent:
		return s.badEvent(kind, data, request.StreamFailure(data))
	case len(data) == 0:
		return true
	}
	if kind == namedEvent && s.named == nil {
		s.named, _ = s.decoder.(protocol.NamedDecoder)
	}
	var err error
	if kind == namedEvent && s.named != nil {
		err = s.named.DecodeNamed(s.events.name(), data, &s.delta)
	} else {
		err = s.decoder.Decode(data, &s.delta)
	}
	if err != nil {
		return s.badEvent(kind, data, err)
	}
	if s.keepText {
		s.readCalls(kind, data)
	}
	s.take(&s.delta)
	s.result.Logprobs = s.delta.Logprobs
	return !s.failed() && !s.done
}

// badEvent ends the stream, unless the event is of a kind that need not be the protocol's, as a ping is.
func (s *stream) badEvent(kind eventKind, data []byte, err error) (goOn bool) {
	f, reported := errors.AsType[*request.Failure](err)
	if !reported {
		if kind == namedEvent && s.named == nil {
			return true
		}
		f = request.Fail(request.Malformed, err.Error()+": "+string(data[:min(len(data), maxOpening)]))
	}
	fail(s.result, f, s.now)
	return false
}

func (s *stream) take(d *request.Delta) {
	r := s.result
	s.begun, s.done, s.thinks = true, d.Last, s.thinks || d.Thinks
	if len(d.Answer)+len(d.Reasoning)+len(d.Other) > 0 {
		s.takeText(d)
	} else if d.Step && len(d.FinishReason) == 0 && !s.finished() {
		if s.blanks.add(d.Role, r.Chunks, s.now); r.Chunks == 0 && s.blanks.n > 0 {
			s.progress.NoteUnclear()
		}
	}
	if len(d.Model) > 0 && r.Model == "" {
		r.Model = shortText(d.Model, maxModel)
	}
	// A finish reason may be repeated beside the usage. The first one is the end, unless a failure follows it.
	if len(d.FinishReason) > 0 && (!s.finished() || d.Finish == request.Aborted || d.Finish == request.Cut) {
		r.FinishReason = shortText(d.FinishReason, maxReason)
		r.End, s.finish, s.mayWithhold = s.now, d.Finish, d.MayWithhold
		s.progress.NoteUnclear()
	}
	// Some servers put a usage of all zeros on early chunks.
	if d.Usage.Input.N > 0 || d.Usage.Output.N > 0 || d.Usage.Cached.Known {
		s.takeUsage(d.Usage)
	}
	if t := &d.Timings; t.Tokens.Known {
		r.ServerPromptMS, r.ServerDecodeMS, r.ServerTokens = t.PromptMS, t.DecodeMS, t.Tokens
	}
	if len(s.text) > maxText {
		fail(r, errLongAnswer, s.now)
	}
}

func shortText(text []byte, most int) string {
	return strings.ToValidUTF8(string(text[:min(len(text), most)]), "\uFFFD")
}

// takeUsage keeps what an earlier event said and this one leaves out.
func (s *stream) takeUsage(u request.Usage) {
	if u.Input.N > 0 {
		s.usage.Input = u.Input
	}
	if u.Cached.Known {
		s.usage.Cached = u.Cached
	}
	if u.Output.Known && u.Input.N+u.Output.N > 0 {
		s.usage.Output, s.usage.Reasoning, s.counted = u.Output, u.Reasoning, s.finished()
	}
}

func (s *stream) takeText(d *request.Delta) {
	r := s.result
	if r.Chunks == 0 {
		r.FirstToken = s.now
		s.progress.NoteFirstToken(s.now)
	} else {
		if r.GapsUS == nil {
			r.GapsUS, s.text = make([]int32, 0, s.expected), slices.Grow(s.text, bytesPerToken*s.expected)
		}
		r.GapsUS = append(r.GapsUS, int32(min(s.now.Sub(r.LastToken).Microseconds(), math.MaxInt32)))
	}
	r.Chunks++
	r.LastToken = s.now
	if s.finished() {
		r.End = s.now
	}
	if len(d.Answer) > 0 && r.FirstAnswer.IsZero() {
		r.FirstAnswer = s.now
	}
	if len(d.Reasoning) > 0 {
		s.reasoning.chunks++
		s.reasoning.bytes += len(d.Reasoning)
	}
	// Whether usage will come is not known until the end, so the text is always gathered.
	s.text = append(append(append(s.text, d.Reasoning...), d.Answer...), d.Other...)
	if s.keepText {
		s.answer = append(s.answer, d.Answer...)
	}
}

// conclude completes the Result. The body stopped at the given time; cut says
// why, and is nil if it ended in good order.
func (s *stream) conclude(cut *request.Failure, at time.Time) {
	if s.body != nil {
		s.readWhole(cut == nil)
	}
	s.countTokens()
	s.keepCalls()
	r := s.result
	switch {
	case s.failed():
	case s.whole && s.done && !s.finished():
		r.Outcome, r.End, r.Vectors = request.OK, s.now, s.delta.Vectors
	case !s.finished():
		if s.done {
			cut, at = nil, s.now
		}
		fail(r, s.unfinished(cut), at)
		if r.Outcome == request.Timeout && r.Overran(s.limit) {
			r.Error += ", and the reply had run far past its cap"
		}
	case s.finish == request.Aborted:
		fail(r, request.Fail(request.ServerError, "the server ended the generation with finish reason "+r.FinishReason), r.End)
	case s.finish == request.Cut:
		fail(r, request.Fail(request.Truncated, "the server cut the reply short with finish reason "+r.FinishReason), r.End)
	case s.finish == request.Unknown:
		reason := fmt.Sprintf("finish reason %q is not a known one; if it means a complete reply, add it to the serving entry's normalFinish", r.FinishReason)
		fail(r, request.Fail(request.Truncated, reason), r.End)
	case cut != nil && cut.Outcome == request.Cancelled && !s.done && !s.counted:
		// Usage may have been on its way, and a count of chunks would pass for the server's fault.
		fail(r, cut, at)
	case s.whole:
		r.Outcome = request.OK
	case r.Chunks == 0 && r.OutputTokens.N == 0:
		fail(r, request.Fail(request.Malformed, "finish reason "+r.FinishReason+" came with no text"), r.End)
	case r.Chunks == 0 && !s.spentCap():
		fail(r, request.Fail(request.Short, "finish reason "+r.FinishReason+" came with no text, before the cap"), r.End)
	case s.short():
		reason := fmt.Sprintf("%d of %d forced tokens came back (counted from %s; finish reason %s)",
			r.OutputTokens.N, s.forced, r.TokenSource, r.FinishReason)
		fail(r, request.Fail(request.Short, reason), r.End)
	default:
		r.Outcome = request.OK
		s.placeTokens()
	}
}

func (s *stream) readWhole(complete bool) {
	if complete && !s.failed() {
		s.event(messageEvent, s.body.Bytes())
	}
	s.body.Reset()
	bodies.Put(s.body)
	s.body = nil
}

func (s *stream) unfinished(cut *request.Failure) *request.Failure {
	how := "the body ended"
	if cut != nil {
		if cut.Outcome != request.Connection {
			return cut
		}
		how = "the body broke (" + cut.Reason + ")"
	}
	switch {
	case s.begun && s.whole:
		return request.Fail(request.Truncated, how+" before the reply was whole")
	case s.begun:
		return request.Fail(request.Truncated, how+" before a finish reason")
	case len(s.opening) == 0:
		return request.Fail(request.Malformed, how+" with nothing in it")
	}
	return request.Fail(request.Malformed, how+" with no event in it: "+string(s.opening))
}

// short gives a count of chunks the benefit of the doubt at the cap, since a chunk may hold many tokens.
func (s *stream) short() bool {
	r := s.result
	return r.OutputTokens.N < s.forced && (r.TokenSource == request.FromUsage || s.finish != request.AtCap)
}

func (s *stream) spentCap() bool {
	return s.finish == request.AtCap || s.limit > 0 && s.result.OutputTokens.N >= s.limit
}
