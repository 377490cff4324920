package sim

import (
	"slices"
	"time"
)

// A sequence is one request as the scheduler sees it: lengths, and no text.
type sequence struct {
	arrived time.Duration
	prompt  int
	output  int      // 0 for an embedding
	keys    []uint64 // of the prompt's whole pages
	adapter string
	luck    uint64 // decides which draft tokens are accepted
	// prefilled means that another server has computed the prompt.
	prefilled bool

	progress
	lease    lease
	admitted bool // at least once
	pending  int  // tokens to prefill before it can decode
	chunk    int  // of those, the ones in the current step
	refined  int  // steps spent on the current block
	drafts   int  // tokens drafted in the current step

	changed chan struct{} // the engine's signal that progress has moved
}

// progress is what the client may learn about a sequence.
type progress struct {
	emitted int
	ends    []int // emitted, after each step that raised it; only ever appended to, so a copy is safe to read
	cached  int   // prompt tokens found in the prefix cache when first admitted, or in the prefill server's
	batch   int   // sequences running when the first token came
}

// The scheduler does continuous batching, one begin and finish per step. It has
// no clock: times are arguments, counted from any fixed instant.
type scheduler struct {
	cfg          Config
	kv           *kvCache
	waiting      []*sequence // oldest first
	running      []*sequence // oldest first, and all older than those waiting
	warm         bool
	lastStepEnd  time.Duration
	lastFetchEnd time.Duration
	counters
}

// counters only rise.
type counters struct {
	served, preemptions int // sequences
	// The rest are tokens. The second of each pair is a part of the first.
	input, inputCached int
	drafted, accepted  int
	generated          int
}

func newScheduler(cfg Config) *scheduler {
	return &scheduler{cfg: cfg, kv: newKVCache(cfg.KVTokens)}
}

// submit queues the sequences of one request, unless the queue is full. Each must fit the context.
func (s *scheduler) submit(seqs ...*sequence) bool {
	// Counting the batch's free places keeps a burst between two steps from
	// being refused by a server that has room for it.
	if s.cfg.MaxQueue > 0 && len(s.waiting)+len(s.running) >= s.cfg.MaxBatch+s.cfg.MaxQueue {
		return false
	}
	for _, q := range seqs {
		if s.cfg.NoPrefixCache {
			q.keys = nil
		}
		if q.prefilled {
			s.fetch(q)
		}
	}
	s.waiting = append(s.waiting, seqs...)
	return true
}

// fetch puts a sequence's arrival off until the part of its prompt that is not cached here has been
// transferred. Transfers take turns on one link, beside the steps.
func (s *scheduler) fetch(q *sequence) {
	lacking := q.prompt - s.kv.holds(q.keys)*pageTokens
	s.lastFetchEnd = max(s.lastFetchEnd, q.arrived) + time.Duration(lacking)*s.cfg.TransferCost
	q.arrived = s.lastFetchEnd
}

// cancel drops a sequence in any state, even in the middle of a step.
func (s *scheduler) cancel(q *sequence) {
	same := func(other *sequence) bool { return other == q }
	s.waiting = slices.DeleteFunc(s.waiting, same)
	s.running = slices.DeleteFunc(s.running, same)
	s.kv.release(&q.lease)
}

// begin plans the next step and returns when it ends, or false if there is no
// work. A step starts when the last one ended or when work arrived, and takes
// only what had arrived by then, so calling late does not alter the timeline.
func (s *scheduler) begin() (end time.Duration, ok bool) {
	start := s.lastStepEnd
	if len(s.running) == 0 {
		if len(s.waiting) == 0 {
			return 0, false
		}
		start = max(start, s.waiting[0].arrived)
	}
	end = start
	if asleep := s.cfg.SleepAfter > 0 && start-s.lastStepEnd >= s.cfg.SleepAfter; asleep || !s.warm {
		end += s.cfg.ColdPenalty
		s.warm = true
	}

	preempted := s.reserve()
	var w work
	for _, q := range s.running {
		s.plan(q, &w)
	}
	for !preempted && w.prefill < s.cfg.PrefillChunk && s.admit(start) {
		s.plan(s.running[len(s.running)-1], &w)
	}
	s.lastStepEnd = end + s.cfg.stepTime(w)
	return s.lastStepEnd, true
}

// reserve finds KV room for every running sequence's next output, and reports
// whether it preempted any. The newest go first, so the oldest always advances.
func (s *scheduler) reserve() (preempted bool) {
	for i := 0; i < len(s.running); {
		if q := s.running[i]; s.kv.grow(&q.lease, s.footprint(q)) {
			i++
			continue
		}
		last := len(s.running) - 1
		victim := s.running[last]
		s.running = slices.Delete(s.running, last, last+1)
		s.kv.release(&victim.lease)
		s.waiting = slices.Insert(s.waiting, 0, victim)
		s.preemptions++
		preempted = true
	}
	return preempted
}

// admit moves the head of the queue into the batch, if it can. Nothing overtakes.
func (s *scheduler) admit(now time.Duration) bool {
	if len(s.waiting) == 0 || len(s.running) >= s.cfg.MaxBatch {
		return false
	}
	q := s.waiting[0]
	// The prompt's last token is always computed: the first output comes from it.
	reusable := q.keys[:min(len(q.keys), (q.prompt-1)/pageTokens)]
	if q.arrived > now || !s.kv.acquire(&q.lease, reusable, s.footprint(q)) {
		return false
	}
	reused := len(q.lease.shared) * pageTokens
	q.pending, q.refined = q.prompt+q.emitted-reused, 0
	if !q.admitted {
		q.admitted, s.input, s.inputCached = true, s.input+q.prompt, s.inputCached+reused
		if q.prefilled {
			q.pending = 1
		} else {
			q.cached = reused
		}
	}
	s.waiting[0] = nil
	s.waiting = s.waiting[1:]
	s.running = append(s.running, q)
	return true
}

func (s *scheduler) plan(q *sequence, w *work) {
	q.chunk = min(q.pending, s.cfg.PrefillChunk-w.prefill)
	w.prefill += q.chunk
	q.drafts = 0
	if q.pending == 0 {
		q.drafts = s.draftable(q)
		w.decoding++
		w.attended += q.prompt + q.emitted
		w.drafts += q.drafts
	}
	if works := q.pending == 0 || q.chunk > 0; works && q.adapter != "" && !slices.Contains(w.adapters, q.adapter) {
		w.adapters = append(w.adapters, q.adapter)
	}
}

// finish applies the step that begin planned, and calls emit for each sequence
// that has new output, or whose embedding is ready.
func (s *scheduler) finish(emit func(*sequence)) {
	batch := len(s.running)
	s.running = slices.DeleteFunc(s.running, func(q *sequence) bool {
		if !s.advance(q) {
			return false
		}
		if q.emitted == 0 {
			q.batch = batch
		}
		made := s.stride(q) + s.verify(q)
		q.emitted, s.generated = q.emitted+made, s.generated+made
		q.ends = append(q.ends, q.emitted)
		emit(q)
		if q.emitted < q.output {
			return false
		}
		s.kv.release(&q.lease)
		s.served++
		return true
	})
}

// advance does a sequence's share of a step, and reports whether that yields output.
func (s *scheduler) advance(q *sequence) bool {
	if q.pending > 0 {
		q.pending -= q.chunk
		computed := q.prompt + q.emitted - q.pending
		s.kv.publish(&q.lease, q.keys[:min(len(q.keys), computed/pageTokens)])
		return q.pending == 0 && (s.cfg.Decoding == autoregressive || q.output == 0)
	}
	if s.cfg.Decoding == parallel {
		q.refined = (q.refined + 1) % s.cfg.Steps
		return q.refined == 0
	}
	return true
}

// stride is how many tokens a sequence will emit next, besides accepted drafts.
func (s *scheduler) stride(q *sequence) int {
	if s.cfg.Decoding == parallel {
		return min(s.cfg.Block, q.output-q.emitted)
	}
	return min(1, q.output)
}

// draftable is how many tokens a sequence drafts when it decodes. It drafts none beyond its reply's end.
func (s *scheduler) draftable(q *sequence) int {
	return max(min(s.cfg.Speculate, q.output-q.emitted-1), 0)
}

// verify returns how many of the step's drafts are accepted: all before the first that is not.
func (s *scheduler) verify(q *sequence) int {
	run := 0
	for run < q.drafts && uniform(hashInt(q.luck, q.emitted+run)) < s.cfg.Acceptance {
		run++
	}
	s.drafted += q.drafts
	s.accepted += run
	return run
}

func (s *scheduler) footprint(q *sequence) int {
	return q.prompt + q.emitted + s.stride(q) + s.draftable(q)
}
