package pipeline

import (
	"cmp"
	"context"

	"assay/internal/batch"
	"assay/internal/batch/kubernetes"
	"assay/internal/batch/slurm"
	"assay/internal/row"
)

// schedulers are the kinds of cluster that can measure a cell. Its hardware says which one does.
var schedulers = []batch.Scheduler{slurm.Cluster{}, &kubernetes.Cluster{}}

// currentJob is the batch job that this process runs in, if any.
func currentJob() (place batch.Place) {
	for _, s := range schedulers {
		place = cmp.Or(place, s.Here())
	}
	return place
}

func jobFacts(ctx context.Context) (facts []row.Fact) {
	for _, s := range schedulers {
		facts = append(facts, s.Facts(ctx)...)
	}
	return facts
}
