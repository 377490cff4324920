package workload

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode/utf8"

	"assay/internal/lib/charset"
	"assay/internal/lib/words"
)

// corpus is a text that can be cut at any word without being searched.
type corpus struct {
	text   string  // each word after its white space
	starts []int32 // of each word's white space, and then the text's end
}

func (c *corpus) words() int { return len(c.starts) - 1 }

// poolWords is odd, so that ranges a power of two apart do not meet again.
const poolWords = 1<<16 + 1

// pool stands for the text of a workload that has none.
var pool = sync.OnceValue(func() *corpus {
	c := &corpus{text: " " + Text(0, 0, poolWords), starts: make([]int32, poolWords+1)}
	for i := range c.starts {
		c.starts[i] = int32(i * (1 + wordLength))
	}
	return c
})

// appendWords appends n words of the workload's text, or else of the pool, from that word on and going round.
// Each comes after a space or, in a text, after the ASCII white space that it has there.
func (w *Workload) appendWords(dst []byte, from uint64, n int) []byte {
	c := w.corpus
	if c == nil {
		c = pool()
	}
	for first := int(from % uint64(c.words())); n > 0; first = 0 {
		end := min(first+n, c.words())
		dst, n = append(dst, c.text[c.starts[first]:c.starts[end]]...), n-(end-first)
	}
	return dst
}

// textOpening is the random words before a cut of the text. Four make it the only prompt of its trial that opens so.
const textOpening = 4

// prose is Text, or in a workload that has a text of its own, a cut of that.
func (w *Workload) prose(salt uint64, k, words int) string {
	if w.corpus == nil || words <= 0 {
		return Text(salt, k, words)
	}
	return string(w.appendProse(nil, salt, k, words, textOpening)[1:])
}

// appendProse puts a space before it.
func (w *Workload) appendProse(dst []byte, salt uint64, k, words, opening int) []byte {
	if w.corpus == nil || words <= opening {
		return append(append(dst, ' '), Text(salt, k, words)...)
	}
	dst = append(append(dst, ' '), Text(salt, k, opening)...)
	return w.appendWords(dst, uint64(newSplitMix(salt, uint64(k))), words-opening)
}

const (
	// mostTextBytes bounds what is copied into every run.
	mostTextBytes  = 64 << 20
	leastTextWords = 200
	// Where words are longer than this on average, spaces do not part them, and a count of them says little of tokens.
	mostBytesPerWord = 30
	// mostSpace is the longest run of white space that is kept.
	mostSpace = 32
)

// ReadText has generated prompts cut from a file's text.
func (w *Workload) ReadText(path string, encoding charset.Encoding) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(encoding.NewReader(file), mostTextBytes+1))
	switch {
	case err != nil:
		return err
	case len(text) > mostTextBytes:
		return fmt.Errorf("%s has over 64 MiB of text; use a part of it", path)
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return fmt.Errorf("%s is gzipped; unpack it", path)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return fmt.Errorf("%s %s", path, encoding.Refusal())
	}
	if err := w.SetText(string(text)); err != nil {
		return fmt.Errorf("%s %w", path, err)
	}
	return nil
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// SetText is ReadText for a text in memory. It keeps line breaks and indentation, which cost tokens.
func (w *Workload) SetText(text string) error {
	const space = " \t\n"
	var kept strings.Builder
	var starts []int32
	for rest := " " + strings.Trim(lineEndings.Replace(text), space); len(rest) > 1; {
		word := len(rest) - len(strings.TrimLeft(rest, space))
		end := word + strings.IndexAny(rest[word:], space)
		if end < word {
			end = len(rest)
		}
		starts = append(starts, int32(kept.Len()))
		kept.WriteString(rest[:min(word, mostSpace)])
		kept.WriteString(rest[word:end])
		rest = rest[end:]
	}
	switch n := len(starts); {
	case kept.Len() > n*mostBytesPerWord:
		return fmt.Errorf("has a space only every %d bytes, and prompts are cut at spaces; put one after each word or phrase, or give real prompts", kept.Len()/n)
	case n < leastTextWords:
		return fmt.Errorf("has only %s; give a text of at least %d, and better one many times as long as a prompt", words.Plural(n, "word"), leastTextWords)
	}
	w.corpus = &corpus{kept.String(), append(starts, int32(kept.Len()))}
	return nil
}

// Text is what prompts are cut from, or "". SetText takes it back unchanged.
func (w *Workload) Text() string {
	if w.corpus == nil {
		return ""
	}
	return w.corpus.text
}

// TextNote says that the text is too short for the longest prompt, or is "".
func (w *Workload) TextNote() string {
	if w.corpus == nil {
		return ""
	}
	longest := 0
	for _, r := range w.Rows {
		longest = max(longest, w.System+max(1, w.Turns)*int(r.Input))
	}
	for c := range w.calls {
		longest = max(longest, int(c.Input))
	}
	if w.corpus.words() >= longest {
		return ""
	}
	return fmt.Sprintf("the text has %s and the longest prompt %s, so a prompt may repeat itself, which flatters speculative decoding; give a longer text",
		words.Plural(w.corpus.words(), "word"), words.Plural(longest, "token"))
}
