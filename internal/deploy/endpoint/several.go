package endpoint

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// scrapes leaves one chance in 2,000 that a router which picks one of two servers at random keeps to one.
const scrapes = 12

// SeveralServers reads a Prometheus route several times, and says what shows that more than one process answered, or "".
func (e *Endpoint) SeveralServers(ctx context.Context, route string) string {
	earlier := map[string]float64{}
	for range scrapes {
		page, err := e.Get(ctx, route)
		if err != nil {
			return ""
		}
		now := identifying(page)
		for _, series := range slices.Sorted(maps.Keys(now)) {
			name, _, _ := strings.Cut(series, "{")
			switch was, seen := earlier[series]; {
			case !seen:
			case strings.HasSuffix(name, "_total") && now[series] < was:
				return fmt.Sprintf("at %s the counter %s fell from %g to %g", route, name, was, now[series])
			case !strings.HasSuffix(name, "_total") && now[series] != was:
				return fmt.Sprintf("at %s %s differs from one reading to the next", route, name)
			}
		}
		maps.Copy(earlier, now)
	}
	return ""
}

// identifying has the series of a page that one process never changes, or only raises.
func identifying(page []byte) map[string]float64 {
	values := map[string]float64{}
	for line := range bytes.Lines(page) {
		text := strings.TrimSpace(string(line))
		name := text[:max(0, strings.IndexAny(text, "{ \t"))]
		if name != "process_start_time_seconds" && !strings.HasSuffix(name, "_created") && !strings.HasSuffix(name, "_total") {
			continue
		}
		series := text[:max(len(name), strings.LastIndexByte(text, '}')+1)]
		if fields := strings.Fields(text[len(series):]); len(fields) > 0 {
			if value, err := strconv.ParseFloat(fields[0], 64); err == nil && !math.IsNaN(value) {
				values[series] = value
			}
		}
	}
	return values
}
