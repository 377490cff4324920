package stages

import (
	"math"
	"strconv"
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
	// rates says that loads are requests a second, and so need not be whole.
	rates bool
	// arrivals, if set, is how many random arrivals a window holds at a rate.
	arrivals func(rate float64) float64

	try func(load float64) (reading, error)
	// best is the capacity among the loads tried, or 0.
	best    func() (float64, error)
	confirm func(load float64) (bool, error)
	// skip, if set, says whether confirming would be a waste.
	skip func() (bool, error)

	readings []reading
}

func (s *search) read(load float64) (reading, error) {
	r, err := s.try(load)
	s.readings = append(s.readings, r)
	return r, err
}

// curve measures the given loads, or else doubles from 1, up to the first that fails.
func (s *search) curve() error {
	for _, load := range s.grid {
		if r, err := s.read(load); err != nil || r.verdict == "failed" {
			return err
		}
	}
	if s.grid != nil {
		return nil
	}
	last, err := s.read(min(1, s.maxLoad))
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

// capacity bisects, and then confirms the best load or one of four steps below it.
func (s *search) capacity() error {
	if err := s.bisect(); err != nil {
		return err
	}
	first, err := s.best()
	if err != nil || first == 0 {
		return err
	}
	if s.skip != nil {
		if skip, err := s.skip(); skip || err != nil {
			return err
		}
	}
	load := first
	for _, below := range []float64{0, 0.03, 0.06, 0.12, 0.24} {
		if s.rates && below > 0 {
			load = tidy(first * (1 - below))
		} else if below > 0 {
			load = min(math.Floor(first*(1-below)+1e-9), load-1)
		}
		if load <= 0 {
			return nil
		}
		if held, err := s.confirm(load); err != nil {
			return err
		} else if held {
			return s.leaveRoom(load)
		}
	}
	return nil
}

// leaveRoom measures the rate that is one standard deviation of the count of arrivals under one that held.
// A window gets exactly its share of arrivals, and so misses the busy minutes of live traffic at that rate.
func (s *search) leaveRoom(held float64) (err error) {
	if s.arrivals != nil {
		_, err = s.confirm(tidy(held / (1 + 1/math.Sqrt(max(1, s.arrivals(held))))))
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
			middle = tidy((low + high) / 2)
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

// tidy keeps four digits of a rate, which is far finer than the search resolves.
func tidy(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 4, 64), 64)
	return rounded
}
