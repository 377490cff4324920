package pipeline

import (
	"time"
)

// pace corrects the estimate of the time left by how the estimates so far have held.
type pace struct {
	began       time.Time
	total, done time.Duration
}

func (p *pace) advance(estimated time.Duration) (left time.Duration) {
	p.done += estimated
	// A twentieth of the run counts as having gone to plan, so that one quick stage does not swing the figure.
	prior := p.total/20 + 1
	return time.Duration(float64(p.total-p.done) * float64(time.Since(p.began)+prior) / float64(p.done+prior))
}

func midway(least, most time.Duration) time.Duration { return least + (most-least)/4 }
