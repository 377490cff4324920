package artifacts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
)

// checkItem is one thing that must travel with a result. An empty Answer means that the run lacks it.
type checkItem struct{ Question, Answer string }

// maxPhrases keeps an answer readable when a large matrix gives many.
const maxPhrases = 8

// A question is answered by the phrases that its SQL selects, or else by its function.
var questions = []struct {
	text, sql string
	answer    func(*Run, context.Context) (string, error)
}{
	{text: "Scenario", sql: `select workload || ': ' || scenario || coalesce(', ' || nullif(slo, ''), '') from cells`},
	{text: "Quality target", sql: `
		select eval || ' (' || scorer || '): at least ' ||
			concat_ws(' and ', printf('%g', floor), printf('%g of the baseline''s score', relative_floor))
		from declared_evals where coalesce(floor, relative_floor) is not null`},
	{text: "Closed or open", sql: `select division || ': ' || string_agg(distinct model, ', ' order by model) from cells group by division`},
	{text: "Can the hardware be rented", sql: `
		select hardware || ': ' || case when c.simulated then 'simulated'
			else coalesce(availability, 'not declared') || if(interruptible, ', interruptible', '') end
		from cells c join declared_cells using (cell, hardware)
		qualify bool_or(c.simulated or availability is not null) over ()`},
	{text: "Input and output shape", sql: `
		select workload || ': ' || concat_ws(' and ',
			printf('%d input tokens (%d to %d)', quantile_disc(input_tokens, 0.5), min(input_tokens), max(input_tokens)),
			printf('%d output tokens (%d to %d)', quantile_disc(output_tokens, 0.5), min(output_tokens), max(output_tokens))) || ' at the median'
		from requests join cells using (cell)
		where phase = 'measured' and outcome = 'ok' and stage not in ('cold', 'quality', 'disagreement')
		group by workload having count(input_tokens) + count(output_tokens) > 0`},
	{text: "How power was measured", answer: (*Run).powerSource},
	{text: "How to reproduce it", answer: (*Run).reproduction},
	{text: "Percentiles", sql: `
		select 'nearest-rank p50, p90, p95 and p99 of valid requests' || if(verdict is null, '', printf(', with the verdict at p%g', percentile))
		from points join declared_cells using (cell) where valid_requests > 0`},
	{text: "Warm or cold", sql: `
		with warmed as (
			select bool_or(phase = 'warmup') as warm from requests
			where stage not in ('cold', 'quality', 'disagreement', 'import') group by cell, trial)
		select printf('%d of %d trials had a warm-up, which is left out', count(*) filter (warm), count(*)) from warmed having count(*) > 0
		union all
		select 'cold ' || string_agg(distinct kind, ' and ' order by kind) || ' reported apart' from cold`},
	{text: "Load, request count and window", sql: `
		select concat_ws(', ', printf('%s: %d point%s', stage, count(*), if(count(*) = 1, '', 's')),
			coalesce('load ' || ` + spanOf("load", "%g") + `, 'load unknown'),
			` + spanOf("requests", "%d") + ` || ' requests', ` + spanOf("round(window_s, 2)", "%g") + ` || ' s')
		from points group by stage`},
	{text: "Outcomes", sql: `
		select format('{:,} {}', count(*), outcome) from requests where phase = 'measured' and outcome != 'cancelled' group by outcome`},
	{text: "Price basis", sql: `
		select hardware || ': ' || concat_ws(', ', case
				when per_hour is not null then printf('%g %s an hour', per_hour, currency)
				when purchase is not null then printf('owned, bought for %.0f %s', purchase, currency)
				else printf('%g %s per million output tokens', per_million_output, currency) end,
			price_basis, if(interruptible, 'interruptible', null), 'start-up not included')
		from declared_cells where coalesce(per_hour, purchase, per_million_output) is not null`},
	{text: "Noise floor", sql: `
		select printf('%s: ±%s %% over %s repeats', if(metric = 'requests_per_s', 'throughput', 'e2e at the SLO''s percentile'),
			` + spanOf("round(100 * floor, 1)", "%g") + `, ` + spanOf("repeats", "%d") + `)
		from noise where stage = 'noise' and metric in ('requests_per_s', 'e2e_at_slo_ms') and floor is not null group by metric`},
	{text: "Verified or merely declared", sql: `
		select if(status = 'declared', 'only declared', status) || ': ' || string_agg(distinct fact, ', ' order by fact)
		from (from facts qualify event = max(event) over (partition by cell))
		where not starts_with(fact, 'caveat_') and (status != 'declared' or declared is not null) group by status`},
}

// spanOf is SQL that words a column's least and greatest values.
func spanOf(column, verb string) string {
	return strings.NewReplacer("$x", column, "$v", verb).Replace(`if(min($x) = max($x), printf('$v', min($x)), printf('$v to $v', min($x), max($x)))`)
}

// checklist answers, from the run's data, what a reader must know beside any result.
func (r *Run) checklist(ctx context.Context) ([]checkItem, error) {
	if _, err := r.open(ctx); err != nil {
		return nil, err
	}
	items := make([]checkItem, len(questions))
	for i, q := range questions {
		var err error
		if items[i].Question = q.text; q.answer != nil {
			items[i].Answer, err = q.answer(r, ctx)
		} else {
			items[i].Answer, err = r.phrases(ctx, q.sql)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", strings.ToLower(q.text), err)
		}
	}
	return items, nil
}

// queryIfPresent gives no rows where the run is older than a table or a column that the query names.
func (r *Run) queryIfPresent(ctx context.Context, sql string) (*Table, error) {
	table, err := r.Query(ctx, sql)
	if err != nil && (strings.Contains(err.Error(), "Table with name") || strings.Contains(err.Error(), "Referenced column")) {
		return &Table{}, nil
	}
	return table, err
}

func (r *Run) phrases(ctx context.Context, sql string) (string, error) {
	table, err := r.queryIfPresent(ctx, "select distinct phrase from ("+sql+") t(phrase) where phrase is not null order by phrase")
	if err != nil {
		return "", err
	}
	var phrases []string
	for _, row := range table.Records() {
		phrases = append(phrases, row.Text("phrase"))
	}
	if more := len(phrases) - maxPhrases; more > 1 {
		phrases = append(phrases[:maxPhrases], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(phrases, "; "), nil
}

func (r *Run) powerSource(ctx context.Context) (string, error) {
	table, err := r.queryIfPresent(ctx, "select count(columns(*)) from energy")
	if err != nil {
		return "", err
	}
	var sources []string
	for _, counts := range table.Records() {
		for _, source := range [][2]string{{"wall_", "a meter on the whole system"}, {"device_", "the cards' own counters"}} {
			if slices.ContainsFunc(table.Columns, func(column string) bool { return strings.HasPrefix(column, source[0]) && counts.Number(column) > 0 }) {
				sources = append(sources, source[1])
			}
		}
	}
	return strings.Join(sources, "; "), nil
}

func (r *Run) reproduction(ctx context.Context) (string, error) {
	// An imported run holds another tool's results, and no experiment to run.
	if imported, err := r.phrases(ctx, "select imported from experiment"); imported != "" || err != nil {
		return "", err
	}
	inputs := "its inputs are in no commit"
	if r.Info.Commit != noCommit {
		inputs = "commit " + r.Info.Commit[:12] + " of " + cmp.Or(r.Info.Remote, "a repository with no remote")
		if r.Info.Dirty {
			inputs += ", with uncommitted inputs"
		}
	}
	for _, tag := range r.Info.Tags {
		inputs += ", with -t " + tag
	}
	return words.Printable(fmt.Sprintf("`assay run ARCHIVE` repeats the stored experiment; %s; seed %d; assay %s", inputs, r.Info.Seed, r.Info.Tool)), nil
}
