package audit

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/internal/lib/words"
	"assay/internal/quality"
)

// Scores under a scorer that the run no longer declares enter no table. Those of every version
// are checked, since SQL from before scorers had versions counts them all.
// A run that was sealed before scorers had versions has no such column, nor has one from before tools those for them.
const countedScores = `
	with no_version as (select null::bigint as scorer_version where false),
		no_calls as (select null::varchar as calls where false),
		no_settings as (select null::varchar as settings where false)
	select s.cell, s.trial, s.request, o.eval, o.item, s.scorer, coalesce(s.scorer_version, 1) as version, s.setting, s.score, o.output, i.expected,
		o.calls, i.settings
	from (from scores union all by name from no_version) s
	join (from outputs union all by name from no_calls) o using (cell, trial, request)
	join declared_cells c using (cell)
	join declared_evals e on (e.workload, e.eval, e.scorer, e.setting) = (c.workload, o.eval, s.scorer, s.setting)
	left join (from items union all by name from no_settings) i on (i.eval, i.item) = (o.eval, o.item)
	order by s.cell, s.trial, s.request`

type scorerKey struct {
	name, setting string
	version       int64
}

// scores gives each stored output to its built-in scorer again, in the version that scored it.
func (c *checker) scores(ctx context.Context, db *duck.DB) {
	_, rows, err := query(ctx, db, countedScores)
	if err != nil {
		c.fail("scores", "they cannot be read: "+firstLine(err))
		return
	}
	var problems []string
	scorers, taken := map[scorerKey]quality.Scorer{}, 0
	for _, r := range rows {
		version, _ := r["version"].(int64)
		by := scorerKey{r.text("scorer"), r.text("setting"), version}
		if quality.External(by.name) || strings.Contains(by.setting, "[redacted:") {
			taken++
			continue
		}
		if scorers[by] == nil {
			if scorers[by], err = quality.NewScorer(by.name, by.version, by.setting); err != nil {
				problems = append(problems, fmt.Sprintf("the scorer of %s cannot be made: %v", r.text("eval"), err))
				break
			}
		}
		list, _ := r["expected"].([]any)
		expected := make([]string, len(list))
		for i := range list {
			expected[i], _ = list[i].(string)
		}
		answer := quality.Answer{Item: quality.Item{Expected: expected}, Output: r.text("output"), Calls: r.text("calls")}
		// Settings that are damaged give a score that differs.
		_ = json.Unmarshal([]byte(r.text("settings")), &answer.Settings)
		if again := scorers[by](answer); !sameValue(again, r["score"]) {
			problems = append(problems, fmt.Sprintf("table scores, row %s, column score: stored %s, but %s gives the stored output %s",
				keyOf(r, []string{"cell", "trial", "request", "eval", "item"}), shown(r["score"]), by.name, shown(again)))
		}
	}
	if len(rows) > taken {
		c.judge("scores", problems, words.Plural(len(rows)-taken, "score")+" recomputed from the stored outputs")
	}
	if taken > 0 {
		c.say("scores", "skipped", "%s from people, a program or a secret pattern cannot be recomputed", words.Plural(taken, "score"))
	} else if len(rows) == 0 {
		c.say("scores", "skipped", "the run has none")
	}
}
