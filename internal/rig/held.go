package rig

import "time"

// HeldTime accounts for how long a cell holds its hardware. Every trial and event
// carries its share, so that a crash loses the account of one trial at most.
type HeldTime struct {
	// since is when the time that no row accounts for yet began; zero while the cell holds nothing.
	since time.Time
}

// Take returns the nanoseconds held since it was last called.
func (h *HeldTime) Take() int64 {
	if !h.running() {
		return 0
	}
	from := h.since
	h.since = time.Now()
	return int64(h.since.Sub(from))
}

func (h *HeldTime) running() bool { return !h.since.IsZero() }

func (h *HeldTime) start() {
	if !h.running() {
		h.since = time.Now()
	}
}

// stop is the last Take.
func (h *HeldTime) stop() int64 {
	held := h.Take()
	h.since = time.Time{}
	return held
}
