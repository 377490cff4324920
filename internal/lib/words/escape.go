package words

import (
	"slices"
	"strings"
	"unicode"
)

// A forge links a mention, an issue's number or an address even when it is escaped, so a word joiner breaks each.
var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "#", "\\#\u2060", "@", "@\u2060", "://", ":\u2060//", "www.", "www\u2060.")

// Markdown keeps text from becoming markup, wherever in a line it stands.
func Markdown(text string) string {
	text = markup.Replace(strings.TrimSpace(Printable(text)))
	// A line that starts with one of these, or with a number and then one, would start a list or underline a heading.
	rest := strings.TrimLeft(text, "0123456789")
	if number := text[:len(text)-len(rest)]; number == "" && strings.IndexAny(rest, "-+=") == 0 ||
		number != "" && (strings.HasPrefix(rest+" ", ". ") || strings.HasPrefix(rest+" ", ") ")) {
		return number + `\` + rest
	}
	return text
}

// Printable replaces what would move a terminal's cursor or change its state, apart from the runes in keep.
func Printable(text string, keep ...rune) string {
	return strings.Map(func(r rune) rune {
		switch {
		case slices.Contains(keep, r):
			return r
		case r == '\n' || r == '\t' || r == '\r':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
