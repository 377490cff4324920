package sim

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// At each position a first token and its rival share pairShare of the probability, and otherTokens words share the rest.
// None of that depends on the tokens before, so a KL is known whatever the reply says.
const (
	pairShare   = 0.9
	otherTokens = 38
	mostTop     = 20
	mostKL      = 10
)

// klOf is the KL of the prompt with that id. Its mean over prompts is the setting.
func (c Config) klOf(id uint64) float64 {
	if c.KL == 0 {
		return 0
	}
	normal := math.Sqrt2 * math.Erfinv(2*uniform(hashText(id, "kl")|1<<11)-1)
	return min(mostKL, c.KL*math.Exp(c.KLSpread*(normal-c.KLSpread/2)))
}

// exactShare is what the exact model gives the first token. As in a real one, a near tie is rare.
func (r *reply) exactShare(i int) float64 {
	const most = 0.85
	u := uniform(hashInt(^r.id, i))
	return most - (most-pairShare/2)*u*u*u*u
}

// pairKL is the KL of beliefs that give the first token p from those that give it q.
func pairKL(p, q float64) float64 {
	return p*math.Log(p/q) + (pairShare-p)*math.Log((pairShare-p)/(pairShare-q))
}

// isOvertaken reports whether the rival has become the likelier.
func (r *reply) isOvertaken(i int) bool {
	return r.kl > 0 && r.isFiller(i) && pairKL(r.exactShare(i), pairShare/2) < r.kl
}

// share is what this model gives the first token. The KL rises as that falls, so bisection finds it.
func (r *reply) share(i int) float64 {
	exact := r.exactShare(i)
	if r.kl == 0 || !r.isFiller(i) {
		return exact
	}
	low, high := 0.0, exact
	for range 64 {
		if middle := (low + high) / 2; pairKL(exact, middle) > r.kl {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

type belief struct {
	token string
	share float64
}

func tokenID(token string) int { return int(hashText(0, token) >> 33) }

func (b belief) object() object {
	return object{"id": tokenID(b.token), "token": b.token, "logprob": math.Log(b.share)}
}

// beliefs gives the token that a position has, and all that it could have, the likeliest first.
func (r *reply) beliefs(i int) (taken belief, all []belief) {
	share := r.share(i)
	first, rival := belief{string(r.appendToken(nil, i, false)), share}, belief{string(r.appendToken(nil, i, true)), pairShare - share}
	all = []belief{first, rival}
	for _, word := range filler {
		if i > 0 {
			word = " " + word
		}
		if word != first.token && word != rival.token && len(all) < 2+otherTokens {
			all = append(all, belief{word, (1 - pairShare) / otherTokens})
		}
	}
	slices.SortStableFunc(all, func(a, b belief) int { return cmp.Compare(b.share, a.share) })
	if r.takesRival(i) {
		return rival, all
	}
	return first, all
}

// logprobs has llama.cpp's form, which is chat's with ids, on either route.
func (r *reply) logprobs(top int) object {
	positions := make([]object, r.tokens)
	for i := range positions {
		taken, all := r.beliefs(i)
		listed := make([]object, top)
		for rank := range listed {
			listed[rank] = all[rank].object()
		}
		positions[i] = taken.object()
		positions[i]["top_logprobs"] = listed
	}
	return object{"content": positions}
}

func readTop(f field) *int {
	top := f.integer()
	f.must(top == nil || *top >= 0 && *top <= mostTop, "be from 0 to "+strconv.Itoa(mostTop))
	return top
}

var grammarOfIDs = regexp.MustCompile(`^root ::=( <\[\d{1,10}\]>)+$`)

func readGrammar(f field) (ids []int) {
	if f.text() == "" || !f.must(grammarOfIDs.MatchString(f.Str), "be a row of token ids, as in root ::= <[1]> <[2]>") {
		return nil
	}
	for _, token := range strings.Fields(f.Str)[2:] {
		id, _ := strconv.Atoi(strings.Trim(token, "<[]>"))
		ids = append(ids, id)
	}
	return ids
}

// holdTo makes the reply take the tokens with those ids.
func (r *reply) holdTo(ids []int) *refusal {
	if len(ids) != r.tokens {
		return invalid("the grammar has %d tokens, and the reply %d", len(ids), r.tokens)
	}
	r.forced = make([]bool, len(ids))
	for i, id := range ids {
		r.forced[i] = id != tokenID(string(r.appendToken(nil, i, false)))
		if id != tokenID(string(r.appendToken(nil, i, r.forced[i]))) {
			return invalid("token %d of the grammar is neither of the two that the simulator can say there", i+1)
		}
	}
	return nil
}
