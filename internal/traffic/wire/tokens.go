package wire

// The time per token is a span over the tokens that were made in it. Usage counts every token, but
// the stream shows only some of them being made, so this file works out which those are. Where the
// stream leaves that open, it errs towards fewer tokens and a longer span.

import (
	"strings"
	"time"

	"assay/internal/request"
)

const (
	// Text with fewer bytes a token than this is a summary of those tokens.
	leastBytesPerToken = 2
	// This many tokens of a reply may be marks with no text, such as its end or the tags around reasoning.
	markTokens = 4
	// A server may take this long to send its finish reason with no token being made.
	finishLag = 5 * time.Millisecond
)

// blanks are the chunks that have a place for text and none in it. Each is a token or a keep-alive, and only usage can tell which.
type blanks struct {
	n           int
	leading     int // before any text
	run         int // since the latest text that any of them followed
	runAfter    int // the chunks of text before that run
	first, last time.Time
	opened      bool
}

func (b *blanks) add(role bool, chunks int, at time.Time) {
	// Some servers name the role in every chunk, so only the first that does is the opening.
	if role && chunks == 0 && !b.opened {
		b.opened = true
		return
	}
	if b.n == 0 {
		b.first = at
	}
	if chunks == 0 {
		b.leading++
	}
	if chunks != b.runAfter {
		b.run, b.runAfter = 0, chunks
	}
	b.n, b.run, b.last = b.n+1, b.run+1, at
}

// trailing is how many came after the last of so many chunks of text.
func (b *blanks) trailing(chunks int) int {
	if b.runAfter != chunks {
		return 0
	}
	return b.run
}

func (s *stream) countTokens() {
	r, u := s.result, s.usage
	r.InputTokens, r.CachedTokens, r.ReasoningTokens = u.Input, u.Cached, u.Reasoning
	switch {
	case u.Output.N > 0, u.Output.Known && r.Chunks == 0:
		r.OutputTokens, r.TokenSource = u.Output, request.FromUsage
	case r.Chunks > 0:
		r.OutputTokens, r.TokenSource = request.Count{N: r.Chunks, Known: true}, request.FromChunks
	case s.blanks.n > 0 && s.finish == request.AtCap:
		r.OutputTokens, r.TokenSource = request.Count{N: s.blanks.n, Known: true}, request.FromChunks
	}
	if s.keepText || r.TokenSource == request.FromChunks {
		r.Text = strings.ToValidUTF8(string(s.text), "\uFFFD")
		r.Answer = strings.ToValidUTF8(string(s.answer), "\uFFFD")
	}
}

// placeTokens settles the span of a valid reply, and how many tokens lie outside it.
func (s *stream) placeTokens() {
	switch r := s.result; {
	case r.Chunks == 0:
		s.placeTextless()
	case r.TokenSource == request.FromUsage:
		s.placeReasoning()
		s.placeBlanks()
		s.placeSilent()
	}
}

// placeTextless times a reply by its blanks, if they are about one to a token. Otherwise they may be
// keep-alives, and its end is the first sign of any token.
func (s *stream) placeTextless() {
	r, b := s.result, &s.blanks
	if b.n <= r.OutputTokens.N && 2*b.n >= r.OutputTokens.N {
		r.FirstToken, r.LastToken, r.UnstreamedTokens = b.first, b.last, r.OutputTokens.N-b.n
	} else {
		r.FirstToken, r.LastToken, r.UnstreamedTokens = r.End, r.End, r.OutputTokens.N
	}
}

// placeReasoning leaves out the reasoning that was hidden, summarised, or held back and sent in bulk.
func (s *stream) placeReasoning() {
	r := s.result
	thought := min(r.ReasoningTokens.N, r.OutputTokens.N)
	switch {
	case s.thinks && s.reasoning.chunks == 0 && !r.ReasoningTokens.Known:
		// Neither shown nor counted, it may be all but a token of each chunk.
		r.UnstreamedTokens = max(0, r.OutputTokens.N-r.Chunks)
	case thought == 0 || s.reasoningWasStreamed(thought):
	case s.reasoning.chunks > 0 && !r.FirstAnswer.IsZero():
		r.UnstreamedTokens, r.TimedFromAnswer = thought, true
	default:
		// A chunk holds a token at least.
		r.UnstreamedTokens = max(0, min(thought, r.OutputTokens.N-r.Chunks))
	}
}

func (s *stream) reasoningWasStreamed(thought int) bool {
	r, chunks := s.result, s.reasoning.chunks
	answerTokens, answerChunks := r.OutputTokens.N-thought, r.Chunks-chunks
	switch {
	case chunks == 0:
		thinking, _ := request.SplitThinking(string(s.text))
		return len(thinking) >= leastBytesPerToken*thought ||
			r.Chunks > answerTokens+markTokens && len(s.text) >= leastBytesPerToken*r.OutputTokens.N
	case chunks+markTokens >= thought:
		return true
	case s.reasoning.bytes < leastBytesPerToken*thought || chunks == 1:
		return false
	}
	// Streamed reasoning has about as many tokens to a chunk as the answer has.
	return answerChunks < 2 || 4*thought*answerChunks <= 5*answerTokens*chunks
}

// placeBlanks takes blanks for tokens as far as usage has room for them. Those before the text do not
// move the first token, since a reader is still waiting.
func (s *stream) placeBlanks() {
	r, b := s.result, &s.blanks
	room, outside := s.chunkless(), b.leading
	if trailing := b.trailing(r.Chunks); trailing > 0 && b.n-b.leading <= room {
		r.LastToken, room = b.last, room-(b.n-b.leading)
	} else {
		outside += trailing
	}
	r.UnstreamedTokens += min(outside, room)
}

// placeSilent is for tokens with no text for which a server sends nothing at all, as SGLang and llama.cpp do.
// A pause before the finish reason shows that they came last. Otherwise they were reasoning, unless the length was forced:
// then they may be anywhere, and only blanks that all came before the text show that they came first.
func (s *stream) placeSilent() {
	r := s.result
	later := s.blanks.n - s.blanks.leading
	silent := s.chunkless() - later
	if silent <= 0 {
		return
	}
	// Tokens can also share a chunk, but not a byte.
	certain := r.OutputTokens.N-r.UnstreamedTokens-later > len(s.text)+markTokens
	gap := r.LastToken.Sub(r.FirstToken) / time.Duration(max(1, r.Chunks+later-1))
	paused := r.End.Sub(r.LastToken) > max(2*gap, finishLag)
	withheld := s.mayWithhold && silent == 1 && s.finish == request.AtCap && r.End.Sub(r.LastToken) > gap/2
	switch {
	case withheld, paused && (certain || s.finish == request.AtCap && r.Chunks > 1):
		r.LastToken = r.End
	case certain && r.Chunks > 1 && (s.forced == 0 || s.blanks.leading > 1 && later == 0):
		r.UnstreamedTokens += silent
	}
}

// chunkless is how many of the tokens in the span had no chunk of text to themselves.
func (s *stream) chunkless() int {
	r, chunks := s.result, s.result.Chunks
	if r.TimedFromAnswer {
		chunks -= s.reasoning.chunks
	}
	return max(0, r.OutputTokens.N-r.UnstreamedTokens-chunks)
}
