package workload

// splitMix is the SplitMix64 generator. A seed must mean the same work in every release, which the
// standard library's shuffles do not promise.
type splitMix uint64

func newSplitMix(seed, n uint64) splitMix { return splitMix(mix(mix(seed+golden) ^ n)) }

const golden = 0x9e3779b97f4a7c15

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (s *splitMix) next() uint64 {
	*s += golden
	return mix(uint64(*s))
}

// fraction is uniform in [0, 1).
func (s *splitMix) fraction() float64 { return float64(s.next()>>11) / (1 << 53) }

func (s *splitMix) shuffled() (order [blockSize]uint8) {
	for i := range order {
		j := s.next() % uint64(i+1)
		order[i] = order[j]
		order[j] = uint8(i)
	}
	return order
}

// permutation is the numbers below n in a seeded order.
func permutation(seed uint64, n int) []int32 {
	order, random := make([]int32, n), newSplitMix(seed, 0)
	for i := range order {
		j := random.next() % uint64(i+1)
		order[i] = order[j]
		order[j] = int32(i)
	}
	return order
}
