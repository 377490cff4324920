package workload

import (
	"cmp"
	"slices"
	"time"

	"assay/internal/traffic/load"
)

// span is the part of a session's time in which a call is the next to end.
type span struct {
	session, input int32
	end, length    float64 // seconds, on the session's nominal clock
	upTo           float64 // the length of this span and all before it
}

// spans are in order of prompt length, so that shares which are evenly spread hold the sessions' mix of lengths, on which their room in a cache depends.
func (p *player) spans() []span {
	spans := make([]span, 0, p.countCalls())
	for i, s := range p.Sessions {
		first := len(spans)
		for j, end := range s.ends(1) {
			spans = append(spans, span{session: int32(i), input: s.Calls[j].Input, end: end})
		}
		own, before := spans[first:], 0.0
		slices.SortStableFunc(own, func(a, b span) int { return cmp.Compare(a.end, b.end) })
		for j := range own {
			own[j].length, before = own[j].end-before, own[j].end
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.input, b.input) })
	sum := 0.0
	for i := range spans {
		sum += spans[i].length
		spans[i].upTo = sum
	}
	return spans
}

// enteredLaps are far from those of any walk.
const enteredLaps = -1 << 40

// Inside takes every moment of every session as equally likely, which is how a long run finds its streams.
// A request that would then be in flight is sent at once, and one in its pause after the rest of that.
func (p *player) Inside(share float64) load.Entry {
	at := share * p.moments[len(p.moments)-1].upTo
	i, _ := slices.BinarySearchFunc(p.moments, at, func(s span, at float64) int { return cmp.Compare(s.upTo, at) })
	picked := p.moments[min(i, len(p.moments)-1)]
	session, now := int(picked.session), picked.end-(picked.upTo-at)

	p.mu.Lock()
	p.entries[session]++
	p.entered++
	g := p.newPlaying(session, enteredLaps-p.entries[session], -p.entered)
	p.mu.Unlock()

	ends, past := p.Sessions[session].ends(1), 0
	for call, end := range ends {
		if end < min(now, picked.end) {
			g.pass(call)
			past++
		}
	}
	fill, filled := g.fill()
	return load.Entry{Fill: fill, Whole: past == 0, Steps: func() []load.Step {
		if !*filled {
			return nil
		}
		return g.ready(func(call int) time.Duration { return seconds(ends[call] - g.calls[call].nominal().Seconds() - now) })
	}}
}

// fill sends again, one after another, the past calls that later ones start like. Their replies are cut short, unless later turns repeat them.
// Once it has been played, filled says whether the session can go on.
func (g *playing) fill() (_ []load.Step, filled *bool) {
	var needed []int
	for call, c := range g.calls {
		switch past := g.waits[call] < 0; {
		case past && g.replies != nil:
			needed = append(needed, call)
		case !past && g.replies == nil && g.Keep && c.From != noCall && g.waits[c.From] < 0:
			needed = append(needed, int(c.From))
		}
	}
	slices.Sort(needed)
	filled = new(true)
	var send func(calls []int) []load.Step
	send = func(calls []int) []load.Step {
		if len(calls) == 0 {
			return nil
		}
		return []load.Step{{Build: func() load.Request {
			r := g.request(calls[0])
			if g.replies == nil {
				r.MaxTokens = min(r.MaxTokens, max(1, g.LeastCap))
			}
			r.Next = func(reply string, ok bool) []load.Step {
				if *filled = g.hear(calls[0], reply, ok); !*filled {
					return nil
				}
				return send(calls[1:])
			}
			return r
		}}}
	}
	return send(slices.Compact(needed)), filled
}
