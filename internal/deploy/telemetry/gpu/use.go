package gpu

import "slices"

// leastModelBytes is less than a CUDA context with any model takes, and more than a desktop's memory wanders.
const leastModelBytes = 256 << 20

// Use is which cards a server uses.
type Use struct {
	Cards []Card
	// Given is what it was allowed.
	Given *Grant
	// Certain means that the server's own processes were found on them.
	Certain bool
	// Own counts the processes that came to each card with the server.
	Own map[int]int
}

// Find compares the cards before a server's launch with the same cards once it has generated.
// Server lists its processes.
//
// Across a PID namespace, or under a container daemon, the driver's process numbers are not those in
// server. The server's cards are then the given ones that gained a process or a model's worth of memory.
func Find(before, after []Card, given *Grant, server []int32) Use {
	use := Use{Given: given, Own: map[int]int{}}
	var grown []Card
	for _, card := range after {
		i := slices.IndexFunc(before, func(c Card) bool { return c.Index == card.Index })
		if i < 0 {
			continue
		}
		came := slices.DeleteFunc(slices.Clone(card.PIDs), func(pid int32) bool { return slices.Contains(before[i].PIDs, pid) })
		// A driver may give every process that it cannot number for us the same number.
		use.Own[card.Index] = max(len(came), len(card.PIDs)-len(before[i].PIDs))
		if count(came, server) > 0 {
			use.Cards, use.Certain = append(use.Cards, card), true
		}
		gained := card.Values[MemoryUsed] - before[i].Values[MemoryUsed]
		if (given.Cards == nil || hasCard(given.Cards, card)) && (use.Own[card.Index] > 0 || gained >= leastModelBytes) {
			grown = append(grown, card)
		}
	}
	if !use.Certain {
		use.Cards = grown
	}
	return use
}

// Others counts the processes on a card that are not the server's. It holds across relaunches: where
// the server's cannot be told by number, it is taken to have as many as at its first launch.
func (u Use) Others(card Card, server []int32) int {
	if u.Certain {
		return len(card.PIDs) - count(card.PIDs, server)
	}
	return max(0, len(card.PIDs)-u.Own[card.Index])
}

func count(pids, among []int32) (n int) {
	for _, pid := range pids {
		if slices.Contains(among, pid) {
			n++
		}
	}
	return n
}
