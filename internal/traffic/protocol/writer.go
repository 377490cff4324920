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
	// calls counts the calls so far with each id, for an API in which they must differ.
	calls map[string]int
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
func (w *writer) paragraphs(messages []request.Message) {
	w.raw(`"`)
	for i, m := range messages {
		if i > 0 {
			w.raw(`\n\n`)
		}
		w.escapeTexts(m.Parts)
	}
	w.raw(`"`)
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

// spelling is a few bytes, kept in a word so that one store writes them.
type spelling struct {
	word   uint64
	length int
}

func spell(r rune) spelling {
	quoted := mustMarshal(string(r))
	var word [8]byte
	length := copy(word[:], quoted[1:len(quoted)-1])
	return spelling{binary.LittleEndian.Uint64(word[:]), length}
}

// What encoding/json writes for each ASCII byte, and for the only other runes that it escapes.
var (
	spellings = func() (ascii [utf8.RuneSelf]spelling) {
		for c := range ascii {
			ascii[c] = spell(rune(c))
		}
		return ascii
	}()
	lineSeparator, paragraphSeparator = spell('\u2028'), spell('\u2029')
	notUTF8                           = spelling{binary.LittleEndian.Uint64([]byte(`\ufffd  `)), len(`\ufffd`)}
)

// escape writes what stands between a string's quotes, byte for byte as encoding/json does.
func (w *writer) escape(s string) *writer {
	// Room is made for a stretch at a time, as if each of its bytes were to take the longest escape.
	const stretch, longest, wordSize = 4096, len(`\u0000`), 8
	for src := []byte(s); len(src) > 0; { // never written to, so not copied
		n := min(len(src), stretch)
		w.text = slices.Grow(w.text, (n+wordSize)*longest)
		read, written := escapeInto(w.text[len(w.text):cap(w.text)], src, n)
		w.text, src = w.text[:len(w.text)+written], src[read:]
	}
	return w
}

// escapeInto escapes at least the first n bytes of src. It stores eight at a time, and takes back those from the first suspect on.
func escapeInto(dst, src []byte, n int) (read, written int) {
	for run := uint(0); read < n; {
		if read+8 <= len(src) {
			w := binary.LittleEndian.Uint64(src[read : read+8 : read+8])
			binary.LittleEndian.PutUint64(dst[written:written+8:written+8], w)
			found := suspects(w)
			if found == 0 {
				plain := 8
				// Prose has long runs with no escape, and code does not.
				if run++; run%8 == 0 && read+8 < n {
					plain += copyPlain(dst[written+8:], src[read+8:n])
				}
				read, written = read+plain, written+plain
				continue
			}
			plain := bits.TrailingZeros64(found) / 8
			read, written, run = read+plain, written+plain, 0
		}
		if c := src[read]; c < utf8.RuneSelf {
			binary.LittleEndian.PutUint64(dst[written:], spellings[c].word)
			read, written = read+1, written+spellings[c].length
			continue
		}
		runeRead, runeWritten := escapeRune(dst[written:], src[read:])
		read, written = read+runeRead, written+runeWritten
	}
	return read, written
}

// suspects sets the top bit of the first byte that has an escape or is not ASCII, and of none before it but $%'^|~, which
// are let in to save steps. The first test finds control bytes, " and &, and the second <, > and the backslash.
func suspects(w uint64) uint64 {
	const ones = 0x0101010101010101
	return ((w ^ ones*0x06 - ones*0x25) | (w&(ones*0x1d) ^ ones*0x1c - ones) | w) & (ones * 0x80)
}

// copyPlain copies whole blocks until one has a suspect, and returns how many bytes that was.
func copyPlain(dst, src []byte) (n int) {
	const block = 32
	for ; n+block <= len(src); n += block {
		b, le := (*[block]byte)(src[n:n+block:n+block]), binary.LittleEndian
		if suspects(le.Uint64(b[:8]))|suspects(le.Uint64(b[8:16]))|suspects(le.Uint64(b[16:24]))|suspects(le.Uint64(b[24:])) != 0 {
			break
		}
	}
	if n == 0 {
		return 0
	}
	return copy(dst, src[:n])
}

func escapeRune(dst, src []byte) (read, written int) {
	r, width := utf8.DecodeRune(src)
	escaped := notUTF8
	switch {
	case r == '\u2028':
		escaped = lineSeparator
	case r == '\u2029':
		escaped = paragraphSeparator
	case width > 1:
		return width, copy(dst, src[:width])
	}
	binary.LittleEndian.PutUint64(dst, escaped.word)
	return width, escaped.length
}
