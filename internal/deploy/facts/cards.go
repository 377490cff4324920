package facts

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/host"
	"assay/internal/lib/words"
)

// Cards holds the cards that the deployment took since before against the declaration, and returns those to sample.
func (s Subject) Cards(f *List, before deploy.GPUSnapshot) gpu.Use {
	hardware, after := s.Cell.Hardware, before
	if before.Cards != nil {
		after = deploy.SnapshotGPUs(s.Cell)
	}
	declaredCount := ""
	if deploy.CardsNeeded(s.Cell).Declared() {
		declaredCount = strconv.FormatInt(hardware.Count, 10)
	}
	given := s.Deployment.Cards()
	if given != nil {
		f.Note("cards_given", strings.Join(given.Env, " "))
	}
	if after.Cards == nil {
		if after.Err != nil && !errors.Is(after.Err, gpu.ErrNoDriver) {
			f.Note("caveat_cards", "the cards were not read: "+after.Err.Error())
		}
		f.hold("accelerator", hardware.Accelerator, "", nil)
		f.hold("cards", declaredCount, "", nil)
		return gpu.Use{}
	}
	server := s.Deployment.PIDs()
	use := gpu.Find(before.Cards, after.Cards, given, server)
	n := int64(len(use.Cards))
	inContainer := slices.ContainsFunc(s.Deployment.Members, (*deploy.Member).InContainer)
	// Where the driver's process numbers are ours, a card that a stranger took meanwhile must not pass for a CPU server's.
	if declaredCount == "" && (n == 0 || !use.Certain && host.SeesAllProcesses() && !inContainer) {
		return gpu.Use{}
	}
	f.Note("driver", after.Driver)
	if n == 0 || n > hardware.Count && !use.Certain {
		s.unplaced(f, use, after.Cards, declaredCount)
		return gpu.Use{}
	}
	f.hold("accelerator", hardware.Accelerator, distinct(use.Cards, cardName), func(declared, _ string) bool {
		return !slices.ContainsFunc(use.Cards, func(c gpu.Card) bool { return !gpu.Matches(declared, c.Name) })
	})
	f.hold("cards", declaredCount, strconv.FormatInt(n, 10), strings.EqualFold)
	f.Note("card_indexes", deploy.CardIndexes(use.Cards))
	f.Note("card_uuids", distinct(use.Cards, func(c gpu.Card) string { return c.UUID }))
	if !use.Certain {
		f.Note("cards_found_by", "the processes or memory that they gained as the server started")
	}
	f.Note("card_memory", distinct(use.Cards, cardMemory))
	if shared := where(use.Cards, func(c gpu.Card) bool { return use.Others(c, server) > 0 }); shared != "" {
		f.Note("caveat_shared_card", "another process is using card "+shared+"; it can slow the server, and its memory and energy are counted too")
	}
	if split := where(use.Cards, func(c gpu.Card) bool { return c.Partitioned }); split != "" {
		f.Note("caveat_partitioned_card", "card "+split+" is partitioned (MIG), and its memory and energy are those of the whole card")
	}
	return use
}

// unplaced samples no card, since a wrong one's energy would pass for the server's.
// What the machine lacks altogether is a mismatch all the same.
func (s Subject) unplaced(f *List, use gpu.Use, cards []gpu.Card, declaredCount string) {
	hardware := s.Cell.Hardware
	var name, count string
	if hardware.Accelerator != "" && where(cards, func(c gpu.Card) bool { return gpu.Matches(hardware.Accelerator, c.Name) }) == "" {
		name = distinct(cards, cardName)
	}
	if int64(len(cards)) < hardware.Count {
		count = strconv.Itoa(len(cards))
	}
	never := func(string, string) bool { return false }
	f.hold("accelerator", hardware.Accelerator, name, never)
	f.hold("cards", declaredCount, count, never)
	if use.Cards == nil {
		f.Note("caveat_cards", "the server was not seen on any card, so none was read; it may be running on the CPU")
		return
	}
	f.Note("caveat_cards", fmt.Sprintf("%s became busy as the server started, but hardware.count is %d, so none was read; correct it, or set CUDA_VISIBLE_DEVICES",
		words.Plural(len(use.Cards), "card"), hardware.Count))
}

func cardName(c gpu.Card) string { return c.Name }

func cardMemory(c gpu.Card) string {
	if total, ok := c.Values[gpu.MemoryTotal]; ok {
		return fmt.Sprintf("%.0f GiB", total/(1<<30))
	}
	return ""
}

func distinct(cards []gpu.Card, describe func(gpu.Card) string) string {
	var texts []string
	for _, card := range cards {
		if text := describe(card); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, ", ")
}

// where lists the indexes of the cards that meet a condition.
func where(cards []gpu.Card, meets func(gpu.Card) bool) string {
	return deploy.CardIndexes(slices.DeleteFunc(slices.Clone(cards), func(c gpu.Card) bool { return !meets(c) }))
}
