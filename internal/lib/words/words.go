// Package words writes figures and names the way a person reads them.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// english marks thousands with commas, whatever the locale of the machine.
var english = message.NewPrinter(language.English)

// Figure gives three significant digits, with no exponent and with thousands marked.
func Figure(x float64) string {
	if x == 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	decimals := max(0, 2-int(math.Floor(math.Log10(math.Abs(rounded)))))
	if decimals > 12 || math.Abs(rounded) >= 1e15 {
		return strconv.FormatFloat(rounded, 'g', 3, 64)
	}
	return english.Sprintf("%.*f", decimals, rounded)
}

// Count gives a whole number in full, with thousands marked.
func Count(n int64) string { return english.Sprintf("%d", n) }

// Exact gives a setting, such as a load, as it would be written.
func Exact(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// Millis gives milliseconds, or seconds from one second on.
func Millis(ms float64) string {
	if math.Abs(ms) >= 999.5 {
		return Figure(ms/1000) + " s"
	}
	return Figure(ms) + " ms"
}

// Percent gives a share in hundredths: whole ones from ten on.
func Percent(share float64) string {
	if math.Abs(share) >= 0.0995 || share == 0 {
		return fmt.Sprintf("%.0f %%", 100*share)
	}
	return fmt.Sprintf("%.1f %%", 100*share)
}

// Spread gives a noise floor. Past a half, an interval is too lopsided for one figure to describe it.
func Spread(share float64) string {
	if share > 0.5 {
		return "over ±50 %"
	}
	return "±" + Percent(share)
}

// MoreOrLess gives a relative change, such as -0.25, as "25 % less".
func MoreOrLess(change float64) string {
	if change < 0 {
		return Percent(-change) + " less"
	}
	return Percent(change) + " more"
}

// PerThousand gives the cost of 1,000 requests, from that of one.
func PerThousand(cost float64) string { return Figure(1000 * cost) }

// Span gives a length of time in its two largest units.
func Span(d time.Duration) string {
	switch s := int(d.Round(time.Second).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

// Pause is Span for a time that may be a fraction of a second.
func Pause(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(time.Millisecond).String()
	}
	return Span(d)
}

// Load gives a load in its scenario's unit.
func Load(load float64, scenario string) string { return LoadOf(false, load, scenario) }

// LoadOf is Load for a workload that may be of recorded sessions, which its load then counts.
func LoadOf(sessions bool, load float64, scenario string) string {
	switch {
	case sessions && scenario == "server":
		return Exact(load) + " sessions/s"
	case sessions && load == 1:
		return "1 session"
	case sessions:
		return Exact(load) + " sessions"
	case scenario == "server":
		return Exact(load) + " req/s"
	case scenario == "offline":
		return Exact(load) + " in flight"
	case scenario == "multi-stream":
		return Exact(load) + " per query"
	case load == 1:
		return "1 stream"
	}
	return Exact(load) + " streams"
}

// Plural gives a count with its noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(int64(n)) + " " + noun + "s"
}

// ShortNames maps each cell to its name without the axes that all of them share.
// A lone cell keeps its serving entry's name or, where an import did not know that, its model's.
func ShortNames(cells []string) map[string]string {
	short := map[string]string{}
	var first []string
	varies := map[int]bool{}
	for _, cell := range cells {
		parts := strings.Split(cell, "/")
		if first == nil {
			first = parts
		}
		for i, part := range parts {
			if i >= len(first) || part != first[i] {
				varies[i] = true
			}
		}
	}
	for _, cell := range cells {
		var kept []string
		for i, part := range strings.Split(cell, "/") {
			if varies[i] || len(varies) == 0 && i == 2 {
				kept = append(kept, part)
			}
		}
		if len(varies) == 0 && len(kept) == 1 && kept[0] == "unknown" {
			kept = first[:1]
		}
		if short[cell] = strings.Join(kept, "/"); kept == nil {
			short[cell] = cell
		}
	}
	return short
}
