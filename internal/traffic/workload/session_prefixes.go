package workload

import (
	"encoding/json"
	"hash/fnv"
	"math"
	"slices"
	"sort"
)

// A file names the blocks of every prompt, and most of them again and again. A session keeps only
// which earlier call each prompt starts like, and how far.

// callBlocks are those of a call's prompt, while its session is being read.
type callBlocks struct {
	blocks []int32
	// tokensPerBlock, if it is not 0, replaces the workload's block size.
	tokensPerBlock float64
}

// prefixNames gives each prefix of the blocks a name, reusing dst.
func prefixNames(dst []splitMix, blocks []int32) []splitMix {
	var name splitMix
	dst = dst[:0]
	for _, id := range blocks {
		name = splitMix(mix(uint64(name) + golden + uint64(uint32(id))))
		dst = append(dst, name)
	}
	return dst
}

// longest counts the prefixes that are known. Those of a known one are known too.
func longest(names []splitMix, known func(splitMix) bool) int {
	return sort.Search(len(names), func(i int) bool { return !known(names[i]) })
}

// link has each call that names blocks start like the earlier one with which it shares the most.
func (s Session) link(prompts []callBlocks, blockTokens int) {
	first := map[splitMix]int32{}
	var names []splitMix
	for i, p := range prompts {
		if p.blocks == nil {
			continue
		}
		c := &s.Calls[i]
		names = prefixNames(names, p.blocks)
		n := longest(names, func(name splitMix) bool { _, known := first[name]; return known })
		if c.From, c.Shared = noCall, 0; n > 0 {
			c.From = first[names[n-1]]
			c.Shared = min(p.tokens(n, blockTokens), c.Input, s.Calls[c.From].Input)
		}
		for _, name := range names[n:] {
			first[name] = int32(i)
		}
	}
}

func (p callBlocks) tokens(blocks, blockTokens int) int32 {
	size := p.tokensPerBlock
	if size == 0 {
		size = float64(blockTokens)
	}
	return int32(min(float64(blocks)*size, math.MaxInt32))
}

// linkAcross is for blocks whose names hold in all the sessions, which have been linked. It finds their Openings.
func (w *Workload) linkAcross(prompts [][]callBlocks) {
	const several = -1
	owners := map[splitMix]int{}
	var names []splitMix
	for i, session := range prompts {
		for _, p := range session {
			names = prefixNames(names, p.blocks)
			n := longest(names, func(name splitMix) bool {
				owner, known := owners[name]
				return known && (owner == i || owner == several)
			})
			for _, name := range names[n:] {
				if _, known := owners[name]; known {
					owners[name] = several
				} else {
					owners[name] = i
				}
			}
		}
	}
	for i, session := range prompts {
		for j, p := range session {
			names = prefixNames(names, p.blocks)
			c, n := &w.Sessions[i].Calls[j], longest(names, func(name splitMix) bool { return owners[name] == several })
			if shared := min(callBlocks{}.tokens(n, w.BlockTokens), c.Input); shared > c.Shared {
				c.From, c.Shared, c.Opening = noCall, shared, slices.Clone(p.blocks[:n])
			}
		}
	}
}

// extend has a call start with the whole prompt of an earlier one, unless that is longer.
func (s Session) extend(call, earlier int32) {
	if c, from := &s.Calls[call], s.Calls[earlier]; from.Input <= c.Input && from.Input > c.Shared {
		c.From, c.Shared = earlier, from.Input
	}
}

// textBlocks cuts what a template would make of a request into blocks, and names each by its content.
func textBlocks(t Turn) []int32 {
	var text []byte
	if t.Settings != nil && t.Settings.Tools != nil {
		text, _ = json.Marshal(t.Settings.Tools)
	}
	for _, m := range t.Messages {
		for _, part := range m.Parts {
			text = append(append(append(text, m.Role[0]), part.Name...), part.Text...)
			text = append(text, part.URL[max(0, len(part.URL)-textBlock):]...)
		}
	}
	blocks := make([]int32, len(text)/textBlock)
	for i := range blocks {
		h := fnv.New32a()
		h.Write(text[i*textBlock:][:textBlock])
		blocks[i] = int32(h.Sum32())
	}
	return blocks
}

// linkTexts estimates the lengths and the sharing of sessions of real text. A reply counts for its cap.
func (w *Workload) linkTexts() {
	w.BlockTokens = textBlock / bytesPerToken
	prompts := make([][]callBlocks, len(w.Sessions))
	for i, s := range w.Sessions {
		history := 0
		for j, turn := range w.Scripts[i] {
			c := &s.Calls[j]
			if w.WholeTurns || j == 0 {
				history = estimate(Script{turn}.toolBytes())
			}
			c.Input, c.Output = int32(min(history+turn.estimate(), math.MaxInt32)), turn.Cap
			c.From, c.Shared, c.Opening = noCall, 0, nil
			if w.WholeTurns || j == 0 {
				prompts[i] = append(prompts[i], callBlocks{blocks: textBlocks(turn)})
			} else {
				c.From, c.Shared = int32(j-1), int32(min(history, math.MaxInt32))
			}
			history = int(c.Input) + int(c.Output)
		}
		s.link(prompts[i], w.BlockTokens)
	}
	w.linkAcross(prompts)
}

// sessionSharing is the share of input that a cache without limit holds, when each session is played once.
func (w *Workload) sessionSharing() float64 {
	seen := map[splitMix]bool{}
	var names []splitMix
	var shared, total int64
	for c := range w.calls {
		names = prefixNames(names, c.Opening)
		n, held := longest(names, func(name splitMix) bool { return seen[name] }), c.Shared
		if c.From == noCall {
			held = min(held, callBlocks{}.tokens(n, w.BlockTokens))
		}
		for _, name := range names[n:] {
			seen[name] = true
		}
		shared, total = shared+int64(held), total+int64(c.Input)
	}
	return float64(shared) / float64(max(1, total))
}
