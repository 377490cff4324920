package gpu

import (
	"slices"
	"strconv"
	"strings"
)

// leastModelBytes is less than a CUDA context with any model takes, and more than a desktop's memory wanders.
const leastModelBytes = 256 << 20

// Visible returns the cards that a value of CUDA_VISIBLE_DEVICES leaves, in its order. As in CUDA, the
// list ends at the first entry that names no card. Where the value cannot be followed, all are left.
func Visible(cards []Card, value string) []Card {
	var visible []Card
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		index, err := strconv.Atoi(entry)
		// CUDA numbers unlike cards by speed, and NVML by bus.
		unlike := slices.ContainsFunc(cards, func(c Card) bool { return c.Name != cards[0].Name })
		if strings.HasPrefix(entry, "MIG-") || err == nil && index >= 0 && unlike {
			return cards
		}
		i := slices.IndexFunc(cards, func(c Card) bool {
			return err == nil && c.Index == index || strings.HasPrefix(entry, "GPU-") && strings.HasPrefix(c.UUID, entry)
		})
		if i < 0 || slices.ContainsFunc(visible, func(c Card) bool { return c.Index == cards[i].Index }) {
			break
		}
		visible = append(visible, cards[i])
	}
	return visible
}

// Use is which cards a server uses.
type Use struct {
	Cards []Card
	// Certain means that the server's own processes were found on them.
	Certain bool
	// own counts the processes that came to each card with the server.
	own map[int]int
}

// Find compares the cards before a server's launch with the same cards once it has generated.
// Server lists its processes, and visible is the part of after that it was allowed.
//
// Across a PID namespace, or under a container daemon, the driver's process numbers are not those in
// server. The server's cards are then the visible ones that gained a process or a model's worth of memory.
func Find(before, after, visible []Card, server []int32) Use {
	use := Use{own: map[int]int{}}
	var grown []Card
	for _, card := range after {
		same := func(c Card) bool { return c.Index == card.Index }
		i := slices.IndexFunc(before, same)
		if i < 0 {
			continue
		}
		came := slices.DeleteFunc(slices.Clone(card.PIDs), func(pid int32) bool { return slices.Contains(before[i].PIDs, pid) })
		// A driver may give every process that it cannot number for us the same number.
		use.own[card.Index] = max(len(came), len(card.PIDs)-len(before[i].PIDs))
		if count(came, server) > 0 {
			use.Cards, use.Certain = append(use.Cards, card), true
		}
		gained := card.Values[MemoryUsed] - before[i].Values[MemoryUsed]
		if slices.ContainsFunc(visible, same) && (use.own[card.Index] > 0 || gained >= leastModelBytes) {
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
	return max(0, len(card.PIDs)-u.own[card.Index])
}

func count(pids, among []int32) (n int) {
	for _, pid := range pids {
		if slices.Contains(among, pid) {
			n++
		}
	}
	return n
}
