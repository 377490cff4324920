package spec

import (
	"strconv"
	"strings"
)

// ParseSLO reads back what String wrote.
func ParseSLO(text string) (s SLO, ok bool) {
	percentile, rest, _ := strings.Cut(strings.TrimPrefix(text, "p"), " ")
	s.Percentile, _ = strconv.ParseFloat(percentile, 64)
	s.MaxFailureRate = new(0.01)
	limits := map[string]**Duration{"e2e": &s.E2E, "ttft": &s.TTFT, "tpot": &s.TPOT, "stall": &s.Stall}
	for part := range strings.SplitSeq(rest, ", ") {
		name, value, _ := strings.Cut(part, " ≤ ")
		if limit := limits[name]; limit != nil {
			*limit = &Duration{}
			_ = (*limit).UnmarshalText([]byte(value))
		} else if name == "failures" {
			*s.MaxFailureRate, _ = strconv.ParseFloat(strings.TrimSuffix(value, " %")+"e-2", 64)
		}
	}
	return s, s.String() == text && len(s.Limits()) > 0
}
