package load

// Foreseen is how many requests the window holds, if the plan alone decides that. It counts no further than most.
func (p Plan) Foreseen(gaps Gaps, most int) (n int, known bool) {
	switch {
	case p.converses():
		return 0, false
	case p.Scenario != Server:
		return p.Requests, p.Requests > 0
	}
	for range (schedule{p, gaps}).measuredArrivals() {
		if n++; n >= most {
			break
		}
	}
	return n, true
}
