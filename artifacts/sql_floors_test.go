package artifacts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"assay/artifacts/internal/duck"
)

// judgeFloors runs a method's SQL on scores alone, and gives the rows of a query over `quality`. The rows of `given` are
// workload, floor, relative_floor, name, item and score. The cell of the name 'base' is its workload's baseline.
func judgeFloors(t *testing.T, method int, given, query string) []Record {
	t.Helper()
	db, err := duck.Open(t.Context())
	succeed(t, err)
	defer db.Close()
	succeed(t, db.Exec(t.Context(), `
		create table given as select workload::varchar as workload, workload || '/' || name as cell, floor::double as floor,
			relative_floor::double as relative_floor, name = 'base' as baseline, item::bigint as item, score::double as score
			from (`+given+`) g(workload, floor, relative_floor, name, item, score);
		create table this as select 'run' as run_id;
		create table cells as select distinct cell, workload, baseline, null::varchar as measured_as from given;
		create table declared_evals as select distinct workload, 'set' as eval, 'exact' as scorer, false as graded, floor, relative_floor from given;
		create view scored as select cell, 'quality' as stage, 'set' as variant, 8.0 as load, 'set' as eval, item, true as valid, score,
			1 as output_tokens, null::bigint as e2e_ns from given`))
	script, _ := methods[method].graph.Making("answers", "floor_tests", "quality")
	succeed(t, db.Run(t.Context(), script))
	columns, rows, err := db.Query(t.Context(), query)
	succeed(t, err)
	return (&Table{Columns: columns, Rows: rows}).Records()
}

// floorCase is a cell and its baseline. An answer is the score of each, and how many items have the two; a negative score is none.
type floorCase struct {
	Answers         [][3]float64
	Floor, Relative *float64
	Verdict         string
	Low, High, More float64
}

// judgeCases gives the rows of `quality` by cell: "NAME/a" and "NAME/base".
func judgeCases(t *testing.T, method int, cases map[string]floorCase) map[string]Record {
	t.Helper()
	var rows []string
	for name, c := range cases {
		floors, err := json.Marshal([]*float64{c.Floor, c.Relative})
		succeed(t, err)
		first := 0.0
		for _, a := range c.Answers {
			for i, cell := range []string{"a", "base"} {
				rows = append(rows, fmt.Sprintf("('%s', %s, '%s', %v, %v, %v)", name, strings.Trim(string(floors), "[]"), cell, first, first+a[2], a[i]))
			}
			first += a[2]
		}
	}
	byCell := map[string]Record{}
	for _, r := range judgeFloors(t, method, "select w, f, r, name, unnest(range(a, b)), if(s < 0, null, s) from (values "+
		strings.Join(rows, ", ")+") v(w, f, r, name, a, b, s)", "from quality") {
		byCell[r.Text("cell")] = r
	}
	return byCell
}

func TestSQLFloorsAgainstExactBounds(t *testing.T) {
	var cases map[string]floorCase
	text, err := os.ReadFile("testdata/stats/floors.json")
	succeed(t, cmp.Or(err, json.Unmarshal(text, &cases)))
	rows := judgeCases(t, methodVersion, cases)
	for name, want := range cases {
		got := rows[name+"/a"]
		if got["verdict"] != want.Verdict || got["passed"] != (want.Verdict == "pass") || (got["reason"] == nil) != (want.Verdict == "pass") {
			t.Errorf("%s: want %s, got %v", name, want.Verdict, got)
		}
		// The saddlepoint is good to a few thousandths of the bounds' width.
		for _, wider := range []float64{want.Low - got.Number("gap_low"), got.Number("gap_high") - want.High} {
			if share := wider / (want.High - want.Low); !(share > -0.001 && share < 0.005) {
				t.Errorf("%s: bounds %v to %v, want %v to %v", name, got["gap_low"], got["gap_high"], want.Low, want.High)
			}
		}
		more, given := got["more_items"].(int64)
		if given != (want.Verdict == "undecided") || given && (float64(more) < want.More || float64(more) > 1.11*want.More+1) {
			t.Errorf("%s: %v more items, want %v rounded up to two digits", name, got["more_items"], want.More)
		}
	}
}

func TestSQLFloorsAtTheirEdges(t *testing.T) {
	same := func(score, items float64) [][3]float64 { return [][3]float64{{score, score, items}} }
	rows := judgeCases(t, methodVersion, map[string]floorCase{
		// A coin gets four right 6.25 % of the time, and five 3.1 %.
		"four": {Answers: same(1, 4), Floor: new(0.5)}, "five": {Answers: same(1, 5), Floor: new(0.5)},
		// A model that loses a tenth of the right answers keeps 28 of them 5.2 % of the time, and 29 of them 4.7 %.
		"same28": {Answers: same(1, 28), Relative: new(0.9)}, "same29": {Answers: same(1, 29), Relative: new(0.9)},
		// Scores of 0.5 might be 0 a fifth of the time, and 0.8 to the power 14 is the first under 5 %.
		"steady13": {Answers: same(0.5, 13), Floor: new(0.4)}, "steady14": {Answers: same(0.5, 14), Floor: new(0.4)},
		"single":   {Answers: same(1, 1), Floor: new(0.75)},
		"zero":     {Answers: same(0, 5), Floor: new(0.0)},
		"perfect":  {Answers: same(1, 500), Floor: new(1.0)},
		"one_miss": {Answers: [][3]float64{{1, 1, 499}, {0, 0, 1}}, Floor: new(1.0)},
		"at":       {Answers: [][3]float64{{1, 1, 7}, {0, 0, 3}}, Floor: new(0.7)},
		"whole":    {Answers: same(1, 500), Relative: new(1.0)},
		"above":    {Answers: same(1, 500), Relative: new(1.1)},
		"hopeless": {Answers: same(0, 500), Relative: new(0.9)},
		"orphan":   {Answers: [][3]float64{{1, 1, 99}, {1, -1, 1}}, Floor: new(0.5), Relative: new(0.5)},
		"alone":    {Answers: [][3]float64{{1, -1, 100}}, Floor: new(0.5)},
		"free":     {Answers: same(1, 5)},
	})
	for cell, want := range map[string]string{
		"four/a": "undecided false 1", "five/a": "pass true <nil>",
		"same28/a": "undecided false 1", "same29/a": "pass true <nil>", "same28/base": "pass true <nil>",
		"steady13/a": "undecided false 1", "steady14/a": "pass true <nil>",
		"single/a": "undecided false 10", "single/base": "undecided false 10",
		"zero/a": "pass true <nil>", "perfect/a": "undecided false <nil>", "one_miss/a": "fail false <nil>", "at/a": "undecided false <nil>",
		"whole/a": "undecided false <nil>", "whole/base": "pass true <nil>", "above/a": "fail false <nil>", "above/base": "fail false <nil>",
		"hopeless/a": "undecided false <nil>", "orphan/a": "<nil> false <nil>", "orphan/base": "<nil> false <nil>",
		"alone/a": "pass true <nil>", "free/a": "<nil> <nil> <nil>",
	} {
		if r := rows[cell]; fmt.Sprintf("%v %v %v", r["verdict"], r["passed"], r["more_items"]) != want {
			t.Errorf("%s: want %s, got %v", cell, want, r)
		}
	}
	for cell, want := range map[string]string{
		"single/a":    "quality floor undecided, not failed: set 1 against 0.75 on 1 item, and about 10 more like them would pass it",
		"at/a":        "quality floor undecided, not failed: set 0.7 against 0.7 on 10 items, and no number of items like them would settle it",
		"one_miss/a":  "below the quality floor: set 0.998 < 1",
		"orphan/a":    "quality floor: the baseline has no score on set",
		"orphan/base": "quality floor: set has no score",
	} {
		if got := rows[cell]["reason"]; got != want {
			t.Errorf("%s: the reason is %q, want %q", cell, got, want)
		}
	}
}

func TestSQLMethodOneHoldsTheScoreItselfAgainstTheFloor(t *testing.T) {
	answers := [][3]float64{{1, 1, 3}, {0, 1, 1}}
	rows := judgeCases(t, 1, map[string]floorCase{"at": {Answers: answers, Floor: new(0.75)}, "under": {Answers: answers, Relative: new(0.8)}})
	if at, under := rows["at/a"], rows["under/a"]; at["passed"] != true || at["verdict"] != nil || at["reason"] != nil ||
		under["passed"] != false || under["reason"] != "below the quality floor: set 0.75 < 0.8" {
		t.Errorf("got %v and %v", at, under)
	}
}

// Every outcome of a few paired items is judged, so the chance of a wrong verdict is a sum, with no sampling.
func TestSQLFloorsAreWrongAtMostFivePercentOfTheTime(t *testing.T) {
	items, shares := 12, []float64{0.7}
	if *floorStudy > 0 {
		items, shares = 24, []float64{0.5, 0.85, 1}
	}
	for _, share := range shares {
		outcomes := judgeFloors(t, methodVersion, fmt.Sprintf(`
			select concat_ws(' ', kept, lost, gained), null, %v, name, item,
				item < kept or if(name = 'base', item < kept + lost, item between kept + lost and kept + lost + gained - 1)
			from range(%[2]d + 1) k(kept), range(%[2]d + 1) l(lost), range(%[2]d + 1) g(gained), range(%[2]d) i(item), (values ('a'), ('base')) n(name)
			where kept + lost + gained <= %[2]d`, share, items), "select cell, verdict from quality where cell like '%/a'")
		counts := make([][4]float64, len(outcomes))
		for i, r := range outcomes {
			c := &counts[i]
			_, err := fmt.Sscanf(r.Text("cell"), "%g %g %g/a", &c[0], &c[1], &c[2])
			succeed(t, err)
			c[3] = float64(items) - c[0] - c[1] - c[2]
		}
		worst := map[string]float64{}
		// Each model scores exactly its floor: the baseline's accuracy and the share of items gained fix the rest.
		for base := 0.025; base < 1; base += 0.05 {
			for step := range 10 {
				gained := float64(step) / 10 * min(1-base, share*base)
				kept := share*base - gained
				chances := map[string]float64{}
				for i, r := range outcomes {
					chances[r.Text("verdict")] += multinomial(counts[i], [4]float64{kept, max(0, base-kept), gained, 1 - base - gained})
				}
				if total := chances["pass"] + chances["fail"] + chances["undecided"]; math.Abs(total-1) > 1e-9 {
					t.Fatalf("the outcomes' chances add up to %v", total)
				}
				worst["pass"], worst["fail"] = max(worst["pass"], chances["pass"]), max(worst["fail"], chances["fail"])
			}
		}
		t.Logf("%d items, relative floor %v: at worst it passes %.2f %% and fails %.2f %%", items, share, 100*worst["pass"], 100*worst["fail"])
		// A test that is never wrong has thrown its power away.
		if max(worst["pass"], worst["fail"]) > 0.05 || min(worst["pass"], worst["fail"]) < 0.015 {
			t.Errorf("relative floor %v: wrong at worst %v of the time", share, worst)
		}
	}
}

func multinomial(counts, chances [4]float64) float64 {
	chance, total := 1.0, 0.0
	for i, n := range counts {
		chance, total = chance*math.Pow(chances[i], n)/math.Gamma(n+1), total+n
	}
	return chance * math.Gamma(total+1)
}
