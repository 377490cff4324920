package workload

import (
	"maps"
	"slices"
	"sort"
)

// adapter has the share of it and of those before it.
type adapter struct {
	name string
	upTo float64
}

// SetAdapters has requests name these LoRA adapters, in proportion to their weights.
func (w *Workload) SetAdapters(weights map[string]float64) {
	w.adapters = nil
	total := 0.0
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		total += weights[name]
		w.adapters = append(w.adapters, adapter{name, total})
	}
	for i := range w.adapters {
		w.adapters[i].upTo /= total
	}
}

// adapterOf is the adapter of a request, conversation or session, or "" if the workload has none.
// Steps of the golden ratio keep any run of ids close to the shares, and fall in with no cycle of rows.
func (w *Workload) adapterOf(seed Seed, id int) string {
	if w.adapters == nil {
		return ""
	}
	at := float64((seed.For("adapter")+uint64(id)*golden)>>11) / (1 << 53)
	return w.adapters[sort.Search(len(w.adapters)-1, func(i int) bool { return at < w.adapters[i].upTo })].name
}
