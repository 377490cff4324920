package workload

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
	"unsafe"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// player gives one trial its plays of the sessions. As with real prompts, a lap
// has each session once, shares what the file does, and shares nothing with another.
type player struct {
	rowSampler
	walk  walk
	order []int32
	// moments is all the sessions' time, in spans that each close with the end of a call.
	moments []span

	mu      sync.Mutex
	entries map[int]int // how often each session has been entered
	entered int
}

// Plays is Source for a workload of sessions.
func (w *Workload) Plays(t Trial) load.Sessions {
	p := &player{rowSampler: rowSampler{Workload: w, Trial: t}, entries: map[int]int{}}
	if p.walk = w.walk(t.Seed); !t.InOrder {
		p.walk, p.order = walk{n: len(w.Sessions)}, permutation(t.Seed.For("order"), len(w.Sessions))
	}
	p.moments = p.spans()
	return p
}

func (p *player) Lasts(pace float64) time.Duration { return p.SessionLength(pace) }

func (p *player) Begin(phase load.Phase, k int) []load.Step {
	lap, i := p.walk.at(phase, k)
	if p.order != nil {
		i = int(p.order[i])
	}
	g := p.newPlaying(i, lap, serial(phase, k))
	return g.ready(g.pause)
}

// playing is how far one play of a session has come.
type playing struct {
	*player
	session, lap, id int
	calls            []Call
	followers        [][]int32

	mu      sync.Mutex
	waits   []int // how many calls each still waits for; -1 once it is past
	replies []string
}

func (p *player) newPlaying(session, lap, id int) *playing {
	calls := p.Sessions[session].Calls
	g := &playing{player: p, session: session, lap: lap, id: id, calls: calls, followers: make([][]int32, len(calls)), waits: make([]int, len(calls))}
	for i, c := range calls {
		g.waits[i] = len(c.After)
		for _, before := range c.After {
			g.followers[before] = append(g.followers[before], int32(i))
		}
	}
	if p.UsesReplies() {
		g.replies = make([]string, len(calls))
	}
	return g
}

func (g *playing) pause(call int) time.Duration { return g.calls[call].Pause }

// ready gives the calls that wait for no other, before any is sent.
func (g *playing) ready(pause func(call int) time.Duration) (steps []load.Step) {
	for i, waits := range g.waits {
		if waits == 0 {
			steps = append(steps, g.step(i, pause(i)))
		}
	}
	return steps
}

func (g *playing) step(call int, pause time.Duration) load.Step {
	return load.Step{Pause: pause, Build: func() load.Request {
		r := g.request(call)
		r.Turn, r.Nominal = call+1, g.calls[call].nominal()
		if next := g.followers[call]; g.Scripts == nil && len(next) == 1 && len(g.calls[next[0]].After) == 1 {
			r.Sole = new(g.step(int(next[0]), g.pause(int(next[0]))))
		}
		r.Next = func(reply string, ok bool) (next []load.Step) {
			// A session goes on after a failure, or an overloaded server would be left with early turns alone.
			if !g.hear(call, reply, ok) {
				return nil
			}
			for _, freed := range g.pass(call) {
				next = append(next, g.step(freed, g.pause(freed)))
			}
			return next
		}
		return r
	}}
}

// hear keeps a reply that later turns repeat, and reports whether they can be sent.
func (g *playing) hear(call int, reply string, ok bool) bool {
	if g.replies != nil {
		g.replies[call] = reply
	}
	return ok || g.replies == nil
}

// pass notes that a call is past, and returns those that it was the last to hold up.
func (g *playing) pass(call int) (freed []int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waits[call] = -1
	for _, follower := range g.followers[call] {
		if g.waits[follower]--; g.waits[follower] == 0 {
			freed = append(freed, int(follower))
		}
	}
	return freed
}

func (g *playing) request(call int) (r load.Request) {
	c := g.calls[call]
	r.MaxTokens, r.Session, r.Adapter = int(c.Output), sessionID(g.Salt, g.id), g.adapterOf(g.Seed, g.id)
	if g.Scripts == nil {
		r.Prompt, r.Asked = g.prompt(call), int(c.Input)
		return r
	}
	script := g.Scripts[g.session]
	for earlier := 0; earlier < call && !g.WholeTurns; earlier++ {
		if r.Messages = append(r.Messages, script[earlier].Messages...); script[earlier+1].Messages[0].Role != "assistant" {
			r.Messages = append(r.Messages, request.TextMessage("assistant", g.replies[earlier]))
		}
	}
	r.Messages, r.Settings = append(r.Messages, script[call].Messages...), script[call].Settings
	if g.Keep {
		g.keepApart(&r.Request, g.lap, 0)
	} else {
		g.keepApart(&r.Request, g.id, call)
	}
	return r
}

// sessionID is unlike that of any other play, in this trial or another.
func sessionID(salt uint64, play int) string {
	return fmt.Sprintf("%016x", uint64(newSplitMix(^salt, uint64(play))))
}

// prompt writes a call's text. Its words are copied from the corpus, since a long history must take a fraction of a millisecond.
func (g *playing) prompt(call int) string {
	// The prompt is its own words, after those of the call that it starts like, and so on back.
	type part struct{ call, from, to int }
	var parts []part
	total := g.Calibration.Words(int(g.calls[call].Input))
	for to := total; ; {
		c := g.calls[call]
		from := 0
		if g.Keep && c.Shared > 0 {
			from = min(to, g.sharedWords(int(c.Shared)))
		}
		if c.From != noCall {
			from = min(from, g.Calibration.Words(int(g.calls[c.From].Input)))
		}
		parts, to = append(parts, part{call, from, to}), from
		if c.From == noCall || from == 0 {
			break
		}
		call = int(c.From)
	}
	root := parts[len(parts)-1]
	text := make([]byte, 0, g.bytesOf(total))
	text = g.appendOpening(text, g.calls[root.call].Opening, root.from)
	for i, p := range slices.Backward(parts) {
		own := uint64(newSplitMix(uint64(newSplitMix(g.Salt, uint64(g.id))), uint64(p.call)))
		text = g.appendOwn(text, own, p.to-p.from, i == len(parts)-1)
	}
	return unsafe.String(&text[1], len(text)-1) //nolint:gosec // nothing else holds the bytes, and a copy would double the time
}

// sharedWords is how many words make two prompts alike for that many tokens at least. A few of the
// template's tokens come after the text, and a prefix that fell short by those would lose a whole page of a cache.
func (g *playing) sharedWords(tokens int) int {
	const mostAfterText = 8
	return g.Calibration.Words(tokens + int(min(max(0, g.Calibration.Overhead), mostAfterText)))
}

// appendOpening appends so many words of blocks that sessions share. Each has a text decided by its id and the lap.
func (g *playing) appendOpening(dst []byte, blocks []int32, words int) []byte {
	lap, written := uint64(newSplitMix(g.Salt+1, uint64(g.lap))), 0
	for i, id := range blocks {
		to := min(words, g.sharedWords((i+1)*g.BlockTokens))
		dst, written = g.appendOwn(dst, uint64(newSplitMix(lap, uint64(uint32(id)))), to-written, i == 0), to
	}
	return dst
}

// appendOwn appends the first words of the text that a name stands for. One that is to be unique spells the name first.
func (w *Workload) appendOwn(dst []byte, name uint64, words int, unique bool) []byte {
	if opening := min(words, openingWords); unique && opening > 0 {
		dst, words = append(append(dst, ' '), Text(name, 0, opening)...), words-opening
	}
	return w.appendWords(dst, name, words)
}

// bytesOf is room for a text of that many words.
func (w *Workload) bytesOf(words int) int {
	c := cmp.Or(w.corpus, pool())
	return int(math.Ceil(1.02*float64(words)*float64(len(c.text))/float64(c.words()))) + 2*openingWords*(1+wordLength)
}
