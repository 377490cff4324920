package sim

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A prompt is tokenized text. A token is a word; only its count and the
// identity of each whole page are kept.
type prompt struct {
	tokens int
	keys   []uint64
	sum    uint64 // of the salt and every token so far, so a key names a whole prefix
}

func newPrompt(salt string) *prompt { return &prompt{sum: hashText(0, salt)} }

// add splits text as strings.Fields does, and hashes it in the same pass.
func (p *prompt) add(text string) {
	p.keys = slices.Grow(p.keys, len(text)/(4*pageTokens))
	var word uint64 // 0 between words
	for i := 0; i < len(text); i++ {
		r := rune(text[i])
		if r <= ' ' || r >= utf8.RuneSelf {
			var size int
			r, size = utf8.DecodeRuneInString(text[i:])
			if i += size - 1; unicode.IsSpace(r) {
				if word != 0 {
					p.addToken(word)
				}
				word = 0
				continue
			}
		}
		word = word*fnvPrime + uint64(r) + 1
	}
	if word != 0 {
		p.addToken(word)
	}
}

func (p *prompt) addToken(id uint64) {
	p.sum = hashInt(p.sum^id, 0)
	if p.tokens++; p.tokens%pageTokens == 0 {
		p.keys = append(p.keys, p.sum)
	}
}

// jsonMarks part the words of JSON as spaces do, so that its layout changes no count.
const jsonMarks = `{}[]:,"`

func (p *prompt) addJSON(text string) {
	p.add(strings.Map(func(r rune) rune {
		if strings.ContainsRune(jsonMarks, r) {
			return ' '
		}
		return r
	}, text))
}

// addImage only counts an image that overflows the context, since a few bytes can claim millions of tokens.
func (p *prompt) addImage(image *picture, context int) {
	if p.tokens+image.tokens > context {
		p.tokens += image.tokens
		return
	}
	for range image.tokens {
		p.addToken(image.id)
	}
}

// addChat applies the chat template: two tokens around each tool and each message,
// and one to open the reply. A conversation's next turn therefore extends this prompt.
func (p *prompt) addChat(tools []tool, messages []message, context int) {
	for _, t := range tools {
		p.add("<function> " + t.name + " " + t.description)
		p.addJSON(t.schema)
		p.add("<end>")
	}
	for _, m := range messages {
		p.add("<" + m.role + ">")
		for _, part := range m.parts {
			p.add(part.text)
			p.addJSON(part.arguments)
			if part.image != nil {
				p.addImage(part.image, context)
			}
		}
		p.add("<end>")
	}
	p.add("<assistant>")
}

const fnvPrime = 0x100000001b3

// hashText is FNV-1a from a seed, then mixed. Unlike hash/maphash it gives the
// same value in every process, which repeatable answers need.
func hashText(seed uint64, text string) uint64 {
	h := seed ^ 0xcbf29ce484222325
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * fnvPrime
	}
	return hashInt(h, len(text))
}

// hashInt is the n-th output of SplitMix64 from a seed.
func hashInt(seed uint64, n int) uint64 {
	h := seed + uint64(n+1)*0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

// uniform maps a hash to [0, 1).
func uniform(h uint64) float64 { return float64(h>>11) / (1 << 53) }
