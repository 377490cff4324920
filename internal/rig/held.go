package rig

import "time"

func (b *Bench) hold() {
	if b.heldSince.IsZero() {
		b.heldSince = time.Now()
	}
}

// TakeHeld returns the time held since it was last called. Every trial and event carries
// its share, so that a crash loses the account of one trial at most.
func (b *Bench) TakeHeld() int64 {
	if b.heldSince.IsZero() {
		return 0
	}
	since := b.heldSince
	b.heldSince = time.Now()
	return int64(b.heldSince.Sub(since))
}
