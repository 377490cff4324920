package workload

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// Seed is all that a trial's random choices depend on. The rest of the cell is
// left out, so that cells see the same work and comparisons are paired.
type Seed struct {
	Experiment int64
	Workload   string
	Repeat     int
	// Live, if set, says where in a trace the window begins.
	Live *load.Live
}

// For gives each purpose draws of its own.
func (s Seed) For(purpose string) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, s.Experiment, "/", s.Workload, "/", purpose, "/", s.Repeat)
	return rand.NewPCG(h.Sum64(), uint64(s.Repeat)).Uint64()
}

// Trial is what, beside the workload, decides one trial's requests.
type Trial struct {
	Seed Seed
	// Salt keeps this trial's prefixes apart from every other's.
	Salt        uint64
	Calibration Calibration
	Keep        bool // requests share the prefixes that the workload has; otherwise none
	InOrder     bool // rows come in the trace's order, as they always do when they name blocks
	Unpaused    bool // a conversation's turns follow on at once
	LeastCap    int  // the lowest that the server takes

	// Text that is sent again is kept out of the server's cache by a salt, if the server
	// takes one, or else, unless the cache is off anyway, by an opening.
	TakesSalt bool
	CacheOff  bool
}

var phases = []load.Phase{load.Measured, load.Warmup, load.Cooldown}

// rowSampler picks the row behind each request of one trial, and writes the request.
type rowSampler struct {
	*Workload
	Trial
	converses bool
}

// Source gives one trial's requests. All that takes time in proportion to the workload is done before it returns.
func (w *Workload) Source(t Trial) load.Source {
	s := rowSampler{w, t, w.MeanTurns() > 1}
	if w.batch > 1 {
		return s.batched(s.single())
	}
	return s.single()
}

// single gives each request one row.
func (s rowSampler) single() load.Source {
	switch {
	case s.Scripts != nil:
		return s.scripted()
	case s.Blocks != nil || s.InOrder:
		return s.replayed()
	}
	return s.drawn()
}

// serial numbers requests across the phases.
func serial(phase load.Phase, k int) int { return k*len(phases) + slices.Index(phases, phase) }

func (s rowSampler) generated(id int, text string, input int, output int32) load.Request {
	return load.Request{Request: request.Request{Prompt: text, MaxTokens: int(output), Adapter: s.adapterOf(s.Seed, id)}, Asked: input}
}

// words is the length of a text of that many tokens inside a longer prompt.
func (s rowSampler) words(tokens int) int {
	return Calibration{PerWord: s.Calibration.PerWord}.Words(tokens)
}

// replayed keeps the trace's order, on which both its bursts and its cache hits depend.
func (s rowSampler) replayed() load.Source {
	walk := s.walk(s.Seed)
	return func(phase load.Phase, k int) load.Request {
		lap, i := walk.at(phase, k)
		id, r, words := serial(phase, k), s.Rows[i], s.Calibration.Words(int(s.Rows[i].Input))
		if !s.Keep || s.Blocks == nil {
			return s.generated(id, s.prose(s.Salt, id, words), int(r.Input), r.Output)
		}
		perBlock := float64(s.BlockTokens) / cmp.Or(s.Calibration.PerWord, 1)
		return s.generated(id, s.blockText(uint64(newSplitMix(s.Salt, uint64(lap))), s.Blocks[i], perBlock, words, i), int(r.Input), r.Output)
	}
}

// drawn has a sequence of draws for each phase and turn.
func (s rowSampler) drawn() load.Source {
	draws := map[load.Phase][]func(int) Row{}
	for _, phase := range phases {
		for turn := range max(1, s.Turns) {
			draws[phase] = append(draws[phase], s.Draws(s.Seed.For(string(phase))+uint64(turn)))
		}
	}
	systemSeed := s.Seed.For("system")
	return func(phase load.Phase, k int) load.Request {
		id, r := serial(phase, k), draws[phase][0](k)
		input := s.System + int(r.Input)
		words := s.Calibration.Words(input)
		var text string
		if s.Keep && s.System > 0 {
			which := int32(uint64(newSplitMix(systemSeed, uint64(id))) % uint64(max(1, s.Systems)))
			text = s.blockText(s.Salt, []int32{which}, float64(min(s.words(s.System), words-1)), words, id)
		} else {
			text = s.prose(s.Salt, id, words)
		}
		if !s.converses && !s.HasImages() {
			return s.generated(id, text, input, r.Output)
		}
		first := s.converse(id, max(1, s.Turns), func(turn int) Turn {
			if turn == 0 {
				return Turn{Messages: s.Illustrated(text, s.Salt, id, 0), Cap: r.Output}
			}
			later := draws[phase][turn](k)
			added := s.prose(uint64(newSplitMix(s.Salt, uint64(turn))), id, s.words(int(later.Input)))
			return Turn{Messages: s.Illustrated(added, s.Salt, id, turn), Cap: later.Output}
		}, func(r *request.Request, turn int) {
			r.Adapter = s.adapterOf(s.Seed, id)
			if turn > 0 && !s.Keep {
				s.keepApart(r, id, turn)
			}
		})
		// Only the server knows how many tokens its images add.
		if !s.HasImages() {
			first.Asked = input
		}
		return first
	}
}

// scripted goes through real prompts in a seeded order. A lap shares what the file does, and nothing with another.
func (s rowSampler) scripted() load.Source {
	order, walk := permutation(s.Seed.For("order"), len(s.Scripts)), walk{n: len(s.Scripts)}
	return func(phase load.Phase, k int) load.Request {
		lap, i := walk.at(phase, k)
		script := s.Scripts[order[i]]
		return s.converse(serial(phase, k), len(script), func(turn int) Turn { return script[turn] }, func(r *request.Request, turn int) {
			if script.recorded() {
				r.Messages = script.upTo(turn)
			}
			r.Adapter = s.adapterOf(s.Seed, serial(phase, k))
			asInputs(r)
			if s.Keep {
				s.keepApart(r, lap, 0)
			} else {
				s.keepApart(r, serial(phase, k), turn)
			}
		})
	}
}

// Sample is up to n different requests that depend on the seed alone, to be sent unaltered.
func (w *Workload) Sample(seed uint64, n int, c Calibration) []request.Request {
	var requests []request.Request
	if w.Scripts != nil {
		for _, i := range permutation(seed, len(w.Scripts))[:min(n, len(w.Scripts))] {
			first := w.Scripts[i][0]
			requests = append(requests, request.Request{Messages: first.Messages, Settings: first.Settings, MaxTokens: int(first.Cap)})
		}
	} else {
		draw := w.Draws(seed)
		for k := range n {
			r := draw(k)
			requests = append(requests, request.Request{Prompt: w.prose(seed, k, c.Words(w.System+int(r.Input))), MaxTokens: int(r.Output)})
		}
	}
	for k := range requests {
		r := &requests[k]
		if w.HasImages() {
			r.Prompt, r.Messages = "", w.Illustrated(r.Prompt, seed, k, 0)
		}
		r.Adapter = w.adapterOf(Seed{Experiment: int64(seed)}, k)
		asInputs(r)
	}
	return requests
}
