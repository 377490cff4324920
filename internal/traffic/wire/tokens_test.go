package wire

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

// Every server here makes a token each 10 ms, and shows that in its own way.
func TestTimePerToken(t *testing.T) {
	const step = 10 * ms
	steps := func(n int, event string) script { return slices.Repeat(script{step, event}, n) }
	end := func(reason string, output, reasoning int) script {
		return script{finish(reason), data(fmt.Sprintf(
			`{"usage":{"prompt_tokens":5,"completion_tokens":%d,"completion_tokens_details":{"reasoning_tokens":%d}}}`, output, reasoning))}
	}
	word, four, blank := say(" word"), say(" a few more words"), say("")
	role, thought := delta(`"role":"assistant","content":""`), delta(`"reasoning":" well"`)
	fours := func(n int, event string) script { return slices.Repeat(script{4 * step, event}, n) }
	for name, c := range map[string]struct {
		parts []script
		ttft  time.Duration
	}{
		"blanks before":           {[]script{{role}, steps(9, blank), steps(3, word), end("stop", 12, 0)}, 10 * step},
		"blanks among":            {[]script{steps(1, word), steps(9, blank), steps(2, word), end("stop", 12, 0)}, step},
		"blanks after":            {[]script{steps(1, word), steps(11, blank), end("stop", 12, 0)}, step},
		"blanks that name a role": {[]script{{role}, steps(4, role), steps(3, word), steps(5, role), end("stop", 12, 0)}, 5 * step},
		"blanks of other forms": {
			[]script{steps(1, word), steps(4, delta(`"content":null`)), steps(4, delta("")), steps(3, data(`{"choices":[{"text":"","token_ids":[7]}]}`)), end("stop", 12, 0)}, step,
		},
		"only blanks":              {[]script{{role}, steps(12, blank), end("length", 12, 0)}, step},
		"keep-alives":              {[]script{steps(9, blank), steps(3, word), steps(9, blank), end("stop", 3, 0)}, 10 * step},
		"keep-alives of a thinker": {[]script{steps(5, blank), steps(3, word), end("stop", 103, 100)}, 6 * step},
		"silence up to the cap":    {[]script{steps(6, word), {6 * step}, end("length", 12, 0)}, step},
		"a late finish":            {[]script{steps(1, word), fours(3, four), {50 * step}, end("stop", 13, 0)}, step},
		"hidden reasoning":         {[]script{{100 * step}, steps(5, word), end("stop", 105, 100)}, 101 * step},
		"hidden and not named":     {[]script{{100 * step}, steps(5, word), end("stop", 105, 0)}, 101 * step},
		"streamed reasoning":       {[]script{steps(20, thought), steps(1, word), end("stop", 21, 20)}, step},
		"a summary, late":          {[]script{{99 * step}, steps(1, thought), steps(5, word), end("stop", 105, 100)}, 100 * step},
		"a summary, early":         {[]script{steps(3, thought), {97 * step}, steps(5, word), end("stop", 105, 100)}, step},
		"a summary between tags": {
			[]script{{97 * step}, steps(1, say("<thou")), steps(1, say("ght>so</tho")), steps(1, say("ught>")), steps(5, word), end("stop", 105, 100)}, 98 * step,
		},
		"reasoning in bulk": {
			[]script{{100 * step, delta(`"reasoning":"` + strings.Repeat(" well", 100) + `"`)}, steps(5, word), end("stop", 105, 100)}, 100 * step,
		},
		"reasoning between tags, four to a chunk": {
			[]script{steps(1, say("[THINK]")), fours(4, four), fours(1, say(" and so on[/TH")), fours(1, say("INK] it is so")), fours(9, four), end("stop", 61, 21)}, step,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := play(t, Config{}, streamOf(slices.Concat(c.parts...)...))
			from := r.FirstToken
			if r.TimedFromAnswer {
				from = r.FirstAnswer
			}
			span, tokens := r.LastToken.Sub(from), r.OutputTokens.N-r.UnstreamedTokens
			if r.Outcome != request.OK || tokens < 2 || span != step*time.Duration(tokens-1) || r.FirstToken.Sub(r.Sent) != c.ttft {
				t.Errorf("%s: %s, first token after %v, %d tokens in %v", name, r.Outcome, r.FirstToken.Sub(r.Sent), tokens, span)
			}
		})
	}
}

func TestAReplyThatShowsNothingHasNoEarlyToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{}, streamOf(delta(`"role":"assistant"`), 80*ms, finish("length"), used(8)))
		if r.Outcome != request.OK || r.FirstToken.Sub(r.Sent) != 80*ms || r.UnstreamedTokens != 8 {
			t.Errorf("%+v", r)
		}
	})
}

func TestKeepAlivesDoNotTimeAReplyWithNoText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{}, streamOf(delta(""), 40*ms, delta(""), 40*ms, finish("length"), used(8)))
		if r.Outcome != request.OK || r.FirstToken.Sub(r.Sent) != 80*ms || r.UnstreamedTokens != 8 {
			t.Errorf("%+v", r)
		}
	})
}

func TestBlanksOfManyTokensBeforeForcedText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{Forced: true}, streamOf(say(""), 90*ms, say(""), 10*ms, say("a"), 10*ms, say("b"), finish("length"), used(20)))
		if r.Outcome != request.OK || r.UnstreamedTokens != 18 || r.LastToken.Sub(r.FirstToken) != 10*ms {
			t.Errorf("%+v", r)
		}
	})
}

func TestUsageInPieces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := play(t, Config{}, streamOf(data(`{"usage":{"input_tokens":9}}`), say("a"), finish("stop"),
			data(`{"usage":{"output_tokens":2}}`), data(`{"timings":{"cache_n":4}}`)))
		if r.InputTokens != known(9) || r.OutputTokens != known(2) || r.CachedTokens != known(4) {
			t.Errorf("%+v", r)
		}
	})
}
