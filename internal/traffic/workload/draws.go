package workload

import (
	"cmp"
	"slices"
)

// blockSize is both the number of strata and the number of requests that take one row from each.
const blockSize = 40

// stratum is a fortieth, by weight, of the rows sorted by output length. Its own rows are sorted by
// input length. A row that straddles strata is in each, with the part of its weight that lies there.
type stratum struct {
	rows []int32
	upTo []float64 // cumulative weight
}

// Draws returns the row for the k-th request, for any k: a pure function of the rows, the seed and k,
// safe for concurrent use. Each block of 40 takes one row from every stratum, in shuffled order.
// The workload must have a row.
//
// Within a block the strata are also each given a different fortieth of their own range of input
// lengths (a Latin hypercube). That evens out the inputs, and leaves each row's chance at its weight.
func (w *Workload) Draws(seed uint64) func(k int) Row {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.strata == nil {
		w.strata = stratify(w.Rows)
	}
	rows, strata := w.Rows, w.strata
	return func(k int) Row {
		block, place := uint64(k)/blockSize, uint64(k)%blockSize
		random := newSplitMix(seed, block)
		s := strata[random.shuffled()[place]]
		band := random.shuffled()[place]
		within := newSplitMix(random.next(), place)
		share := (float64(band) + within.fraction()) / blockSize
		i, _ := slices.BinarySearch(s.upTo, share*s.upTo[len(s.upTo)-1])
		return rows[s.rows[i]]
	}
}

// sortKey carries a row's lengths with it, since looking them up in a long trace misses the cache.
type sortKey struct {
	output, input, row int32
	weight             float32
}

func stratify(rows []Row) []stratum {
	keys := make([]sortKey, 0, len(rows))
	total := 0.0
	for i, r := range rows {
		if r.Weight > 0 {
			keys = append(keys, sortKey{r.Output, r.Input, int32(i), r.Weight})
			total += float64(r.Weight)
		}
	}
	if len(keys) == 0 {
		panic("workload: drawing needs a row of positive weight")
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if a.output != b.output {
			return cmp.Compare(a.output, b.output)
		}
		return byInput(a, b)
	})

	strata := make([]stratum, blockSize)
	var part []sortKey
	next, before := 0, 0.0 // the first key that is not used up, and the weight of those before it
	for s := range strata {
		low, high := total*float64(s)/blockSize, total*float64(s+1)/blockSize
		part = part[:0]
		for next < len(keys) {
			c := keys[next]
			after := before + float64(c.weight)
			if c.weight = float32(min(after, high) - max(before, low)); c.weight > 0 {
				part = append(part, c)
			}
			if after > high {
				break
			}
			next, before = next+1, after
		}
		strata[s] = newStratum(part)
	}
	return strata
}

func byInput(a, b sortKey) int {
	if a.input != b.input {
		return cmp.Compare(a.input, b.input)
	}
	return cmp.Compare(a.row, b.row)
}

func newStratum(keys []sortKey) stratum {
	slices.SortFunc(keys, byInput)
	s := stratum{make([]int32, len(keys)), make([]float64, len(keys))}
	sum := 0.0
	for i, c := range keys {
		sum += float64(c.weight)
		s.rows[i], s.upTo[i] = c.row, sum
	}
	return s
}
