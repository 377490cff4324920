package view

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Notes say what differs between the sides besides what was measured, and so may explain a gap.
func (c Comparison) Notes() []string {
	if len(c.Pairs) == 0 {
		return nil
	}
	return slices.Concat(runNotes(c.Pairs[0]),
		where([]string{when(c.Copies > 0, "In "+words.Plural(c.Copies, "cell")+" both sides hold one measurement, which was reused, so nothing there can show a change in speed or quality.")},
			func(note string) bool { return note != "" }),
		c.pairNotes("origins", func(p result.Pair) string {
			return when(p.B.ReusedFrom != "" && p.A.RunID != p.B.RunID, "B's figures were measured by run "+ShortID(p.B.ReusedFrom)+", and reused.")
		}),
		c.pairNotes("prices", func(p result.Pair) string {
			a, b := sayRates(p.A), sayRates(p.B)
			return when(a != b, fmt.Sprintf("the prices differ: A has %s, and B %s.%s", a, b,
				when(p.A.Currency != "" && p.B.Currency != "", " The gap in cost includes that.")))
		}),
		c.pairNotes("deployments", func(p result.Pair) string {
			a, b := cmp.Or(sayDeployment(p.A.Deployment), "one server"), cmp.Or(sayDeployment(p.B.Deployment), "one server")
			return when(a != b, fmt.Sprintf("the deployments differ: A has %s, and B %s.", a, b))
		}),
		c.pairNotes("sampling defaults", func(p result.Pair) string {
			a, b := p.A.Sampling, p.B.Sampling
			return when(a != b && a != "" && b != "", fmt.Sprintf(
				"the servers' sampling defaults differ: A has %s, and B %s. That alone can change lengths and scores; set those fields in `body`.", a, b))
		}))
}

func runNotes(p result.Pair) []string {
	if p.A.RunID == p.B.RunID {
		return nil
	}
	return where([]string{
		when(p.A.Method != p.B.Method, pick(p.A.Method < p.B.Method, "A", "B")+
			" was measured by method 1, whose intervals leave out what differs between launches, so a gap can look surer than it is."),
		around("The inputs of ", joined(" and ", when(p.A.Dirty, "A"), when(p.B.Dirty, "B")), " are not all committed."),
		around("Not compared, since --cells left them out: ", joined(" and ", notPicked(p.A, "A"), notPicked(p.B, "B")), "."),
	}, func(note string) bool { return note != "" })
}

func notPicked(c result.Circumstances, side string) string {
	return when(c.NotPicked > 0, words.Plural(int(c.NotPicked), "cell")+" of "+side)
}

// pairNotes says each of the first few texts once, after the cells that it singles out. A pair with nothing to say gives "".
func (c Comparison) pairNotes(subject string, say func(result.Pair) string) []string {
	names, more := c.names(), 0
	var notes []string
	for text, alike := range groups(c.Pairs, say) {
		switch {
		case text == "":
		case len(alike) == len(c.Pairs):
			notes = append(notes, capital(text))
		case len(notes) < shownCaveats:
			notes = append(notes, names.caveatLine(text, each(alike, func(p result.Pair) string { return p.B.Cell })))
		default:
			more += len(alike)
		}
	}
	if more > 0 {
		notes = append(notes, fmt.Sprintf("The %s also differ in %s.", subject, words.Plural(more, "more cell")))
	}
	return notes
}

// sayRates keeps more digits than other figures do, so that two prices that differ never read alike.
func sayRates(c result.Circumstances) string {
	say := func(price *float64, of string) string {
		if price == nil {
			return ""
		}
		return fmt.Sprintf("%.9g %s %s", *price, c.Currency, of)
	}
	if c.PerHour != nil {
		return say(c.PerHour, "an hour")
	}
	if c.PerMillionInput == nil && c.PerMillionOutput == nil {
		return "no price"
	}
	return joined(", ", say(c.PerMillionInput, "a million tokens in"), say(c.PerMillionCachedInput, "cached"), say(c.PerMillionOutput, "out"))
}
