package sim

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A fixed seed keeps failures repeatable; -rapid.seed still overrides it.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestSchedulerInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := configure("")
		cfg.MaxBatch = rapid.IntRange(1, 8).Draw(t, "batch")
		cfg.MaxQueue = rapid.IntRange(0, 8).Draw(t, "queue")
		cfg.KVTokens = rapid.IntRange(32, 300).Draw(t, "kv")
		cfg.PrefillChunk = rapid.SampledFrom([]int{512, 40, 7}).Draw(t, "chunk")
		cfg.Decoding = rapid.SampledFrom([]string{autoregressive, parallel}).Draw(t, "decoding")
		cfg.Steps = rapid.IntRange(1, 3).Draw(t, "steps")
		cfg.Block = rapid.IntRange(1, 40).Draw(t, "block")
		s := newScheduler(cfg)

		var accepted []*sequence
		cancelled := map[*sequence]bool{}
		var now time.Duration
		check := func() { checkInvariants(t, s, accepted) }
		// step runs meanwhile between begin and finish, where the engine sleeps.
		step := func(meanwhile func()) bool {
			end, busy := s.begin()
			if !busy {
				return false
			}
			if end <= now {
				t.Fatalf("a step ends at %v, the one before at %v", end, now)
			}
			now = end
			check()
			meanwhile()
			s.finish(func(q *sequence) {
				if cancelled[q] || q.emitted > q.output || q.arrived >= end {
					t.Fatalf("wrong output at %v: %+v", end, q)
				}
			})
			check()
			return true
		}
		t.Repeat(map[string]func(*rapid.T){
			"submit": func(t *rapid.T) {
				for range rapid.IntRange(1, 4).Draw(t, "burst") {
					input := rapid.IntRange(1, cfg.contextLength()-1).Draw(t, "input")
					output := rapid.IntRange(1, cfg.contextLength()-input).Draw(t, "output")
					if q := job(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "salt"), now, input, output); s.submit(q) {
						accepted = append(accepted, q)
					}
				}
			},
			"steps": func(t *rapid.T) {
				for range rapid.IntRange(1, 30).Draw(t, "n") {
					step(func() {})
				}
			},
			"cancel": func(t *rapid.T) {
				step(func() {
					q := rapid.SampledFrom(accepted).Draw(t, "victim")
					cancelled[q] = true
					s.cancel(q)
				})
			},
			"forget": func(*rapid.T) { step(s.kv.forget) },
			"":       func(*rapid.T) { check() },
		})

		// The oldest sequence advances in every step, which bounds the steps left.
		for left := len(accepted) * cfg.KVTokens * (cfg.Steps + 1); step(func() {}); left-- {
			if left < 0 {
				t.Fatal("the scheduler does not drain")
			}
		}
		for _, q := range accepted {
			if !cancelled[q] && q.emitted != q.output || q.cached >= q.prompt {
				t.Fatalf("ended as %+v", q)
			}
		}
		if s.kv.used != 0 {
			t.Fatalf("%d pages leaked", s.kv.used)
		}
	})
}

func checkInvariants(t *rapid.T, s *scheduler, accepted []*sequence) {
	held := slices.Concat(s.running, s.waiting)
	if len(s.running) > s.cfg.MaxBatch || s.cfg.MaxQueue > 0 && len(held) > s.cfg.MaxBatch+s.cfg.MaxQueue {
		t.Fatalf("%d running and %d waiting", len(s.running), len(s.waiting))
	}
	if !slices.IsSortedFunc(held, func(a, b *sequence) int { return slices.Index(accepted, a) - slices.Index(accepted, b) }) {
		t.Fatal("a sequence overtook an older one")
	}
	users := map[*page]int{}
	private, prefill := 0, 0
	for _, q := range s.running {
		if pages := len(q.lease.shared) + q.lease.private; q.lease.private < 0 || pages*pageTokens < q.prompt+q.emitted {
			t.Fatalf("too few pages for %+v", q)
		}
		private += q.lease.private
		prefill += q.chunk
		for _, p := range q.lease.shared {
			users[p]++
		}
	}
	if prefill > s.cfg.PrefillChunk {
		t.Fatalf("a step prefills %d tokens", prefill)
	}
	idle := 0
	for _, p := range s.kv.index {
		if p.users != users[p] {
			t.Fatalf("a page counts %d users and has %d", p.users, users[p])
		}
		if p.users == 0 {
			idle++
		}
	}
	if kv := s.kv; kv.used != private+len(users) || kv.idle.Len() != idle || kv.used+idle > kv.capacity {
		t.Fatalf("%d used and %d idle of %d pages; counted %d and %d", kv.used, kv.idle.Len(), kv.capacity, private+len(users), idle)
	}
}
