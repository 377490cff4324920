package sim

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	ms = time.Millisecond
	// round makes a step cost 10 ms, 1 ms per decoding sequence and 0.1 ms per prompt token.
	round = "--step-cost=10ms --sequence-cost=1ms --prefill-cost=100us --kv-cost=0 --cold-penalty=0 "
)

// job is a sequence that shares its prefix with those of the same salt.
func job(salt string, arrived time.Duration, input, output int) *sequence {
	p := newPrompt(salt)
	p.add(strings.Repeat("word ", input))
	return &sequence{arrived: arrived, prompt: input, output: output, keys: p.keys}
}

func adapted(adapter string, output int) *sequence {
	return &sequence{prompt: 100, output: output, adapter: adapter}
}

// play runs jobs to their end, and returns the times of each one's outputs.
func play(s *scheduler, jobs ...*sequence) [][]time.Duration {
	times := make([][]time.Duration, len(jobs))
	for _, q := range jobs {
		s.submit(q)
	}
	for end, busy := s.begin(); busy; end, busy = s.begin() {
		s.finish(func(q *sequence) {
			i := slices.Index(jobs, q)
			times[i] = append(times[i], end)
		})
	}
	return times
}

func TestTimeline(t *testing.T) {
	type jobs = []*sequence
	type times = [][]float64 // milliseconds
	for _, c := range []struct {
		name, flags string
		jobs        jobs
		want        times
	}{
		{"prefill gives the first token", "", jobs{job("a", 0, 100, 3)}, times{{20, 31, 42}}},
		{"speed divides", "--speed=2", jobs{job("a", 0, 100, 2)}, times{{10, 15.5}}},
		{"precision multiplies", "--precision=fp32", jobs{job("a", 0, 100, 2)}, times{{40, 62}}},
		{"context costs", "--kv-cost=1ms", jobs{job("a", 0, 100, 3)}, times{{20, 20 + 11 + 101, 132 + 11 + 102}}},
		{"a batch shares steps", "", jobs{job("a", 0, 100, 2), job("b", 0, 100, 3)}, times{{30, 42}, {30, 42, 53}}},
		{"a full batch queues", "--max-batch=1", jobs{job("a", 0, 100, 2), job("b", 0, 100, 1)}, times{{20, 31}, {51}}},
		{"an arrival waits for the next step", "", jobs{job("a", 0, 100, 3), job("b", 21*ms, 100, 1)}, times{{20, 31, 52}, {52}}},
		{"an idle server starts at once", "", jobs{job("a", 0, 100, 1), job("b", 77*ms, 100, 1)}, times{{20}, {97}}},
		{
			"prefill chunks share steps with decoding", "--prefill-chunk=100",
			jobs{job("a", 0, 100, 4), job("b", 0, 150, 1)}, times{{20, 41, 57, 68}, {57}},
		},
		{
			// The cache has 10 pages: a takes 7, b needs 7, and c would fit in 1.
			"nothing overtakes", "--kv-tokens=160",
			jobs{job("a", 0, 100, 2), job("b", 0, 100, 1), job("c", 0, 10, 1)}, times{{20, 31}, {52}, {52}},
		},
		{
			// Both fill their one page with the second token; b then recomputes 16 tokens.
			"the newest is preempted", "--kv-tokens=32",
			jobs{job("a", 0, 14, 3), job("b", 0, 14, 3)}, times{{12.8, 24.8, 35.8}, {12.8, 24.8, 47.4}},
		},
		{"a cached prefix is not computed", "", jobs{job("a", 0, 100, 1), job("a", 50*ms, 100, 1)}, times{{20}, {60.4}}},
		{"nor used before it is computed", "", jobs{job("a", 0, 100, 1), job("a", 0, 100, 1)}, times{{30}, {30}}},
		{"or when turned off", "--no-prefix-cache", jobs{job("a", 0, 100, 1), job("a", 50*ms, 100, 1)}, times{{20}, {70}}},
		{
			"cold after the start and after sleep", "--cold-penalty=500ms --sleep-after=1s",
			jobs{job("a", 0, 100, 1), job("b", 1519*ms, 100, 1), job("c", 2539*ms, 100, 1)}, times{{520}, {1539}, {3059}},
		},
		{
			"drafts cost, and stop at the reply's end", "--speculate=3 --acceptance=1 --draft-cost=2ms",
			jobs{job("a", 0, 100, 7)}, times{{20, 20 + 11 + 6, 37 + 11 + 2}},
		},
		{
			"each distinct adapter costs", "--adapter-cost=3ms",
			jobs{adapted("x", 1), adapted("x", 2), adapted("y", 1), adapted("", 3)}, times{{56}, {56, 71}, {56}, {56, 71, 82}},
		},
		{
			// A refinement step is 10 + 1 + 50 × 0.1 ms, and 51 tokens are two blocks.
			"parallel decoding", "--decoding=parallel --steps=4 --block=50 --refine-cost=100us",
			jobs{job("a", 0, 100, 1), job("b", 1000*ms, 100, 50), job("c", 2000*ms, 100, 51)}, times{{84}, {1084}, {2084, 2148}},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			for i, got := range play(newScheduler(configure(round+c.flags)), c.jobs...) {
				if !slices.EqualFunc(got, c.want[i], func(d time.Duration, want float64) bool {
					return (d - time.Duration(want*float64(ms))).Abs() < time.Microsecond
				}) {
					t.Errorf("job %d emitted at %v, want %v ms", i, got, c.want[i])
				}
			}
		})
	}
}

func TestPrefixCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	// Each job takes 3 of the 6 pages while it runs and leaves 2 cached, so c
	// evicts one: the tail of b.
	s := newScheduler(configure("--kv-tokens=96"))
	for i, c := range []struct {
		salt   string
		cached int
	}{{"a", 0}, {"b", 0}, {"a", 32}, {"c", 0}, {"a", 32}, {"b", 16}} {
		q := job(c.salt, 0, 40, 1)
		if play(s, q); q.cached != c.cached {
			t.Errorf("job %d found %d tokens cached, want %d", i, q.cached, c.cached)
		}
	}
}

func TestLastPromptTokenIsAlwaysComputed(t *testing.T) {
	again := job("a", time.Second, 32, 1)
	if play(newScheduler(configure("")), job("a", 0, 32, 1), again); again.cached != 16 {
		t.Errorf("cached %d of 32 tokens, want 16", again.cached)
	}
}

// wave is the time for n requests, sent together, under the default costs.
func wave(flags string, n, output int) time.Duration {
	jobs := make([]*sequence, n)
	for i := range jobs {
		jobs[i] = job("", 0, 128, output)
	}
	s := newScheduler(configure("--cold-penalty=0 --no-prefix-cache --max-batch=256 " + flags))
	play(s, jobs...)
	return s.lastStepEnd
}

func TestDefaultsTradeLatencyForThroughput(t *testing.T) {
	alone, some, many := wave("", 1, 24), wave("", 64, 24), wave("", 256, 24)
	if alone.Round(10*ms) != 100*ms || some < 200*ms || some > 500*ms {
		t.Errorf("alone %v, want about 100ms; 64 at once %v, want a few hundred", alone, some)
	}
	if many < 2*some || many/256 >= some/64 {
		t.Errorf("256 at once take %v and 64 take %v: want more latency and more throughput", many, some)
	}
}

func TestDecodingModesCrossOver(t *testing.T) {
	const flag = "--decoding=parallel"
	if wave("", 1, 36) >= wave(flag, 1, 36) || wave("", 1, 46) <= wave(flag, 1, 46) {
		t.Error("32 steps of 5.1 ms should equal about 41 of 4.05 ms")
	}
}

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
		if cfg.Decoding == autoregressive {
			cfg.Speculate = rapid.IntRange(0, 20).Draw(t, "speculate")
		}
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
					output := rapid.IntRange(0, cfg.contextLength()-input).Draw(t, "output")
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
	if kv := s.kv; kv.used != private+len(users) || kv.idle.length != idle || kv.used+idle > kv.capacity {
		t.Fatalf("%d used and %d idle of %d pages; counted %d and %d", kv.used, kv.idle.length, kv.capacity, private+len(users), idle)
	}
}
