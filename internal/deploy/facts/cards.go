package facts

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy"
	"assay/internal/deploy/node"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/row"
	"assay/internal/spec"
)

// Cards holds the cards that the deployment took since before against the declaration, and returns those of this machine to sample.
func (s Subject) Cards(ctx context.Context, f *List, before deploy.GPUSnapshot) (gpu.Use, error) {
	d := s.Deployment
	if d.Spans() {
		return gpu.Use{}, s.cardsOnNodes(ctx, f)
	}
	t := taken{hardware: s.Cell.Hardware, declared: s.Cell.Hardware.NamesCards(), before: before, after: node.Here(before.Cards != nil), given: d.Cards()}
	if t.inContainer = slices.ContainsFunc(d.Servers(), (*deploy.Member).InContainer); before.Cards == nil {
		t.after.GPUs = before
	} else {
		t.after.PIDs = d.PIDs()
	}
	use := t.hold(f)
	if n := len(d.Servers()); n > 1 && !t.declared && use.Cards != nil {
		f.Note("caveat_common_card", fmt.Sprintf("the %d servers have one card in common, since the hardware names none; set its count to give each its own", n))
	}
	return use, nil
}

// cardsOnNodes holds each server against its own share. Each keeps what it was found on, which is what its node samples.
func (s Subject) cardsOnNodes(ctx context.Context, f *List) error {
	servers, hardware := s.Deployment.Servers(), s.Cell.Hardware
	var all List
	var cards []gpu.Card
	for _, m := range servers {
		t := taken{hardware: hardware, declared: hardware.NamesCards(), before: m.Cards.Before, given: &m.Cards.Grant, inContainer: m.InContainer()}
		t.hardware.Count = int64(max(1, m.CardsDue()))
		var err error
		if t.after, err = m.Look(ctx, t.before.Cards != nil); err != nil {
			return err
		} else if t.before.Cards == nil {
			t.after.GPUs = t.before
		}
		var own List
		m.Cards.Use = t.hold(&own)
		cards, all = append(cards, m.Cards.Use.Cards...), append(all, own...)
		for _, fact := range own {
			switch {
			case fact.Status == row.Mismatch:
				f.add(m, fact)
			case strings.HasPrefix(fact.Fact, caveat) && f.Observed(fact.Fact) == "":
				f.Note(fact.Fact, fmt.Sprintf("%s, on %s: %s", m.Name, m.Node(), fact.Observed))
			}
		}
	}
	declaredCount, count := "", ""
	if hardware.NamesCards() {
		declaredCount = strconv.FormatInt(hardware.Count, 10)
	}
	if slices.ContainsFunc(servers, func(m *deploy.Member) bool { return m.Cards.Use.Cards == nil }) {
		cards = nil
	}
	uuids := distinct(cards, func(c gpu.Card) string { return c.UUID })
	if cards != nil {
		count = strconv.Itoa(strings.Count(uuids, ",") + 1)
		f.Note("driver", all.Observed("driver"))
	}
	f.hold("accelerator", hardware.Accelerator, distinct(cards, cardName), allMatch(cards))
	f.hold("cards", declaredCount, count, strings.EqualFold)
	f.Note("card_uuids", uuids)
	f.Note("card_memory", distinct(cards, cardMemory))
	return nil
}

// taken is what one machine's cards show of the servers that were started on it.
type taken struct {
	hardware              spec.Hardware
	declared, inContainer bool
	before                deploy.GPUSnapshot
	after                 node.View
	given                 *gpu.Grant
}

func (t taken) hold(f *List) gpu.Use {
	hardware, after, server, declaredCount := t.hardware, t.after.GPUs, t.after.PIDs, ""
	if t.declared {
		declaredCount = strconv.FormatInt(hardware.Count, 10)
	}
	if t.given != nil {
		f.Note("cards_given", strings.Join(t.given.Env, " "))
	}
	if after.Cards == nil {
		if after.Problem != "" {
			f.Note("caveat_cards", "the cards were not read: "+after.Problem)
		}
		f.hold("accelerator", hardware.Accelerator, "", nil)
		f.hold("cards", declaredCount, "", nil)
		return gpu.Use{}
	}
	use := gpu.Find(t.before.Cards, after.Cards, t.given, server)
	n := int64(len(use.Cards))
	// Where the driver's process numbers are ours, a card that a stranger took meanwhile must not pass for a CPU server's.
	if declaredCount == "" && (n == 0 || !use.Certain && t.after.SeesAllProcesses && !t.inContainer) {
		return gpu.Use{}
	}
	f.Note("driver", after.Driver)
	if n == 0 || n > hardware.Count && !use.Certain {
		unplaced(f, hardware, use, after.Cards, declaredCount)
		return gpu.Use{}
	}
	f.hold("accelerator", hardware.Accelerator, distinct(use.Cards, cardName), allMatch(use.Cards))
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
func unplaced(f *List, hardware spec.Hardware, use gpu.Use, cards []gpu.Card, declaredCount string) {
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

func allMatch(cards []gpu.Card) func(declared, observed string) bool {
	return func(declared, _ string) bool {
		return !slices.ContainsFunc(cards, func(c gpu.Card) bool { return !gpu.Matches(declared, c.Name) })
	}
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
