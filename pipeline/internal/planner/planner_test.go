package planner

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/row"
)

// play takes the planner's first step until there is none, and lists them: "a" for a cell's stages, "a2" for a repeat.
// A cell in slow has a server that does not restart cheaply.
func play(s State, slow ...string) (taken []string) {
	for {
		steps := InTurn{}.Next(s)
		if steps == nil {
			return taken
		}
		step := steps[0]
		c := &s.Cells[slices.IndexFunc(s.Cells, func(c Cell) bool { return c.Name == step.Cell })]
		c.Status = Finished
		if step.Repeat == 0 {
			if taken = append(taken, c.Name); step.DeferRepeats && !slices.Contains(slow, c.Name) {
				c.Status = Waiting
			}
			continue
		}
		if taken = append(taken, fmt.Sprint(c.Name, step.Repeat)); step.Repeat < s.Repeats {
			c.Progress = Progress{Status: Waiting, RepeatsDone: step.Repeat}
		}
	}
}

func TestTheOrderOfSteps(t *testing.T) {
	noise := []string{"noise", "sweep"}
	at := func(name string, status Status, repeats int) Cell {
		return Cell{Name: name, Progress: Progress{Status: status, RepeatsDone: repeats}}
	}
	a, b, c := at("a", Open, 0), at("b", Open, 0), at("c", Open, 0)
	for name, test := range map[string]struct {
		State
		slow []string
		want string
	}{
		"the baseline is first":       {State{nil, 3, []Cell{a, {Name: "b", Baseline: true}, c}}, nil, "b a c"},
		"repeats go to and fro":       {State{noise, 3, []Cell{a, b}}, nil, "a b a1 b1 b2 a2 a3 b3"},
		"a slow start takes no turns": {State{noise, 2, []Cell{a, b, c}}, []string{"b"}, "a b c a1 c1 c2 a2"},
		"nor does a cell alone":       {State{noise, 2, []Cell{at("a", Finished, 0), b}}, nil, "b"},
		"a resume catches up":         {State{noise, 3, []Cell{at("a", Waiting, 2), at("b", Waiting, 1)}}, nil, "b2 a3 b3"},
		"the last repeat finishes":    {State{noise, 2, []Cell{at("a", Waiting, 2)}}, nil, "a2"},
		"overdue cells are last":      {State{noise, 1, []Cell{at("a", Overdue, 0), b, c}}, nil, "b c b1 c1 a"},
		"nothing is begun twice":      {State{noise, 1, []Cell{at("a", Running, 0), at("b", Failed, 0)}}, nil, ""},
	} {
		if got := strings.Join(play(test.State, test.slow...), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// Over an even number of rounds, each cell's repeats have the same mean place in time, so a steady drift favours none.
func TestDriftFavoursNoCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := State{Stages: []string{"noise"}, Repeats: 2 * rapid.IntRange(1, 4).Draw(t, "half")}
		for i := range rapid.IntRange(2, 9).Draw(t, "cells") {
			s.Cells = append(s.Cells, Cell{Name: string(rune('a' + i)), Baseline: rapid.Bool().Draw(t, "baseline")})
		}
		repeats, places := play(s)[len(s.Cells):], map[byte]int{}
		for i, step := range repeats {
			places[step[0]] += i
		}
		for _, c := range s.Cells {
			if want := s.Repeats * (len(s.Cells)*s.Repeats - 1) / 2; places[c.Name[0]] != want {
				t.Fatalf("the places of %s add up to %d, want %d: %v", c.Name, places[c.Name[0]], want, repeats)
			}
		}
	})
}

func TestProgressIsReadFromTheRows(t *testing.T) {
	up, paused, failed := row.Event{Kind: row.Provisioned, Machine: "here"}, row.Event{Kind: row.Released}, row.Event{Kind: row.Error}
	finished := func(stages string) row.Event { return row.Event{Kind: row.Finished, Text: stages} }
	trials := []row.Trial{
		{Stage: "noise", Repeat: 1, Status: row.Complete, Machine: "here"},
		{Stage: "noise", Repeat: 2, Status: row.Complete, Machine: "elsewhere"},
		{Stage: "noise", Repeat: 2, Status: row.Interrupted, Machine: "here"},
		{Stage: "confirm", Repeat: 2, Status: row.Complete, Machine: "here"},
	}
	for name, test := range map[string]struct {
		events    []row.Event
		stepEnded bool
		want      Progress
	}{
		"new":                     {nil, false, Progress{Status: Open}},
		"finished":                {[]row.Event{up, finished("warm,noise"), paused}, false, Progress{Status: Finished, StagesDone: []string{"warm", "noise"}}},
		"finished with less":      {[]row.Event{up, finished("warm")}, true, Progress{Status: Open, StagesDone: []string{"warm"}}},
		"failed now":              {[]row.Event{up, finished("noise"), up, failed}, true, Progress{Status: Failed, StagesDone: []string{"noise"}}},
		"failed before a resume":  {[]row.Event{up, failed}, false, Progress{Status: Open}},
		"paused now":              {[]row.Event{up, paused}, true, Progress{Status: Waiting, RepeatsDone: 1}},
		"paused before a resume":  {[]row.Event{up, paused}, false, Progress{Status: Open}},
		"paused on a new machine": {[]row.Event{up, {Kind: row.Provisioned, Machine: "new"}, paused}, true, Progress{Status: Waiting}},
	} {
		if got := ReadProgress(test.events, trials, []string{"noise"}, test.stepEnded); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
