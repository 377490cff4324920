package gpu

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/words"
)

// Split deals out what was given for a need, in order, so that each server has cards that lie side by side.
// Where nothing names the cards, as with no driver, they are taken to be numbered from 0.
func (g Grant) Split(n Need, sizes []int) ([]Grant, error) {
	var names, others []string
	if n.Pinned != nil {
		names = Entries(*n.Pinned)
	} else {
		for i := range n.Count {
			names = append(names, strconv.Itoa(i))
		}
	}
	for _, entry := range g.Env {
		if list, is := strings.CutPrefix(entry, VisibleVariable+"="); is {
			names = Entries(list)
		} else {
			others = append(others, entry)
		}
	}
	if len(names) < n.Count {
		return nil, fmt.Errorf("the servers take %s, but %s leaves %d", words.Plural(n.Count, "card"), VisibleVariable, len(names))
	}
	shares, from := make([]Grant, len(sizes)), 0
	for i, size := range sizes {
		shares[i].Env = slices.Concat(visibleEnv(new(strings.Join(names[from:from+size], ","))), others)
		if len(g.Cards) == len(names) {
			shares[i].Cards = slices.Clip(g.Cards[from : from+size])
		}
		from += size
	}
	return shares, nil
}
