package pipeline

import (
	"cmp"

	"assay/internal/batch"
	"assay/internal/batch/slurm"
)

// schedulers are the kinds of cluster that can measure a cell. Its hardware says which one does.
var schedulers = []batch.Scheduler{slurm.Cluster{}}

// currentJob is the batch job that this process runs in, if any.
func currentJob() (place batch.Place) {
	for _, s := range schedulers {
		place = cmp.Or(place, s.Here())
	}
	return place
}
