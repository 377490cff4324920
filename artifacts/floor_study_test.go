package artifacts

import (
	"flag"
	"fmt"
	"math"
	"testing"
)

var (
	floorStudy     = flag.Int("floors", 0, "run the study of the quality floors with this many replicates; docs/quality.md has the results")
	floorStudySeed = flag.Int("floors.seed", 1, "that study's seed")
)

// floorDesign is a question set and a floor that is a share of the baseline's true score, given as that share or as a number.
type floorDesign struct {
	name             string
	score, share     float64
	relative, graded bool
	// noise is the chance that a cell answers an item as if it were another, which leaves its true score as it is.
	noise float64
}

var floorDesigns = []floorDesign{
	{name: "relative, steady", score: 0.8, share: 0.95, relative: true},
	{name: "relative, noisy", score: 0.8, share: 0.95, relative: true, noise: 0.1},
	{name: "relative, noisy, near 1", score: 0.98, share: 0.95, relative: true, noise: 0.1},
	{name: "relative, noisy, graded", score: 0.8, share: 0.95, relative: true, noise: 0.1, graded: true},
	{name: "absolute", score: 0.8, share: 0.95},
	{name: "absolute, graded", score: 0.8, share: 0.95, graded: true},
	{name: "relative 0.99, noisy", score: 0.8, share: 0.99, relative: true, noise: 0.1},
}

// scores draws each replicate's items, and has an equal model, one at the floor and one a point under it answer them.
// An item has a difficulty from 0 to 1. A model gets it right if that is under its true score, or is given a grade in
// tenths whose mean is that score.
func (d floorDesign) scores(items, first, replicates int) string {
	floor := d.share * d.score
	floors, models := fmt.Sprintf("%v, null", floor), fmt.Sprintf("('equal', %v, 1), ('at', %v, 2), ('under', %v, 3)", d.score, floor, floor-0.01)
	if d.relative {
		floors, models = fmt.Sprint("null, ", d.share), fmt.Sprintf("%s, ('base', %v, 4)", models, d.score)
	}
	uniform := func(stream string) string {
		return fmt.Sprintf("hash(hash(((%d * 1000000 + replicate) * 10000 + item) * 16 + %s)) / 2 ^ 64", *floorStudySeed, stream)
	}
	score := "difficulty < truth"
	if d.graded {
		score = "floor(10 * (1 - difficulty) ^ (1 / truth - 1) + " + uniform("15") + ") / 10"
	}
	return fmt.Sprintf(`select replicate, %s, name, item, %s from (
		select *, if(%s < %v, %s, %s) as difficulty from range(%d, %d) r(replicate), range(%d) i(item), (values %s) m(name, truth, model))`,
		floors, score, uniform("model"), d.noise, uniform("model + 4"), uniform("0"), first, first+replicates, items, models)
}

// study counts the verdicts by model and verdict, as in "equal pass".
func (d floorDesign) study(t *testing.T, items, replicates int) map[string]float64 {
	shares := map[string]float64{}
	batch := 500_000 / items
	for first := 0; first < replicates; first += batch {
		for _, r := range judgeFloors(t, methodVersion, d.scores(items, first, min(batch, replicates-first)),
			"select split_part(cell, '/', 2) || ' ' || verdict as what, count(*)::double as n from quality group by all") {
			shares[r.Text("what")] += r.Number("n") / float64(replicates)
		}
	}
	return shares
}

func TestFloorStudy(t *testing.T) {
	replicates, sizes, designs := 100, []int{500}, []floorDesign{floorDesigns[1], floorDesigns[5]}
	if *floorStudy > 0 {
		replicates, sizes, designs = *floorStudy, []int{40, 500, 2000}, floorDesigns
	}
	// Three standard errors of the study's own sampling.
	limit := 0.05 + 3*math.Sqrt(0.05*0.95/float64(replicates))
	for _, d := range designs {
		for _, items := range sizes {
			s := d.study(t, items, replicates)
			t.Logf("| %s | %d | %.1f | %.1f | %.1f | %.1f | %.1f | %.1f |", d.name, items,
				100*s["equal pass"], 100*s["equal undecided"], 100*s["equal fail"], 100*s["at pass"], 100*s["at fail"], 100*s["under pass"])
			for _, wrong := range []string{"equal fail", "at pass", "at fail", "under pass"} {
				if s[wrong] > limit {
					t.Errorf("%s, %d items: %s in %.3f of replicates", d.name, items, wrong, s[wrong])
				}
			}
			// On 500 items, the weakest of these puts an equal model 2.2 standard errors over its floor, so it passes 2 times in 3.
			if items >= 500 && d.share == 0.95 && s["equal pass"] < 0.5 {
				t.Errorf("%s, %d items: an equal model passes in only %.3f of replicates", d.name, items, s["equal pass"])
			}
		}
	}
}
