package rig

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/telemetry"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/host"
	"assay/internal/lib/words"
)

// stock is this machine's cards at one moment.
type stock struct {
	driver string
	cards  []gpu.Card
	err    error
}

// takeStock finds no cards for a server that is attached or simulated, since ours are not its hardware.
func (b *Bench) takeStock() stock {
	if b.Cell.Attached() || b.Cell.Engine.Simulated {
		return stock{err: gpu.ErrNoDriver}
	}
	driver, err := gpu.Open()
	if err != nil {
		return stock{err: err}
	}
	defer driver.Close()
	cards, err := driver.Cards()
	return stock{driver.Version(), cards, err}
}

// cardFacts holds the cards that the server took since before against the declaration, and keeps them for sampling.
func (b *Bench) cardFacts(f *facts, before stock) {
	hardware, after := b.Cell.Hardware, before
	if before.cards != nil {
		after = b.takeStock()
	}
	declaredCount := ""
	if b.need().Declared() {
		declaredCount = strconv.FormatInt(hardware.Count, 10)
	}
	if b.cards.Given = b.server.cards; b.cards.Given != nil {
		f.note("cards_given", strings.Join(b.cards.Given.Env, " "))
	}
	if after.cards == nil {
		if after.err != nil && !errors.Is(after.err, gpu.ErrNoDriver) {
			f.note("caveat_cards", "the cards were not read: "+after.err.Error())
		}
		f.hold("accelerator", hardware.Accelerator, "", nil)
		f.hold("cards", declaredCount, "", nil)
		return
	}
	server := telemetry.NewTree(b.server.process.Pid()).PIDs()
	use := gpu.Find(before.cards, after.cards, b.server.cards, server)
	n := int64(len(use.Cards))
	// Where the driver's process numbers are ours, a card that a stranger took meanwhile must not pass for a CPU server's.
	if declaredCount == "" && (n == 0 || !use.Certain && host.SeesAllProcesses() && !b.inContainer()) {
		return
	}
	f.note("driver", after.driver)
	if n == 0 || n > hardware.Count && !use.Certain {
		b.unplaced(f, use, after.cards, declaredCount)
		return
	}
	b.cards = use
	f.hold("accelerator", hardware.Accelerator, distinct(use.Cards, cardName), func(declared, _ string) bool {
		return !slices.ContainsFunc(use.Cards, func(c gpu.Card) bool { return !gpu.Matches(declared, c.Name) })
	})
	f.hold("cards", declaredCount, strconv.FormatInt(n, 10), strings.EqualFold)
	f.note("card_indexes", distinct(use.Cards, cardIndex))
	f.note("card_uuids", distinct(use.Cards, func(c gpu.Card) string { return c.UUID }))
	if !use.Certain {
		f.note("cards_found_by", "the processes or memory that they gained as the server started")
	}
	f.note("card_memory", distinct(use.Cards, cardMemory))
	if shared := where(use.Cards, func(c gpu.Card) bool { return use.Others(c, server) > 0 }); shared != "" {
		f.note("caveat_shared_card", "another process is using card "+shared+"; it can slow the server, and its memory and energy are counted too")
	}
	if split := where(use.Cards, func(c gpu.Card) bool { return c.Partitioned }); split != "" {
		f.note("caveat_partitioned_card", "card "+split+" is partitioned (MIG), and its memory and energy are those of the whole card")
	}
}

// unplaced samples no card, since a wrong one's energy would pass for the server's.
// What the machine lacks altogether is a mismatch all the same.
func (b *Bench) unplaced(f *facts, use gpu.Use, cards []gpu.Card, declaredCount string) {
	hardware := b.Cell.Hardware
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
		f.note("caveat_cards", "the server was not seen on any card, so none was read; it may be running on the CPU")
		return
	}
	f.note("caveat_cards", fmt.Sprintf("%s became busy as the server started, but hardware.count is %d, so none was read; correct it, or set CUDA_VISIBLE_DEVICES",
		words.Plural(len(use.Cards), "card"), hardware.Count))
}

func cardName(c gpu.Card) string  { return c.Name }
func cardIndex(c gpu.Card) string { return strconv.Itoa(c.Index) }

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
	return distinct(slices.DeleteFunc(slices.Clone(cards), func(c gpu.Card) bool { return !meets(c) }), cardIndex)
}
