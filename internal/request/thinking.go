package request

import "strings"

// thinkingTags open and close reasoning that a server leaves in the content.
// Scorers rest on this list, so a change to it needs a new version of each.
var thinkingTags = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"},
	{"<|channel>thought", "<channel|>"},
	// These are gpt-oss's channels, with their special tokens and without.
	{"<|channel|>analysis", "<|channel|>final<|message|>"},
	{"", "assistantfinal"},
}

// SplitThinking parts content at the first tag that closes reasoning. The opening tag may
// have been in the prompt. Reasoning that opens the content and never closes leaves no answer.
func SplitThinking(content string) (thinking, answer string) {
	end, opened, trimmed := 0, false, strings.TrimSpace(content)
	for _, tags := range thinkingTags {
		opening, closing := tags[0], tags[1]
		if i := strings.Index(content, closing); i >= 0 && (end == 0 || i+len(closing) < end) {
			end = i + len(closing)
		}
		opened = opened || opening != "" && strings.HasPrefix(trimmed, opening)
	}
	if end == 0 && opened {
		return content, ""
	}
	return content[:end], content[end:]
}
