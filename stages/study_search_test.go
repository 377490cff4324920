package stages

import (
	"iter"
	"math"
	"slices"
	"testing"

	"assay/artifacts"
	"assay/internal/traffic/load"
)

// The questions of a search, in the order in which it comes to ask them.
const (
	askVerdict = iota
	askBest
	askBeaten
	askHeld
	askCapacity
)

var questions = []string{
	askVerdict: "from points", askBest: "from capacity", askBeaten: "from entrants", askHeld: "from confirmations",
	askCapacity: "from capacity left join (select cell, max(load) as first_held from confirmations where held group by cell) using (cell)",
}

type question struct {
	kind   int
	trials []modelled
}

// searcher is one real search, suspended at its next question so that one pass of SQL can answer many.
type searcher struct {
	subject
	// grid takes the place of doubling.
	grid []float64
	// rivals are the cells that may have beaten it.
	rivals []subject
	// played is every trial that it ran.
	played []modelled

	next   func() (question, bool)
	asking question
	answer artifacts.Record
}

func (s *searcher) questions(yield func(question) bool) {
	var all []modelled
	ask := func(kind int, trials []modelled) artifacts.Record {
		yield(question{kind, trials})
		return s.answer
	}
	measure := func(kind int, trials ...modelled) artifacts.Record {
		all, s.played = append(all, trials...), append(s.played, trials...)
		return ask(kind, trials)
	}
	var run *search
	run = &search{
		grid: s.grid, maxLoad: s.maxLoad, rates: s.scenario == load.Server,
		try: func(at float64) (reading, error) {
			point := measure(askVerdict, modelled{"sweep", at, 0})
			return reading{at, point.Text("verdict"), point.Number("output_tokens_per_s")}, nil
		},
		best: func() (float64, error) {
			all = nearTheEdge(all, run.readings)
			return ask(askBest, all).Number("best_swept_load"), nil
		},
		skip: func() (bool, error) {
			s.skipped = s.rivals != nil && ask(askBeaten, all).Is("beaten")
			return s.skipped, nil
		},
		confirm: func(at float64) (bool, error) {
			return measure(askHeld, repeatsAt("confirm", at, studyRepeats+1)...).Is("held"), nil
		},
	}
	if run.rates {
		run.arrivals = func(rate float64) float64 { return rate * studyWindow }
	}
	if run.curve() == nil && run.capacity() == nil {
		ask(askCapacity, all)
	}
}

// nearTheEdge spares the SQL the trials that have no bearing on the capacity: those that pass with far
// less than the best throughput, and those past the first load that misses for good.
func nearTheEdge(trials []modelled, readings []reading) []modelled {
	var most, top float64
	for _, r := range readings {
		if r.verdict == "pass" {
			most, top = max(most, r.tokensPerS), max(top, r.load)
		}
	}
	lowest, highest := top, math.Inf(1)
	for _, r := range readings {
		if r.load > top {
			highest = min(highest, r.load)
		} else if r.tokensPerS > 0.85*most {
			lowest = min(lowest, r.load)
		}
	}
	return slices.DeleteFunc(trials, func(m modelled) bool { return m.load < lowest || m.load > highest })
}

// searchAll runs the searches in lockstep. Each is left with the trials that decide its capacity, and with its row of `capacity` as its answer.
func searchAll(t testing.TB, searchers []*searcher) {
	for _, s := range searchers {
		s.next, _ = iter.Pull(s.questions)
		s.asking, _ = s.next()
	}
	for kind, query := range questions {
		for {
			var subjects []subject
			asking := map[string]*searcher{}
			for _, s := range searchers {
				if s.asking.trials == nil || s.asking.kind != kind {
					continue
				}
				s.trials, s.answer = s.asking.trials, nil
				if subjects, asking[s.cell] = append(subjects, s.subject), s; kind == askBeaten {
					subjects = append(subjects, s.rivals...)
				}
			}
			if subjects == nil {
				break
			}
			for _, r := range askOf(t, subjects, query) {
				if s := asking[r.Text("cell")]; s != nil {
					s.answer = r
				}
			}
			for _, s := range asking {
				s.asking, _ = s.next()
			}
		}
	}
}
