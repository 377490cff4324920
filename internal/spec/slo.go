package spec

import (
	"fmt"
	"slices"
	"strings"
)

// SLO is a latency budget. In a cell's workload it is complete: what the
// workload inherits from the experiment is filled in.
type SLO struct {
	Percentile     float64   `json:"percentile"`
	MaxFailureRate *float64  `json:"maxFailureRate"`
	E2E            *Duration `json:"e2e"`
	TTFT           *Duration `json:"ttft"`
	TPOT           *Duration `json:"tpot"`
	Stall          *Duration `json:"stall"`
}

// Limits has the limits that are set, by metric.
func (s *SLO) Limits() map[string]*Duration {
	limits := map[string]*Duration{}
	for name, limit := range map[string]*Duration{"e2e": s.E2E, "ttft": s.TTFT, "tpot": s.TPOT, "stall": s.Stall} {
		if limit != nil {
			limits[name] = limit
		}
	}
	return limits
}

// Metrics names the metrics that have a limit.
func (s *SLO) Metrics() []string {
	limits := s.Limits()
	return slices.DeleteFunc([]string{"e2e", "ttft", "tpot", "stall"}, func(name string) bool { return limits[name] == nil })
}

// String spells the SLO out, so that two are the same exactly when their strings are.
func (s *SLO) String() string {
	var parts []string
	for _, name := range s.Metrics() {
		parts = append(parts, name+" ≤ "+s.Limits()[name].String())
	}
	text := fmt.Sprintf("p%g %s", s.Percentile, strings.Join(parts, ", "))
	if s.MaxFailureRate != nil && *s.MaxFailureRate != 0.01 {
		text += fmt.Sprintf(", failures ≤ %.6g %%", 100**s.MaxFailureRate)
	}
	return text
}
