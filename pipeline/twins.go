package pipeline

import (
	"cmp"
	"context"
	"slices"

	"assay/artifacts"
	"assay/internal/rig"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// Twins are cells that differ only in price, and so share a measurement. Its rows keep the name of the one that it was begun for.
// Which of them leads, and is taken through the stages, follows the experiment's present baseline and prices.

// twins sorts the cells of a new run into the sets that share a measurement, each with its lead first.
func (r *runner) twins(ctx context.Context) ([][]*spec.Cell, error) {
	sets := inputs.Twins(r.cells, func(c *spec.Cell) bool {
		// A race judges a set by its lead, which must then be as able to win as the others, and be billed as they are.
		return r.experiment.Stages.Sweep.Race && (cmp.Or(c.Hardware.Availability, "available") != "available" || !c.Hardware.IsPricedByTime())
	})
	return sets, r.putLeadsFirst(ctx, sets)
}

// putLeadsFirst prefers the cell that needs most measuring: the baseline, one that no price by the hour can rule out, or the cheapest.
// If that one is beaten, so are the others.
func (r *runner) putLeadsFirst(ctx context.Context, sets [][]*spec.Cell) error {
	if len(sets) == len(r.cells) {
		return nil
	}
	prices, err := artifacts.HourlyPrices(ctx, r.inputs.DeclareCells())
	rank := func(c *spec.Cell) float64 {
		switch price := prices[c.Name]; {
		case r.experiment.IsBaseline(c):
			return -2
		case price == nil:
			return -1
		default:
			return *price
		}
	}
	for _, set := range sets {
		slices.SortStableFunc(set, func(a, b *spec.Cell) int { return cmp.Compare(rank(a), rank(b)) })
	}
	return err
}

// share declares each set as measured under the name of its first cell.
func (r *runner) share(sets [][]*spec.Cell) {
	r.inputs.MeasuredAs = map[string]string{}
	for _, set := range sets {
		for _, twin := range set[1:] {
			r.inputs.MeasuredAs[twin.Name] = set[0].Name
		}
	}
}

// measurement names the one that a cell has its figures from.
func (r *runner) measurement(cell string) string { return cmp.Or(r.inputs.MeasuredAs[cell], cell) }

// leads are the benches that it takes to measure all the cells, in their order.
func (r *runner) leads() ([]*rig.Bench, error) {
	var sets [][]*spec.Cell
	place := map[string]int{}
	for _, c := range r.cells {
		if _, known := place[r.measurement(c.Name)]; !known {
			place[r.measurement(c.Name)], sets = len(sets), append(sets, nil)
		}
		i := place[r.measurement(c.Name)]
		sets[i] = append(sets[i], c)
	}
	err := r.putLeadsFirst(context.Background(), sets)
	return slices.DeleteFunc(r.benches(), func(b *rig.Bench) bool { return sets[place[r.measurement(b.Cell.Name)]][0] != b.Cell }), err
}

func namesOn(benches []*rig.Bench) (list []string) {
	for _, b := range benches {
		list = append(list, b.Cell.Name)
	}
	return list
}
