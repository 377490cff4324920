// Package gpu reads NVIDIA cards through NVML, picks those that a server is given, and works out which it uses.
// The library is loaded when asked for, so a machine needs no driver.
package gpu

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// ErrNoDriver means that this machine has no NVIDIA driver.
var ErrNoDriver = errors.New("no NVIDIA driver")

// Card is one card at one moment.
type Card struct {
	Index      int
	UUID, Name string
	// Partitioned cards (MIG) give readings of the whole card, whoever has its parts.
	Partitioned bool
	// Values has the metrics that the card gave, by name.
	Values map[string]float64
	// PIDs are those of its compute processes, as the driver numbers them, which
	// in a container is not as we do. It is nil if the driver does not list them.
	PIDs []int32
}

// The names of two of a card's Values.
const (
	MemoryUsed  = "gpu_memory_used_bytes"
	MemoryTotal = "gpu_memory_total_bytes"
)

// A Driver is an open session with NVML. It keeps the cards initialised, which would
// flatter a cold start, so it is held no longer than it is needed.
type Driver interface {
	Version() string
	// Cards reads the cards of these indexes, or all if none is given. One that fails is left out, and named in the error.
	Cards(indexes ...int) ([]Card, error)
	Close()
}

var word = regexp.MustCompile(`[\pL\d]+`)

// Matches reports whether each word of a declared accelerator is in a card's name.
// Words count whole, since an A10 is no A100 and an L40 no L40S; but "SXM" is in "SXM4", and "RTX4090" in "RTX 4090".
func Matches(declared, name string) bool {
	words := word.FindAllString(strings.ToLower(name), -1)
	forms := slices.Clone(words)
	for i, w := range words {
		if stem := strings.TrimRight(w, "0123456789"); len(stem) > 1 {
			forms = append(forms, stem)
		}
		if i > 0 {
			forms = append(forms, words[i-1]+w)
		}
	}
	wanted := word.FindAllString(strings.ToLower(declared), -1)
	return wanted != nil && !slices.ContainsFunc(wanted, func(w string) bool { return w != "nvidia" && !slices.Contains(forms, w) })
}

func hasCard(cards []Card, card Card) bool {
	return slices.ContainsFunc(cards, func(c Card) bool { return c.Index == card.Index })
}

// countOfKind counts the cards of one's kind.
func countOfKind(cards []Card, kind Card) (n int) {
	for _, c := range cards {
		if c.Name == kind.Name {
			n++
		}
	}
	return n
}
