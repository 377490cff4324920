package dispatch

import (
	"math"
	"slices"
	"time"

	"assay/internal/rig"
	"assay/stages"
)

// Share is one cell's part of an estimate, start-ups aside.
type Share struct {
	Least, Most time.Duration
	Launches    int
}

// EstimateRace is Estimate for each of the benches, if they were raced. Nobody knows beforehand which cells will be
// searched and which confirmed, so each bears a share of those that its workload is likely to have.
func EstimateRace(benches []*rig.Bench, names []string) []Share {
	racers := map[string]float64{}
	isRaced := func(b *rig.Bench) bool {
		return slices.Contains(names, "sweep") && !b.Experiment.IsBaseline(b.Cell) && b.Cell.Hardware.IsPricedByTime()
	}
	for _, b := range benches {
		if isRaced(b) {
			racers[b.Cell.Workload.Name]++
		}
	}
	shares, owed := make([]Share, len(benches)), 0.0
	for i, b := range benches {
		least, most := Estimate(b, names...)
		if shares[i] = (Share{least, most, stages.Launches(b, names)}); !isRaced(b) {
			continue
		}
		n := racers[b.Cell.Workload.Name]
		searched, finalists := min(1, 2/math.Sqrt(n)), min(1, max(1.5/n, 0.5/math.Sqrt(n)))
		sweep := [2]time.Duration{}
		sweep[0], sweep[1] = stages.Estimate(b, stagesNamed([]string{"sweep"})...)
		toDrop, toSearch := stages.EstimateRace(b)
		mix := func(end int, full time.Duration, finalists float64) time.Duration {
			return time.Duration((1-searched)*float64(toDrop[end]) + searched*float64(toSearch[end]) + finalists*float64(full-sweep[end]))
		}
		shares[i].Least, shares[i].Most = mix(0, least, 1/n), mix(1, most, finalists)
		if shares[i].Launches > 0 {
			// Launches are whole, so the fractions are carried from cell to cell.
			owed += 1 + finalists*float64(shares[i].Launches)
			shares[i].Launches = int(math.Round(owed))
			owed -= float64(shares[i].Launches)
		}
	}
	return shares
}
