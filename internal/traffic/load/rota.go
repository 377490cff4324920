package load

// rota follows the conversations of a closed loop's streams, or of a query's places, so that a
// window holds the workload's mix of turns.
//
// Each place drops its first conversation at a different turn, which spreads the places over the
// turns. The window opens when the last of them has ended a whole conversation, and can close only
// when that same place ends one. In between, every place has gone round a whole number of times.
type rota struct {
	cutIn   []int // turns until the place drops its first conversation; 0 for never
	settled []bool
	waiting int // places that have not settled
	keeper  int // the last that did
}

func newRota(p Plan) *rota {
	n := int(p.Load)
	r := &rota{cutIn: make([]int, n), settled: make([]bool, n), waiting: n}
	for i := range n {
		r.cutIn[i] = int(p.Turns * float64(i) / p.Load)
	}
	return r
}

// follow takes the turn that follows a place's request. It returns the one to send,
// and whether a conversation ran to its end. Places may call it at the same time.
func (r *rota) follow(place int, next turn) (_ turn, whole bool) {
	switch {
	case next == nil:
		r.cutIn[place] = 0
		return nil, true
	case r.cutIn[place] > 0:
		if r.cutIn[place]--; r.cutIn[place] == 0 {
			return nil, false
		}
	}
	return next, false
}

// settle notes that a place has ended a whole conversation, with Warmup over.
func (r *rota) settle(place int) {
	if !r.settled[place] {
		r.settled[place], r.keeper = true, place
		r.waiting--
	}
}
