package dispatch

import (
	"time"

	"assay/internal/rig"
	"assay/stages"
)

// Estimate is the least and the most time that the stages should hold a cell's hardware, start-ups aside.
func Estimate(b *rig.Bench, names ...string) (least, most time.Duration) {
	least, most = stages.Estimate(b, stagesNamed(names)...)
	l, m, _ := stages.EstimateRounds(b, names)
	return least + l, most + m
}

func likely(least, most time.Duration) time.Duration { return least + (most-least)/4 }

// etaEstimator corrects the estimate of the time left by how the estimates so far have held.
type etaEstimator struct {
	began       time.Time
	total, done time.Duration
}

func (p *etaEstimator) advance(estimated time.Duration) (left time.Duration) {
	p.done = min(p.total, p.done+estimated)
	// A twentieth of the run counts as having gone to plan, so that one quick stage does not swing the figure.
	prior := p.total/20 + 1
	return time.Duration(float64(p.total-p.done) * float64(time.Since(p.began)+prior) / float64(p.done+prior))
}
