package duck

import (
	"slices"
	"testing"
)

var stepsOfAScript = Script{
	{"0.sql", "create temp macro twice(x) as 2 * x;\ncreate view cells as select 1 as cell, 3 as price, 5 as budget;\n"},
	{"1.sql", "-- needs: cells(cell, budget)\n-- It's no price;\ncreate table passes as select cell, budget from cells;\n" +
		"create table notes as select 'passes' as text; -- nor are these cells\n;\n"},
	{"2.sql", "-- needs: cells(cell, price)\ncreate table costs as select cell, twice(price) as passes from cells;\n"},
	{"3.sql", "-- needs: costs(*)\n-- needs: passes(cell)\ncreate table decision as from costs join passes using (cell);\n"},
}.Steps()

func TestAChangeReachesTheStepsThatNeedItsColumns(t *testing.T) {
	for column, want := range map[string][]string{"price": {"costs", "decision"}, "budget": {"decision", "passes"}, "*": {"costs", "decision", "passes"}} {
		var got []string
		for name, affected := range stepsOfAScript.Affected(map[string][]string{"cells": {column}}) {
			if affected {
				got = append(got, name)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s reaches %v, want %v", column, got, want)
		}
	}
}

func TestStepsStopAtWhatIsGiven(t *testing.T) {
	steps, inputs := stepsOfAScript.For(func(name string) bool { return name == "passes" }, "decision")
	var made []string
	for _, step := range steps {
		made = append(made, step.Makes)
	}
	if !slices.Equal(made, []string{"twice(", "cells", "costs", "decision"}) || !slices.Equal(inputs, []string{"passes"}) {
		t.Errorf("it makes %v from %v", made, inputs)
	}
}
