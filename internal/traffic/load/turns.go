package load

// turnBalancer follows the conversations of a closed loop's streams, or of a query's places, so that a
// window holds the workload's mix of turns.
//
// Each place drops its first conversation at a different turn, which spreads the places over the
// turns. The window opens when the last of them has ended a whole conversation, and can close only
// when that same place ends one. In between, every place has gone round a whole number of times.
type turnBalancer struct {
	dropAfter   []int // turns until the place drops its first conversation; 0 for never
	settled     []bool
	waiting     int // places that have not settled
	lastSettled int // the last place that did
}

func newTurnBalancer(p Plan) *turnBalancer {
	n := int(p.Load)
	b := &turnBalancer{dropAfter: make([]int, n), settled: make([]bool, n), waiting: n}
	for i := range n {
		b.dropAfter[i] = int(p.Turns * float64(i) / p.Load)
	}
	return b
}

// follow takes the turn that follows a place's request. It returns the one to send,
// and whether a conversation ran to its end. Places may call it at the same time.
func (b *turnBalancer) follow(place int, next []Step) (_ []Step, whole bool) {
	switch {
	case len(next) == 0:
		b.dropAfter[place] = 0
		return nil, true
	case b.dropAfter[place] > 0:
		if b.dropAfter[place]--; b.dropAfter[place] == 0 {
			return nil, false
		}
	}
	return next, false
}

// settle notes that a place has ended a whole conversation, with Warmup over.
func (b *turnBalancer) settle(place int) {
	if !b.settled[place] {
		b.settled[place], b.lastSettled = true, place
		b.waiting--
	}
}
