package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/words"
)

// The variables by which CUDA is told which cards a process has, and how they are numbered.
const (
	VisibleVariable = "CUDA_VISIBLE_DEVICES"
	OrderVariable   = "CUDA_DEVICE_ORDER"
	// BusOrder makes CUDA number cards as NVML does. By default it puts the fastest first.
	BusOrder = "PCI_BUS_ID"
)

// Machine is the cards that NVML lists: none if there is no driver.
type Machine struct {
	Cards []Card
	// Driver means that NVML answered, so that no card in the list is no card at all.
	Driver bool
	// Incomplete means that some card could not be read.
	Incomplete bool
}

// Need is what a server asks of a machine.
type Need struct {
	Accelerator string
	Count       int
	// Pool is our own VisibleVariable, and Pinned the experiment's. Nil means unset.
	Pool, Pinned *string
	// Order is how the numbers in those two are meant.
	Order string
	// Earlier has the UUIDs of the cards that the cell was last measured on.
	Earlier []string
	// ByUUID is for a server that would not number the cards as we do, whatever it is told.
	ByUUID bool
}

// Declared reports whether the hardware says that it has cards. A count of 1 is the default, so it says nothing.
func (n Need) Declared() bool { return n.Accelerator != "" || n.Count > 1 }

// Grant is the cards that a server is given.
type Grant struct {
	// Cards is nil where it cannot be told which they are.
	Cards []Card
	// Env holds the server to them, as NAME=value.
	Env []string
}

// Give picks the cards for a server.
func (m Machine) Give(n Need) (Grant, error) {
	if n.Pinned != nil {
		return m.pinned(n)
	}
	pool, place := m.Cards, "this machine has"
	if n.Pool != nil {
		var known bool
		place = VisibleVariable + "=" + *n.Pool + " leaves"
		if pool, known = m.resolve(*n.Pool, n.Order); !known {
			return grantFirst(n, place)
		}
	}
	if m.Cards == nil && !m.Driver || pool == nil && !n.Declared() {
		return Grant{Env: visibleEnv(n.Pool)}, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(pool), func(c Card) bool { return n.Accelerator != "" && !Matches(n.Accelerator, c.Name) })
	if len(fitting) < n.Count {
		return Grant{}, tooFew(n, place, inventory(pool))
	}
	cards := slices.DeleteFunc(slices.Clone(fitting), func(c Card) bool { return !slices.Contains(n.Earlier, c.UUID) })
	if len(cards) != n.Count {
		cards = pickCards(fitting, n.Count)
	}
	return Grant{cards, m.name(cards, n.ByUUID)}, nil
}

// pinned keeps to the experiment's own choice, unless that takes a card from outside the pool.
func (m Machine) pinned(n Need) (Grant, error) {
	cards, known := m.resolve(*n.Pinned, n.Order)
	if known && len(cards) < len(Entries(*n.Pinned)) {
		return Grant{}, fmt.Errorf("env has %s=%s, but this machine has %s; correct it, or leave it out", VisibleVariable, *n.Pinned, inventory(m.Cards))
	}
	if n.Pool == nil {
		return Grant{Cards: cards}, nil
	}
	pool, poolKnown := m.resolve(*n.Pool, n.Order)
	outside := slices.ContainsFunc(cards, func(c Card) bool { return !hasCard(pool, c) })
	if !known || !poolKnown {
		// Numbers can be held only against numbers.
		outside = isNumber(*n.Pinned) == isNumber(*n.Pool) && slices.ContainsFunc(Entries(*n.Pinned), func(entry string) bool {
			return !slices.ContainsFunc(Entries(*n.Pool), func(other string) bool {
				return other == entry || !isNumber(entry) && (strings.HasPrefix(other, entry) || strings.HasPrefix(entry, other))
			})
		})
	}
	if outside {
		return Grant{}, fmt.Errorf("env has %s=%s, but assay itself was given only %q; leave it out of env, and the cards are picked among those",
			VisibleVariable, *n.Pinned, *n.Pool)
	}
	return Grant{Cards: cards}, nil
}

// grantFirst shortens a list whose cards cannot be told. The start of a list means the same cards under any numbering.
func grantFirst(n Need, place string) (Grant, error) {
	entries := Entries(*n.Pool)
	if len(entries) < n.Count && n.Declared() {
		return Grant{}, tooFew(n, place, words.Plural(len(entries), "card"))
	}
	return Grant{Env: visibleEnv(new(strings.Join(entries[:min(n.Count, len(entries))], ",")))}, nil
}

// visibleEnv repeats our variable for the server, since a container does not inherit it.
func visibleEnv(value *string) []string {
	if value == nil {
		return nil
	}
	return []string{VisibleVariable + "=" + *value}
}

func tooFew(n Need, place, found string) error {
	wanted := words.Plural(n.Count, "card")
	if n.Accelerator != "" {
		wanted = fmt.Sprintf("%d × %s", n.Count, n.Accelerator)
	}
	return fmt.Errorf("the hardware is %s, but %s %s; correct its accelerator or count, or run where the cards are", wanted, place, found)
}

func inventory(cards []Card) string {
	var kinds []string
	for _, card := range cards {
		if kind := fmt.Sprintf("%d × %s", countOfKind(cards, card), card.Name); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return cmp.Or(strings.Join(kinds, ", "), "no card")
}

// name prefers numbers, since many releases of vLLM fail on a UUID.
func (m Machine) name(cards []Card, byUUID bool) []string {
	byUUID = byUUID || !m.numberedAlike()
	var names []string
	for _, card := range cards {
		if byUUID {
			names = append(names, card.UUID)
		} else {
			names = append(names, strconv.Itoa(card.Index))
		}
	}
	env := visibleEnv(new(strings.Join(names, ",")))
	if byUUID {
		return env
	}
	return append(env, OrderVariable+"="+BusOrder)
}

// pickCards takes cards of one kind where there are enough, the kind with most memory, and of those the least busy.
// The kind comes before idleness, so that cells of one hardware entry are not measured on different cards.
func pickCards(cards []Card, count int) []Card {
	firstOfKind := func(c Card) int {
		return slices.IndexFunc(cards, func(other Card) bool { return other.Name == c.Name })
	}
	rank := func(c Card) []float64 {
		return []float64{float64(max(count-countOfKind(cards, c), 0)), -mostMemory(cards, c), float64(firstOfKind(c)), oneIf(c.Partitioned),
			oneIf(len(c.PIDs) > 0), float64(int64(c.Values[MemoryUsed]) / idleBytes)}
	}
	ranked := slices.Clone(cards)
	slices.SortStableFunc(ranked, func(a, b Card) int { return slices.Compare(rank(a), rank(b)) })
	return slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !hasCard(ranked[:count], c) })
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
