package load

import "time"

// Foreseen is how many requests the window holds, if the plan alone decides that. It counts no further than most,
// nor past closedAfter unless that is 0.
func (p Plan) Foreseen(gaps Gaps, most int, closedAfter time.Duration) (n int, known bool) {
	switch {
	case p.converses():
		return 0, false
	case p.Scenario != Server:
		return p.Requests, p.Requests > 0
	}
	for _, at := range (schedule{p, gaps}).measuredArrivals() {
		if n >= most || closedAfter > 0 && at >= closedAfter {
			break
		}
		n++
	}
	return n, true
}
