// Package stages measures one cell: provision, then cold, warm, noise, sweep, quality and fidelity.
// A stage writes raw rows and concludes nothing; when it needs a verdict it asks the store's SQL.
//
// The package serves assay/pipeline, which is the one to call. It is no part of the API, and may change.
package stages

import (
	"context"
	"time"

	"assay/internal/rig"
)

// Stage is one of the measuring stages.
type Stage interface {
	Name() string
	Run(context.Context, *rig.Bench) error
	// estimate is the least and the most time that Run should take, start-up aside.
	estimate(*rig.Bench) (least, most time.Duration)
}

// Measuring lists the stages that can be picked, in the order in which they run.
func Measuring() []Stage {
	return []Stage{cold{}, warm{}, noise{}, sweep{}, qualityStage{}, fidelity{}}
}
