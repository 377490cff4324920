package sim

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"regexp"
	"strings"
)

// uncappedFiller is the length of filler when the request sets no cap.
const uncappedFiller = 64

// The closing mark keeps "1 plus 2 times 3" from being answered as "1 plus 2".
var question = regexp.MustCompile(`^(?i)what\s+is\s+(-?\d{1,30})\s*(plus|minus|times|[-+*])\s*(-?\d{1,30})\s*(?:\?|\.?\s*$)`)

// Filler holds no digits, so that it is never scored as an answer.
var filler = strings.Fields(`the a of and to in on with over under near past
	river stone cloud field harbor lantern meadow window garden bridge forest valley
	quiet bright narrow gentle distant amber hollow early
	drifts turns settles gathers follows carries opens rests`)

// A reply is the text for one prompt, as a pure function of position.
type reply struct {
	id       uint64   // of the seed and the prompt
	answer   []string // the opening words, if the prompt asked a question
	tokens   int
	finish   string
	diverges int // the first position that is reworded
}

// newReply answers text in at most limit tokens. Filler runs to the limit if
// the client chose it; anything does if ignoreEOS is set.
func newReply(cfg Config, text string, limit int, capped, ignoreEOS bool) *reply {
	r := &reply{id: hashText(cfg.Seed, text), tokens: limit, finish: "length", diverges: limit}
	natural := uncappedFiller
	if n, ok := solve(text); ok {
		// Difficulty belongs to the prompt alone, so a weaker configuration makes
		// every mistake of a stronger one, and some more.
		if uniform(hashText(r.id, "difficulty")) >= cfg.skill() {
			n.Add(n, big.NewInt(int64(1+hashText(r.id, "slip")%9)))
		}
		r.answer = []string{"The", "answer", "is", n.String()}
		natural = len(r.answer)
	} else if capped {
		return r
	}
	if !ignoreEOS && natural <= limit {
		r.tokens, r.finish = natural, "stop"
	}
	return r
}

// solve works out the last question in text: earlier ones are worked examples.
func solve(text string) (*big.Int, bool) {
	// A search by the expression alone would cost more than all else that a long prompt needs.
	var m []string
	for i := len(text) - len("what"); i >= 0 && m == nil; i-- {
		if binary.BigEndian.Uint32([]byte(text[i:i+4]))|0x20202020 == 'w'<<24|'h'<<16|'a'<<8|'t' {
			m = question.FindStringSubmatch(text[i:])
		}
	}
	if m == nil {
		return nil, false
	}
	a, _ := new(big.Int).SetString(m[1], 10)
	b, _ := new(big.Int).SetString(m[3], 10)
	switch strings.ToLower(m[2]) {
	case "plus", "+":
		return a.Add(a, b), true
	case "minus", "-":
		return a.Sub(a, b), true
	default:
		return a.Mul(a, b), true
	}
}

// drift rewords a share of replies, as kernels that are chosen by batch size
// do. Each power of two picks its own share, and a lone request never drifts.
// Neither the length nor the number in an answer changes.
func (r *reply) drift(share float64, batch int) {
	h := hashInt(hashText(r.id, "drift"), bits.Len(uint(batch-1)))
	switch {
	case batch <= 1 || uniform(h) >= share:
	case r.answer != nil:
		r.answer[1] = "result"
	default:
		r.diverges = int(hashInt(h, 0) % uint64(r.tokens))
	}
}

// appendText appends tokens [from, to). They never need escaping in JSON.
func (r *reply) appendText(b []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		if i > 0 {
			b = append(b, ' ')
		}
		if i < len(r.answer) {
			b = append(b, r.answer[i]...)
			continue
		}
		pick := hashInt(r.id, i) >> 1
		if i >= r.diverges {
			pick++
		}
		b = append(b, filler[pick%uint64(len(filler))]...)
	}
	return b
}
