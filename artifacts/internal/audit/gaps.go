package audit

import (
	"context"

	"assay/artifacts/internal/duck"
)

// gapRules are what holds of every run's raw rows, however it was measured, resumed or derived. Each query words the
// rows that break one, and reads only columns that the first release had.
var gapRules = []string{
	`select format('{} has rows of the cell {}, which the run does not declare', name, cell)
	from (select 'trials' as name, cell from trials union select 'events', cell from events) anti join declared_cells using (cell)`,

	`with numbered as (select 'trial' as what, cell, trial as n from trials union all select 'event', cell, event from events)
	select case when n = before then format('{} has {} {} twice', cell, what, n)
		when n = before + 2 then format('{} lacks {} {}', cell, what, n - 1)
		else format('{} lacks {}s {} to {}', cell, what, before + 1, n - 1) end
	from (select *, lag(n, 1, 0) over (partition by what, cell order by n) as before from numbered) where n is distinct from before + 1`,

	`select format('{} has requests of trial {}, but not the trial', cell, trial)
	from (select distinct cell, trial from requests) anti join trials using (cell, trial)`,

	// A cool-down may stop between numbering a request and sending it. A request that was sent again has a cancelled row too.
	`select format('{}, trial {}: its {} requests are numbered up to {}, but there are {} of them, with {} different numbers', cell, trial, phase, last, answered, numbers)
	from (select cell, trial, phase, max(request) as last, min(request) as first, count(distinct request) as numbers, count(*) filter (outcome != 'cancelled') as answered
		from sent where phase != 'cooldown' and not late_turn group by all)
	where first != 0 or numbers != last + 1 or answered > numbers`,

	`select format('{}, trial {}: {} of its measured requests are marked cancelled, though it is complete', cell, trial, count(*))
	from (select cell, trial from sent where phase = 'measured' and not late_turn group by cell, trial, request having bool_and(coalesce(outcome, 'cancelled') = 'cancelled'))
	group by cell, trial`,

	`select format('{}, trial {}: {} of its requests are not in the phase in which they were scheduled', cell, trial, count(*))
	from sent where not coalesce(case phase when 'warmup' then scheduled_ns <= window_start_ns when 'cooldown' then scheduled_ns >= window_end_ns
		when 'measured' then scheduled_ns between window_start_ns and window_end_ns end, false)
	group by cell, trial`,

	`select format('{}, trial {}: {} of its requests are marked overdue, though it is no open loop that ended early with a miss', cell, trial, count(*))
	from sent where outcome = 'overdue' and not (scenario = 'server' and phase = 'measured' and coalesce(ended_early, '') in ('slow', 'failed'))
	group by cell, trial`,

	// Recorded sessions may all be in a pause for as long as a trial lasts.
	`select format('{}, trial {}: it has no request', cell, trial)
	from whole left join of_sessions using (cell) anti join requests using (cell, trial)
	where scenario != 'server' and (recorded_sessions is null or stage in ('cold', 'quality', 'disagreement'))`,

	`select format('{}, trial {}: query {} has {} of its {} samples', cell, trial, query, count(distinct request), load::bigint)
	from sent where scenario = 'multi-stream' and stage not in ('quality', 'fidelity') group by cell, trial, query, load having count(distinct request) != load`,

	`select format('{}, trial {}: it has {} requests, but {} outputs, of {} different items', cell, trial, asked, coalesce(answered, 0), coalesce(items, 0))
	from (select cell, trial, count(distinct request) as asked from sent where stage in ('quality', 'fidelity', 'disagreement') group by all)
	left join (select cell, trial, count(*) as answered, count(distinct (eval, item)) as items from outputs group by all) using (cell, trial)
	where asked is distinct from answered or asked != items`,

	`select format('{}, trial {}: it lasted {:.3f} s, but held its hardware for only {:.3f} s', cell, trial, length_ns / 1e9, held_ns / 1e9)
	from whole where held_ns < length_ns`,
}

// Another tool's requests follow none of the rules of assay's own. In an open loop, a conversation's turn
// may fall due just before the window ends, and be numbered only as the load stops. So may any request of a recorded session.
// The unions give a run the columns that it may be older than.
const wholeTrials = `
	with whole as (from (from trials union all by name select null::varchar as ended_early) where status = 'complete' and stage != 'import'),
	of_sessions as (
		select distinct cell, recorded_sessions
		from declared_cells join (from workloads union all by name select false as recorded_sessions) using (workload) where recorded_sessions),
	sent as (
		select cell, trial, t.stage, t.load, scenario, window_start_ns, window_end_ns, ended_early, phase, request, outcome, scheduled_ns, end_ns, turn, query, client_delay_ns,
			recorded_sessions is not null and t.stage not in ('cold', 'quality', 'fidelity', 'disagreement') as replayed,
			scenario = 'server' and (turn is not null or replayed) as late_turn
		from requests join whole t using (cell, trial) left join of_sessions using (cell))`

// A trial's held time runs from the end of the row before it, so two that follow one another hold all the time between them.
const unheldTime = `
	select format('{}: {:.1f} s between trials {} and {} are in no row; a trial was taken out, or the clock was set', cell, unheld / 1e9, trial - 1, trial)
	from (select cell, trial, started_at, lag(started_at) over earlier as before,
			epoch_ns(started_at) - epoch_ns(before) + length_ns - held_ns - lag(held_ns) over earlier as unheld
		from trials where stage != 'import' window earlier as (partition by cell order by trial)) t
	where unheld > 50e6 and not exists (from events e where e.cell = t.cell and e.happened_at between t.before and t.started_at)`

// gaps looks for rows that others imply.
func (c *checker) gaps(ctx context.Context, db *duck.DB) {
	var problems []string
	for _, rule := range gapRules {
		problems = append(problems, broken(ctx, db, rule)...)
	}
	c.judge("gaps", problems, "trials, events, requests and outputs are numbered without one")
	for _, doubt := range capped(broken(ctx, db, unheldTime)) {
		c.say("gaps", "warning", "%s", doubt)
	}
	c.streams(ctx, db)
}

func broken(ctx context.Context, db *duck.DB, rule string) (problems []string) {
	_, rows, err := db.Query(ctx, wholeTrials+" select coalesce(text, 'a raw row lacks its cell or its number') from ("+rule+") rule(text) order by all")
	if err != nil {
		return []string{"the raw rows cannot be read: " + firstLine(err)}
	}
	for _, row := range rows {
		problems = append(problems, row[0].(string))
	}
	return problems
}
