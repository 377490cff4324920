package sim

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The model is vLLM's rule on a plain list: a freed request's pages join the
// end, last page first, and room is taken from the front.
func TestEvictionFollowsAList(t *testing.T) {
	type pageOf struct{ prompt, n int }
	rapid.Check(t, func(t *rapid.T) {
		capacity := rapid.IntRange(2, 30).Draw(t, "capacity")
		s := newScheduler(configure(fmt.Sprint("--kv-tokens=", capacity*pageTokens)))
		var idle []pageOf
		for range 50 {
			prompt, pages := rapid.IntRange(0, 4).Draw(t, "prompt"), rapid.IntRange(1, capacity-1).Draw(t, "pages")
			hits := 0
			for ; hits < pages && slices.Contains(idle, pageOf{prompt, hits}); hits++ {
				idle = slices.DeleteFunc(idle, func(p pageOf) bool { return p == pageOf{prompt, hits} })
			}
			idle = idle[max(0, len(idle)+pages+1-capacity):] // one more page holds the output
			for n := pages - 1; n >= 0; n-- {
				idle = append(idle, pageOf{prompt, n})
			}
			q := job(fmt.Sprint(prompt), 0, pages*pageTokens+1, 1)
			if play(s, q); q.cached != hits*pageTokens {
				t.Fatalf("found %d tokens cached, want %d pages", q.cached, hits)
			}
		}
	})
}

func TestHalfAnHourOfLongPromptsOnAFakeClock(t *testing.T) {
	onBench(t, "--context=65536 --prefill-chunk=4000", func(t *testing.T, b bench) {
		start := time.Now()
		for turn := range 30 {
			time.Sleep(time.Until(start.Add(time.Duration(turn) * time.Minute)))
			tokens := 20_000 + 800*turn
			r := b.call(t.Context(), textRoute, fmt.Sprintf(`{"prompt":%q,"max_tokens":2,"stream":true}`, prose(tokens)))
			want := 10*ms + 80*ms // one step, for the 800 new tokens
			if turn == 0 {
				want = 5*10*ms + 2000*ms
			}
			equal(t, "first token", r.flushes[1], want)
		}
	})
}

func TestHandlerValidates(t *testing.T) {
	if h, err := Handler(t.Context(), configure("--max-batch=0")); err == nil || h != nil {
		t.Errorf("got %v, %v", h, err)
	}
}

// Each prompt evicts its own length from a full cache of 8 million tokens.
func BenchmarkEvict100000Tokens(b *testing.B) {
	s := newScheduler(configure("--kv-tokens=8000000"))
	keys, n := make([]uint64, 100_000/pageTokens), 0
	serve := func() {
		for i := range keys {
			n++
			keys[i] = hashInt(0, n)
		}
		play(s, &sequence{prompt: 100_000, output: 1, keys: keys})
	}
	for range 80 {
		serve()
	}
	for b.Loop() {
		serve()
	}
}

func BenchmarkServeACachedPromptOf100000Words(b *testing.B) {
	h, err := Handler(b.Context(), configure("--context=200000 --startup=0 --cold-penalty=0 --speed=1000"))
	if err != nil {
		b.Fatal(err)
	}
	body := fmt.Sprintf(`{"messages":[{"role":"user","content":%q}],"max_tokens":1}`, prose(100_000))
	for b.Loop() {
		if r := (bench{h}).call(b.Context(), chatRoute, body); r.Code != http.StatusOK {
			b.Fatal(r.Body)
		}
	}
}
