package wire

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/request"
)

const (
	maxText       = 64 << 20 // so that a server that never stops cannot exhaust our memory
	maxOpening    = 2 << 10
	maxReason     = 64
	maxExpected   = 512 // a cap can be far above the answer's length
	bytesPerToken = 5
)

// stream turns the body of a 200 into a Result. It has no clock and does no
// I/O: each piece of the body comes with the time of its arrival.
type stream struct {
	result   *Result
	forced   int // the forced length, or 0
	keepText bool
	expected int // chunks to make room for

	events eventParser
	chunk  chunk
	now    time.Time

	opening  []byte // the body's start, to quote if it never yields an event
	text     []byte
	answer   []byte
	usage    usage
	begun    bool // an event has come
	reasoned bool // reasoning text has come
	counted  bool // usage has come with or after the finish reason
	done     bool // [DONE] has come, and what follows it is ignored
}

func (s *stream) failed() bool   { return s.result.Outcome != "" }
func (s *stream) finished() bool { return s.result.FinishReason != "" }

func (s *stream) feed(piece []byte, arrived time.Time) {
	if s.done || s.failed() {
		return
	}
	s.now = arrived
	if err := s.events.feed(piece, s.event); err != nil {
		s.result.fail(&failure{request.Malformed, err.Error()}, arrived)
	}
	if !s.begun {
		s.opening = append(s.opening, piece[:min(len(piece), maxOpening-len(s.opening))]...)
	}
}

// event reports whether to go on.
func (s *stream) event(kind eventKind, data []byte) bool {
	var f *failure
	switch data = bytes.TrimSpace(data); {
	case kind == errorEvent:
		f = streamFailure(data)
	case len(data) == 0:
		return true
	case string(data) == "[DONE]":
		s.done = true
	case !s.chunk.parse(data):
		if kind == namedEvent {
			return true
		}
		f = &failure{request.Malformed, "an event is not a JSON chunk: " + string(data[:min(len(data), maxOpening)])}
	case s.chunk.failed:
		f = streamFailure(data)
	default:
		s.take(&s.chunk)
		if len(s.text) > maxText {
			f = &failure{request.Malformed, "the answer is over 64 MiB"}
		}
	}
	s.begun = true
	if f != nil {
		s.result.fail(f, s.now)
	}
	return f == nil && !s.done
}

func (s *stream) take(c *chunk) {
	r := s.result
	if len(c.content)+len(c.reasoning)+len(c.other) > 0 {
		s.takeText(c)
	}
	// A finish reason may be repeated beside the usage. The first one is the end.
	if len(c.finish) > 0 && (!s.finished() || aborted(string(c.finish))) {
		r.FinishReason = strings.ToValidUTF8(string(c.finish[:min(len(c.finish), maxReason)]), "\uFFFD")
		r.End = s.now
	}
	if c.usage.sent() {
		s.usage, s.counted = c.usage, s.finished()
	}
	if t := c.timings; t.tokens.Known {
		r.ServerPromptMS, r.ServerDecodeMS, r.ServerTokens = t.promptMS, t.decodeMS, t.tokens
	}
}

func (s *stream) takeText(c *chunk) {
	r := s.result
	if r.Chunks == 0 {
		r.FirstToken = s.now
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
	if len(c.content) > 0 && r.FirstAnswer.IsZero() {
		r.FirstAnswer = s.now
	}
	s.reasoned = s.reasoned || len(c.reasoning) > 0
	// Whether usage will come is not known until the end, so the text is always gathered.
	s.text = append(append(append(s.text, c.reasoning...), c.content...), c.other...)
	if s.keepText {
		s.answer = append(s.answer, c.content...)
	}
}

func aborted(reason string) bool {
	return reason == "abort" || reason == "error"
}

// conclude completes the Result. The body stopped at the given time; cut says
// why, and is nil if it ended in good order.
func (s *stream) conclude(cut *failure, at time.Time) {
	s.countTokens()
	r := s.result
	switch {
	case s.failed():
	case !s.finished():
		if s.done {
			cut, at = nil, s.now
		}
		r.fail(s.unfinished(cut), at)
	case aborted(r.FinishReason):
		r.fail(&failure{request.ServerError, "the server ended the generation with finish reason " + r.FinishReason}, r.End)
	case cut != nil && cut.outcome == request.Cancelled && !s.done && !s.counted:
		// Usage may have been on its way, and a count of chunks would pass for the server's fault.
		r.fail(cut, at)
	case r.Chunks == 0:
		r.fail(&failure{request.Malformed, "finish reason " + r.FinishReason + " came with no text"}, r.End)
	case s.short():
		reason := fmt.Sprintf("%d of %d forced tokens came back (counted from %s; finish reason %s)",
			r.OutputTokens.N, s.forced, r.TokenSource, r.FinishReason)
		r.fail(&failure{request.Short, reason}, r.End)
	default:
		r.Outcome = request.OK
	}
}

func (s *stream) unfinished(cut *failure) *failure {
	how := "the body ended"
	if cut != nil {
		if cut.outcome != request.Connection {
			return cut
		}
		how = "the body broke (" + cut.reason + ")"
	}
	switch {
	case s.begun:
		return &failure{request.Truncated, how + " before a finish reason"}
	case len(s.opening) == 0:
		return &failure{request.Malformed, how + " with nothing in it"}
	}
	return &failure{request.Malformed, how + " with no event in it: " + string(s.opening)}
}

// short gives a count of chunks the benefit of the doubt at the cap, since a chunk may hold many tokens.
func (s *stream) short() bool {
	r := s.result
	return r.OutputTokens.N < s.forced && (r.TokenSource == request.FromUsage || r.FinishReason != "length")
}

func (s *stream) countTokens() {
	r, u := s.result, s.usage
	r.InputTokens, r.CachedTokens, r.ReasoningTokens = u.input, u.cached, u.reasoning
	switch {
	case u.output.N > 0, u.output.Known && r.Chunks == 0:
		r.OutputTokens, r.TokenSource = u.output, request.FromUsage
		// A chunk holds a token at least. More chunks than the other tokens could
		// fill mean that the reasoning came as content, or is not part of the count.
		if !s.reasoned && r.Chunks <= u.output.N-u.reasoning.N {
			r.UnstreamedTokens = u.reasoning.N
		}
	case r.Chunks > 0:
		r.OutputTokens, r.TokenSource = Count{N: r.Chunks, Known: true}, request.FromChunks
	}
	if s.keepText || r.TokenSource == request.FromChunks {
		r.Text = strings.ToValidUTF8(string(s.text), "\uFFFD")
		r.Answer = strings.ToValidUTF8(string(s.answer), "\uFFFD")
	}
}
