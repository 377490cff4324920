package race

import (
	"fmt"
	"slices"
	"testing"
)

// contest plays a field whose cells are steady servers at one price, in an open loop. A cell's capacity is its number of slots.
type contest struct {
	*testing.T
	*Field
	servers   []server
	standings []Standing
	progress  []Progress
	// ineligible cells fail their checks, and a doubtful one its confirmation.
	ineligible, doubtful []int
	turns                map[Kind]int
	// roaming puts each turn on a machine of its own.
	roaming bool
}

func newContest(t *testing.T, capacities ...float64) *contest {
	c := &contest{T: t, standings: make([]Standing, len(capacities)), progress: make([]Progress, len(capacities)), turns: map[Kind]int{}}
	var entries []Entry
	for i, slots := range capacities {
		c.servers, entries = append(c.servers, server{base: 1, slots: slots, limit: 1}), append(entries, Entry{Name: fmt.Sprint(i), Loads: rates, Price: 1})
	}
	c.Field = NewField(entries, 1, true)
	return c
}

// run has up to width moves under way at a time, and ends the oldest first. It returns the finalists.
func (c *contest) run(width int) (finalists []int) {
	var running []Move
	for n := 0; ; n++ {
		for _, m := range c.Next(func(cell int) Progress { return c.progress[cell] }, width) {
			if len(running) < width {
				running, c.progress[m.Cell] = append(running, m), Running
			}
		}
		if len(running) == 0 {
			break
		} else if n > 20*len(c.servers) {
			c.Fatalf("the race does not end: %+v", running)
		}
		c.end(running[0])
		running = running[1:]
	}
	for i, s := range c.standings {
		if s.Final {
			finalists = append(finalists, i)
		}
	}
	return finalists
}

func (c *contest) end(m Move) {
	s, truth := &c.standings[m.Cell], c.servers[m.Cell].slots
	if s.Rested, c.progress[m.Cell] = true, Over; m.Turn == nil {
		s.Final, s.Leads, s.Cost, s.Bar = true, !slices.Contains(c.doubtful, m.Cell), 1/truth, 1.05/truth
	} else {
		if c.turns[m.Turn.Kind]++; c.roaming && s.Points != nil {
			s.Record, s.Moved = Record{}, true
		}
		s.Record, c.progress[m.Cell] = c.servers[m.Cell].play(c.T, rates, *m.Turn, s.Record), Open
		s.Searched = rates.Searched(s.Record)
		s.Vetted = s.Vetted || s.Searched && s.Best() >= m.Turn.Lead
		s.Leads, s.Cost, s.Bar = s.Vetted && s.Rechecks == nil && !slices.Contains(c.ineligible, m.Cell), 1/s.Best(), 1.1/s.Best()
	}
	c.Note(m.Cell, *s)
}

func TestOnlyTheCellsThatCanWinAreMeasuredInFull(t *testing.T) {
	for _, width := range []int{1, 3, 8} {
		for name, c := range map[string]struct{ ineligible, doubtful, want []int }{
			"the best and its twin":             {nil, nil, []int{4, 7}},
			"if they are ineligible, the third": {[]int{4, 7}, nil, []int{2}},
			"and if they are not confirmed":     {nil, []int{4, 7}, []int{2, 4, 7}},
			"or with no eligible cell, none":    {[]int{0, 1, 2, 3, 4, 5, 6, 7, 8}, nil, nil},
		} {
			race := newContest(t, 3, 5, 20, 2, 40, 9, 6, 39, 4)
			race.ineligible, race.doubtful = c.ineligible, c.doubtful
			if got := race.run(width); !slices.Equal(got, c.want) {
				t.Errorf("%s, %d at a time: the finalists are %v, want %v", name, width, got, c.want)
			}
		}
	}
}

func TestANearCellIsRetriedAndNotConfirmed(t *testing.T) {
	// One launch leaves 34 × 1.21 over the 40 / 1.05 that it takes. Five leave 34 × 1.045².
	race := newContest(t, 40, 34)
	if got := race.run(1); !slices.Equal(got, []int{0}) || race.turns[Retry] != 1 || len(race.Tally().Dropped) != 1 {
		t.Errorf("the finalists are %v, after the turns %v", got, race.turns)
	}
}

func TestARaceEndsThoughEveryTurnLandsOnAnotherMachine(t *testing.T) {
	race := newContest(t, 40, 34, 2)
	race.roaming = true
	if got := race.run(1); !slices.Equal(got, []int{0, 1}) || race.turns[Retry] != 1 || race.turns[Recheck] != 1 || len(race.Tally().Dropped) != 1 {
		t.Errorf("the finalists are %v, after the turns %v", got, race.turns)
	}
}

func TestAnOverturnedEliminationIsMeasuredInFull(t *testing.T) {
	race := newContest(t, 20, 2)
	for range 2 {
		race.end(race.Next(func(cell int) Progress { return race.progress[cell] }, 1)[0])
	}
	if tally := race.Tally(); tally.Leader != 0 || len(tally.Dropped) != 1 || tally.Remaining != 1 {
		t.Fatalf("after a turn each: %+v", tally)
	}
	// Its first launch was a bad one.
	race.servers[1].slots = 50
	if got := race.run(1); !slices.Equal(got, []int{0, 1}) || race.Tally().Leader != 1 {
		t.Errorf("the finalists are %v, and the tally %+v", got, race.Tally())
	}
}

func TestAThirdOfTheRootOfTheEliminationsIsRechecked(t *testing.T) {
	race := newContest(t, append([]float64{40}, slices.Repeat([]float64{3}, 81)...)...)
	if race.run(1); race.turns[Recheck] != 3 || race.turns[Search] != 82 {
		t.Errorf("the turns were %v", race.turns)
	}
}

func TestTheBaselineIsCheckedBeforeAnyOtherCellIsJudged(t *testing.T) {
	f := NewField([]Entry{{Name: "rival", Loads: rates, Price: 1}, {Name: "baseline", Loads: rates, Price: 1, Whole: true}}, 1, true)
	for baseline, want := range map[Progress]string{Open: "[1 in full]", Running: "[]", Waiting: "[0 search]", Over: "[0 search]"} {
		var got []string
		for _, m := range f.Next(func(cell int) Progress { return []Progress{Open, baseline}[cell] }, 8) {
			if m.Turn == nil {
				got = append(got, fmt.Sprint(m.Cell, " in full"))
			} else {
				got = append(got, fmt.Sprint(m.Cell, " ", m.Turn.Kind))
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("with the baseline at %d the moves are %v, want %s", baseline, got, want)
		}
	}
}

func TestACellIsExpectedToBeLikeThoseThatShareItsTraits(t *testing.T) {
	var entries []Entry
	for _, card := range []string{"small", "large"} {
		for _, precision := range []string{"bf16", "fp8"} {
			entries = append(entries, Entry{Traits: []string{card, precision}, Price: 1})
		}
	}
	g := newGuesser(entries)
	for cell, perS := range []float64{1, 2, 4} {
		g.learn(cell, Edge{Load: 10 * perS, PerS: perS, Sample: 60 * perS})
	}
	// Both effects together make 8, which the ridge shrinks.
	if e := g.guess(3); e.PerS < 4.5 || e.PerS > 8 || apart(e.Load, 10*e.PerS) > 1e-6 {
		t.Errorf("the guess is %+v", e)
	}
}
