package request

import (
	"strings"
	"unicode/utf8"
)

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

// SplitThinking parts content at the tag that closes reasoning. The opening tag may
// have been in the prompt, but tags that follow other text are part of the answer.
// Reasoning that never closes leaves no answer.
func SplitThinking(content string) (thinking, answer string) {
	end, trimmed := 0, strings.TrimSpace(content)
	for _, tags := range thinkingTags {
		opening, closing := tags[0], tags[1]
		opened := opening != "" && strings.HasPrefix(trimmed, opening)
		at := closingEnd(content, closing, opened)
		switch {
		case opened && at == 0:
			return content, ""
		case opened:
			return content[:at], content[at:]
		case at == 0, opening != "" && strings.Contains(content[:at], opening):
		case end == 0 || at < end:
			end = at
		}
	}
	return content[:end], content[end:]
}

// closingEnd is where the first use of a tag ends, or 0. A tag in backticks is only being spoken of. So is one in
// quotes, or that stands in a sentence like a word, unless reasoning is known to be open.
func closingEnd(content, tag string, opened bool) int {
	for end := 0; ; {
		at := strings.Index(content[end:], tag)
		if at < 0 {
			return 0
		}
		before, _ := utf8.DecodeLastRuneInString(content[:end+at])
		end += at + len(tag)
		after, _ := utf8.DecodeRuneInString(content[end:])
		asCode := before == '`' && after == '`'
		asWord := strings.ContainsRune(` ("'“‘`, before) && (end == len(content) || strings.ContainsRune(` )"'”’.,;:?!`, after))
		if !asCode && (opened || !asWord) {
			return end
		}
	}
}
