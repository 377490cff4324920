package stages

import (
	"cmp"
	"math"

	"assay/internal/race"
)

// reading is the verdict on one load.
type reading struct {
	load       float64
	verdict    string
	tokensPerS float64
}

// search chooses the loads of a sweep. It knows no server and no SQL: it is given how to ask.
type search struct {
	grid    []float64
	maxLoad float64
	// first is where the doubling starts, if not at 1.
	first float64
	// rates says that loads are arrivals a second, and so need not be whole.
	rates bool

	try func(load float64) (reading, error)
	// middle, if set, chooses among the whole loads between two in place of halving.
	middle func(low, high float64) float64

	readings []reading
}

func (s *search) read(load float64) (reading, error) {
	r, err := s.try(load)
	s.readings = append(s.readings, r)
	return r, err
}

// curve measures the given loads, or else doubles, up to the first that fails.
func (s *search) curve() error {
	for _, load := range s.grid {
		if r, err := s.read(load); err != nil || r.verdict == "failed" {
			return err
		}
	}
	if s.grid != nil {
		return nil
	}
	last, err := s.read(min(cmp.Or(s.first, 1), s.maxLoad))
	for lowest, halvings := last, 0; err == nil && s.rates && halvings < 4 && (lowest.verdict == "slow" || lowest.verdict == "failed"); halvings++ {
		lowest, err = s.read(lowest.load / 2)
	}
	for flat := 0; err == nil && last.verdict != "failed" && last.load < s.maxLoad; {
		factor := 2.0
		if flat >= 2 {
			factor = 4
		}
		previous := last
		if last, err = s.read(min(factor*last.load, s.maxLoad)); flat >= 2 || last.tokensPerS < 1.05*previous.tokensPerS {
			flat++
		} else {
			flat = 0
		}
	}
	return err
}

// bisect narrows the gap between the highest passing load and the next one above, to one stream or 3 %.
func (s *search) bisect() error {
	low, high := 0.0, math.Inf(1)
	for _, r := range s.readings {
		if r.verdict == "pass" {
			low = max(low, r.load)
		}
	}
	for _, r := range s.readings {
		if r.load > low {
			high = min(high, r.load)
		}
	}
	for low > 0 && !math.IsInf(high, 1) && high > 1.03*low && (s.rates || high-low > 1) {
		middle := math.Floor((low + high) / 2)
		if s.rates {
			middle = race.Tidy((low + high) / 2)
		} else if s.middle != nil {
			middle = s.middle(low, high)
		}
		r, err := s.read(middle)
		if err != nil {
			return err
		}
		if r.verdict == "pass" {
			low = middle
		} else {
			high = middle
		}
	}
	return nil
}
