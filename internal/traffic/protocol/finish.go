package protocol

import (
	"strings"

	"assay/internal/request"
)

// finishReasons are the words of OpenAI's API, and those that other vendors and gateways pass through it.
var finishReasons = [...][]string{
	request.Complete: {
		"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed",
		"tool_calls", "tool_call", "tool_use", "function_call", "pause_turn",
	},
	request.AtCap: {"length", "max_tokens", "max_output_tokens", "model_length", "token_limit"},
	request.Aborted: {
		"abort", "aborted", "error", "server_interrupted", "server_error", "network_error", "insufficient_system_resource",
		"cancelled", "canceled", "user_cancel", "timeout", "time_limit", "failed", "malformed_function_call",
	},
	request.Cut: {
		"content_filter", "content_filtered", "guardrail_intervened", "safety", "sensitive", "refusal", "recitation",
		"blocklist", "prohibited_content", "spii", "error_toxic", "error_limit", "repetition", "model_context_window_exceeded",
	},
}

// finishOf ignores letter case. The words in normal mean a complete answer, whatever they mean elsewhere.
func finishOf(reason []byte, normal []string) request.Finish {
	if among(normal, reason) {
		return request.Complete
	}
	for finish, words := range finishReasons {
		if among(words, reason) {
			return request.Finish(finish)
		}
	}
	return request.Unknown
}

func among(words []string, reason []byte) bool {
	for _, word := range words {
		if len(word) == len(reason) && strings.EqualFold(word, string(reason)) {
			return true
		}
	}
	return false
}
