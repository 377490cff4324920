package sim

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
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

// Why a reply ends, in chat's words.
const (
	finishStop   = "stop"
	finishLength = "length"
	finishCall   = "tool_calls"
)

// A reply is the text for one prompt, as a pure function of position.
type reply struct {
	id       uint64 // of the seed and the prompt
	tokens   int
	finish   string
	diverges int // the first position that is reworded

	// kl is how far its beliefs about filler are from the exact model's.
	kl float64
	// rivals are the second likeliest tokens of a sum's head.
	rivals []string
	// forced says at each position whether the rival is taken, if the client chose.
	forced []bool

	// head and tail are the first and last tokens, and filler lies between them.
	head, tail []string
	json       bool
	blank      bool   // the filler is spaces
	tool       string // whose arguments the text is, if any
}

// newReply answers text in at most limit tokens. Filler runs to the limit if
// the client chose it; anything does if ignoreEOS is set.
func newReply(cfg Config, text string, limit int, capped, ignoreEOS bool) *reply {
	r := &reply{id: hashText(cfg.Seed, text), tokens: limit, finish: finishLength, diverges: limit}
	r.kl = cfg.klOf(r.id)
	natural := uncappedFiller
	if n, ok := solve(text); ok {
		// Difficulty belongs to the prompt alone, so a weaker configuration makes
		// every mistake of a stronger one, and some more.
		rival := new(big.Int).Add(n, big.NewInt(int64(1+hashText(r.id, "slip")%9)))
		if uniform(hashText(r.id, "difficulty")) >= cfg.skill() {
			n, rival = rival, n
		}
		r.head = []string{"The", " answer", " is", " " + n.String()}
		r.rivals = []string{"An", " result", " was", " " + rival.String()}
		natural = len(r.head)
	} else if capped {
		return r
	}
	if !ignoreEOS && natural <= limit {
		r.tokens, r.finish = natural, finishStop
	}
	return r
}

// A token of JSON is a word with the marks before it, and the last one with those after it too.
var jsonToken = regexp.MustCompile(`[\s{}\[\]:,"]*[^\s{}\[\]:,"]+(?:[\s{}\[\]:,"]*$)?|[\s{}\[\]:,"]+$`)

// sayJSON makes value the reply. Under ignoreEOS it reaches the limit and stays
// valid: its first free string grows, or else spaces follow it.
func (r *reply) sayJSON(value string, limit int, ignoreEOS bool) {
	before, after, stretches := strings.Cut(value, stretch)
	after = strings.ReplaceAll(after, stretch, "")
	r.json, r.head, r.rivals = true, jsonToken.FindAllString(before+after, -1), nil
	r.tokens, r.finish, r.diverges = limit, finishLength, limit
	switch natural := len(r.head); {
	case natural > limit:
	case !ignoreEOS:
		r.tokens, r.finish = natural, finishStop
		if r.tool != "" {
			r.finish = finishCall
		}
	case stretches && natural < limit:
		r.head, r.tail = jsonToken.FindAllString(before, -1), jsonToken.FindAllString(" "+filler[0]+after, -1)
	default:
		r.blank = true
	}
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
	case batch <= 1 || uniform(h) >= share || r.json:
	case r.head != nil:
		r.diverges = 1
	default:
		r.diverges = int(hashInt(h, 0) % uint64(r.tokens))
	}
}

// takesRival reports whether a position has the exact model's second token.
func (r *reply) takesRival(i int) bool {
	switch {
	case r.forced != nil:
		return r.forced[i]
	case r.head != nil && i == r.diverges:
		return true
	}
	return (r.head == nil && i >= r.diverges) != r.isOvertaken(i)
}

func (r *reply) isFiller(i int) bool { return i >= len(r.head) && r.tokens-i > len(r.tail) && !r.blank }

// appendToken appends the exact model's first token for a position, or its rival.
func (r *reply) appendToken(b []byte, i int, rival bool) []byte {
	switch left := r.tokens - i; {
	case rival && i < len(r.rivals):
		return append(b, r.rivals[i]...)
	case rival || r.isFiller(i):
		if i > 0 {
			b = append(b, ' ')
		}
		pick := hashInt(r.id, i) >> 1
		if rival {
			pick++
		}
		return append(b, filler[pick%uint64(len(filler))]...)
	case i < len(r.head):
		return append(b, r.head[i]...)
	case left <= len(r.tail):
		return append(b, r.tail[len(r.tail)-left]...)
	}
	return append(b, ' ')
}

// appendText appends tokens [from, to).
func (r *reply) appendText(b []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		b = r.appendToken(b, i, r.takesRival(i))
	}
	return b
}

// appendQuoted appends tokens [from, to) as a JSON string.
func (r *reply) appendQuoted(b []byte, from, to int) []byte {
	if r.json {
		return gjson.AppendJSONString(b, string(r.appendText(nil, from, to)))
	}
	return append(r.appendText(append(b, '"'), from, to), '"') // words need no escaping
}

func (r *reply) text() string { return string(r.appendText(nil, 0, r.tokens)) }
