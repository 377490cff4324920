package spec

import "time"

// Demand is the requests that one workload gets, hour by hour, with how they were read from a file.
type Demand struct {
	Workload string
	// Hours follow one another, with none left out.
	Hours []DemandHour

	Path, Column string
	// RatePer is the unit of time of a column of rates, and zero for one of counts.
	RatePer time.Duration
	// Start is the earliest time, as the file writes it.
	Start      string
	Step, Span time.Duration
	// Notes say what had to be assumed.
	Notes []string
}

// DemandHour is one hour of a demand. Its rates are in requests an hour.
type DemandHour struct {
	// Share is the part of the hour that the file covers. Only the first and the last can be below 1.
	Share float64
	// Rate is the mean over that part, and Burst the rate of its busiest row.
	Rate, Burst float64
}

// Requests is the total over the span.
func (d Demand) Requests() (total float64) {
	for _, h := range d.Hours {
		total += h.Rate * h.Share
	}
	return total
}
