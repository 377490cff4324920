package view

import (
	"cmp"
	"fmt"

	"assay/internal/result"
)

// notReported stands for the cached share of a server that names no cached tokens.
const notReported = "not reported"

// readAt is a cell's point at its capacity, or else at the everyday load. It is nil if there is neither.
func readAt(w *workload, c *result.Cell) *result.Point {
	return cmp.Or(pointAt(c, result.StageLoad{Stage: c.CapacityStage, Load: c.CapacityLoad}), pointAt(c, w.Everyday))
}

// cacheTable sets what each cell read from its prefix cache beside the most that the workload allows, if it shares anything.
func cacheTable(w *workload) Block {
	t := &Table{Kind: "cache"}
	for _, c := range w.Cells {
		if p := readAt(w, c); p != nil && w.terms.sharesPrefixes() {
			cached := number("Input read from the cache", Share, p.CachedShare).inBrief("cached")
			cached.value.Text = when(p.CachedShare == nil, notReported)
			w.addRow(t, c,
				number("At", w.terms.load().unit, p.Load).inBrief("load"),
				cached,
				number("The most that the workload allows", Share, w.terms.BestCachedShare).inBrief("at best"))
		}
	}
	return abridged(t).inBrief("Prefix cache")
}

func sayCache(c *result.Cell) string {
	switch best := Share.say(c.BestCachedShare); {
	case !(terms{c.Terms}).sharesPrefixes():
		return ""
	case c.CachedShare.Value == nil:
		return fmt.Sprintf("Its cached share is %s; the workload allows at best %s.", notReported, best)
	default:
		return fmt.Sprintf("It read %s of the input from its cache; the workload allows at best %s.", Share.say(c.CachedShare.Value), best)
	}
}
