package protocol

import "assay/internal/request"

// usage is the counts of one event as the server gave them. Vendors differ in their names, and in what includes what.
type usage struct {
	input, output, total request.Count
	cached, reasoning    request.Count
	cacheWritten         request.Count
	// Anthropic's input_tokens leaves out what its cache_*_input_tokens count.
	hasPromptTokens, hasCacheInput bool
	// The details of a count are part of it.
	cachedInDetails bool
}

func (u *usage) read(s *scanner) {
	for more := s.openIfObject(); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_tokens":
			u.hasPromptTokens = true
			raise(&u.input, s.count())
		case "input_tokens", "promptTokenCount", "prompt_token_count", "inputTokenCount":
			raise(&u.input, s.count())
		case "completion_tokens", "output_tokens", "candidatesTokenCount", "candidates_token_count", "outputTokenCount":
			raise(&u.output, s.count())
		case "total_tokens", "totalTokenCount", "total_token_count":
			raise(&u.total, s.count())
		case "cached_tokens", "prompt_cache_hit_tokens", "cached_prompt_tokens", "num_cached_tokens", "cachedContentTokenCount", "cached_content_token_count":
			raise(&u.cached, s.count())
		case "cache_read_input_tokens":
			u.hasCacheInput = true
			raise(&u.cached, s.count())
		case "cache_creation_input_tokens":
			u.hasCacheInput = true
			raise(&u.cacheWritten, s.count())
		case "reasoning_tokens", "thinking_tokens", "thoughtsTokenCount", "thoughts_token_count":
			raise(&u.reasoning, s.count())
		case "prompt_tokens_details", "prompt_token_details", "input_tokens_details", "completion_tokens_details", "output_tokens_details":
			u.readDetails(s)
		default:
			s.skip()
		}
	}
}

func (u *usage) readDetails(s *scanner) {
	for more := s.openIfObject(); more; more = s.next('}') {
		switch string(s.key()) {
		case "cached_tokens":
			u.cachedInDetails = true
			raise(&u.cached, s.count())
		case "reasoning_tokens", "thinking_tokens":
			raise(&u.reasoning, s.count())
		default:
			s.skip()
		}
	}
}

// readTimings reads llama.cpp's own account, which also has its cache hits.
func (u *usage) readTimings(s *scanner, t *request.Timings) {
	var hasPrompt, hasDecode bool
	for more := s.openIfObject(); more; more = s.next('}') {
		switch string(s.key()) {
		case "prompt_ms":
			t.PromptMS, hasPrompt = s.amount()
		case "predicted_ms":
			t.DecodeMS, hasDecode = s.amount()
		case "predicted_n":
			t.Tokens = s.count()
		case "cache_n":
			raise(&u.cached, s.count())
		default:
			s.skip()
		}
	}
	if !hasPrompt || !hasDecode {
		*t = request.Timings{}
	}
}

// raise keeps the larger, as a server may fill in one place and leave a default in another.
func raise(kept *request.Count, n request.Count) {
	if n.Known && n.N >= kept.N {
		*kept = n
	}
}

// settle puts cached tokens inside the input and reasoning inside the output, wherever the server counted them.
func (u *usage) settle() request.Usage {
	out := request.Usage{Input: u.input, Output: u.output, Cached: u.cached, Reasoning: u.reasoning}
	if u.cacheIsApart() {
		out.Input.N += u.cached.N + u.cacheWritten.N
	}
	switch rest := u.total.N - out.Input.N; {
	case out.Input.N > 0 && rest > u.output.N:
		// Nothing but reasoning is left out of both counts.
		if u.output.Known {
			raise(&out.Reasoning, request.Count{N: rest - u.output.N, Known: true})
		}
		out.Output = request.Count{N: rest, Known: true}
	case u.output.Known && u.reasoning.N > u.output.N:
		out.Output.N += u.reasoning.N
	}
	return out
}

func (u *usage) cacheIsApart() bool {
	inCache, inTotalOnly := u.cached.N+u.cacheWritten.N, u.total.N-u.input.N-u.output.N
	switch {
	case !u.input.Known || inCache == 0:
		return false
	case u.cached.N > u.input.N, u.hasCacheInput && !u.hasPromptTokens:
		return true
	case u.cachedInDetails && !u.hasCacheInput:
		return false
	}
	return inTotalOnly == inCache+u.reasoning.N || inTotalOnly == inCache && inTotalOnly != u.reasoning.N
}
