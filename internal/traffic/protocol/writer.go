package protocol

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"

	"assay/internal/request"
)

// writer builds a JSON text in one pass, and puts the commas in. It allocates only to grow.
type writer struct {
	text []byte
	// own are the body's members that the request has set for itself.
	own []string
}

// next starts an element, or a member.
func (w *writer) next() *writer {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
	return w
}

// key starts a member, whose name needs no escape.
func (w *writer) key(name string) *writer { return w.next().raw(`"`).raw(name).raw(`":`) }

// override starts a member of the body that takes the place of the envelope's.
func (w *writer) override(name string) *writer {
	w.own = append(w.own, name)
	return w.key(name)
}

func (w *writer) raw(json string) *writer {
	w.text = append(w.text, json...)
	return w
}

func (w *writer) json(value []byte) *writer {
	w.text = append(w.text, value...)
	return w
}

func (w *writer) quote(s string) *writer { return w.raw(`"`).escape(s).raw(`"`) }

func (w *writer) boolean(b bool) *writer { return w.raw(strconv.FormatBool(b)) }

// optional writes a member unless it is empty.
func (w *writer) optional(name, value string) *writer {
	if value != "" {
		w.key(name).quote(value)
	}
	return w
}

func (w *writer) optionalBoolean(name string, value *bool) *writer {
	if value != nil {
		w.key(name).boolean(*value)
	}
	return w
}

// texts writes the text parts as one string, each on a new line.
func (w *writer) texts(parts []request.Part) *writer {
	return w.raw(`"`).escapeTexts(parts).raw(`"`)
}

// paragraphs writes the text of the messages as one string, with a blank line between each two.
func (w *writer) paragraphs(messages []request.Message) *writer {
	w.raw(`"`)
	for i, m := range messages {
		if i > 0 {
			w.raw(`\n\n`)
		}
		w.escapeTexts(m.Parts)
	}
	return w.raw(`"`)
}

func (w *writer) escapeTexts(parts []request.Part) *writer {
	separator := ""
	for i := range parts {
		if parts[i].Kind == request.Text {
			w.raw(separator).escape(parts[i].Text)
			separator = `\n`
		}
	}
	return w
}

func has(m request.Message, kind request.Kind) bool {
	return slices.ContainsFunc(m.Parts, func(p request.Part) bool { return p.Kind == kind })
}

// escapes has what encoding/json writes for each ASCII byte that it does not write as it is.
var escapes = func() (table [utf8.RuneSelf]string) {
	for c := range table {
		if quoted := mustMarshal(string(rune(c))); len(quoted) > len(`"c"`) {
			table[c] = string(quoted[1 : len(quoted)-1])
		}
	}
	return table
}()

// escape writes what stands between a string's quotes, byte for byte as encoding/json does.
func (w *writer) escape(s string) *writer {
	text, from := w.text, 0
	for i := skipVerbatim(s, 0); i < len(s); {
		escaped, width := "", 1
		if c := s[i]; c < utf8.RuneSelf {
			escaped = escapes[c]
		} else {
			escaped, width = escapeRune(s[i:])
		}
		if escaped != "" {
			text, from = append(append(text, s[from:i]...), escaped...), i+width
		}
		if i += width; i < len(s) && s[i] < utf8.RuneSelf {
			i = skipVerbatim(s, i)
		}
	}
	w.text = append(text, s[from:]...)
	return w
}

// escapeRune returns "" if the rune that s begins with needs no escape.
func escapeRune(s string) (escaped string, width int) {
	switch r, width := utf8.DecodeRuneInString(s); {
	case r == utf8.RuneError && width == 1:
		return `\ufffd`, width
	case r == '\u2028':
		return `\u2028`, width
	case r == '\u2029':
		return `\u2029`, width
	default:
		return "", width
	}
}

// skipVerbatim returns the index of the first byte from i on that has an escape or is not ASCII. It works as skipPlain does.
func skipVerbatim(s string, i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	rest := []byte(s[i:]) // never written to, so not copied
	for ; len(rest) >= 8; rest = rest[8:] {
		w := binary.LittleEndian.Uint64(rest)
		// One bit parts " from &, and another < from >.
		found := (((w | ones*4) ^ ones*'&' - ones) | ((w | ones*2) ^ ones*'>' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ') | w) & tops
		if found != 0 {
			return len(s) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf && escapes[rest[0]] == "" {
		rest = rest[1:]
	}
	return len(s) - len(rest)
}
