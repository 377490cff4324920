package gpu

import (
	"slices"
)

// best takes cards of one kind where there are enough, the kind with most memory, and of those the least busy.
// The kind comes before idleness, so that cells of one hardware entry are not measured on different cards.
func best(cards []Card, count int) []Card {
	firstOfKind := func(c Card) int {
		return slices.IndexFunc(cards, func(other Card) bool { return other.Name == c.Name })
	}
	rank := func(c Card) []float64 {
		return []float64{float64(max(count-alike(cards, c), 0)), -mostMemory(cards, c), float64(firstOfKind(c)), oneIf(c.Partitioned),
			oneIf(len(c.PIDs) > 0), float64(int64(c.Values[MemoryUsed]) / idleBytes)}
	}
	ranked := slices.Clone(cards)
	slices.SortStableFunc(ranked, func(a, b Card) int { return slices.Compare(rank(a), rank(b)) })
	return slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !has(ranked[:count], c) })
}

// idleBytes is more than the driver reserves on an idle card.
const idleBytes = 1 << 30

func mostMemory(cards []Card, kind Card) (most float64) {
	for _, c := range cards {
		if c.Name == kind.Name {
			most = max(most, c.Values[MemoryTotal])
		}
	}
	return most
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
