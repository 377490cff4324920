package request

import "strings"

// thinkingTags open and close reasoning that a server leaves in the content.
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
// have been in the prompt, but tags that follow other text are part of the answer.
// Reasoning that never closes leaves no answer.
func SplitThinking(content string) (thinking, answer string) {
	end, opened, trimmed := 0, false, strings.TrimSpace(content)
	for _, tags := range thinkingTags {
		opening, closing := tags[0], tags[1]
		leads := opening != "" && strings.HasPrefix(trimmed, opening)
		before, _, closed := strings.Cut(content, closing)
		followsText := opening != "" && !leads && strings.Contains(before, opening)
		if at := len(before) + len(closing); closed && !followsText && (end == 0 || at < end) {
			end = at
		}
		opened = opened || leads
	}
	if end == 0 && opened {
		return content, ""
	}
	return content[:end], content[end:]
}
