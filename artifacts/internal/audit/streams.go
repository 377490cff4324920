package audit

import (
	"context"
	"fmt"

	"assay/artifacts/internal/duck"
	"assay/internal/lib/words"
)

// A closed loop's stream sends its next request as its last one ends, so a request that is taken out leaves a hole: a time
// with fewer requests in flight than streams. That of a trial's slowest request is longer than any request that is left.
//
// An honest stream can wait too, for a server that keeps a reply open after its end, or for a processor. So a trial is
// judged only if no request failed and two in three followed on at once. A counted trial's streams stop one by one,
// and so time counts only up to the last request that began a conversation. All that happens at one instant counts together,
// since rows that tie come in no fixed order. A recorded session's pauses vary and its requests overlap, so it is never judged.
const holes = wholeTrials + `,
	looped as (
		select s.*, scheduled_ns - if(turn > 1, coalesce(think_ns, 0), 0) as free_ns from sent s join declared_cells using (cell)
		where s.scenario in ('concurrent', 'single-stream', 'offline') and stage not in ('cold', 'quality', 'fidelity', 'disagreement')
			and (outcome != 'cancelled' or phase = 'cooldown')),
	figures as (
		select cell, trial, load, window_start_ns as start_ns, least(window_end_ns, max(scheduled_ns) filter (coalesce(turn, 1) = 1)) as stop_ns,
			bool_and(outcome in ('ok', 'cancelled')) as sound, bool_or(replayed) as replayed, count(*) filter (phase = 'measured') as n,
			max(end_ns - scheduled_ns) filter (phase = 'measured') as slowest_ns, max(coalesce(client_delay_ns, 0)) as delay_ns,
			least(avg(end_ns - scheduled_ns) filter (phase = 'measured') / 20, (window_end_ns - window_start_ns) / n / 4) as at_once_ns
		from looped group by cell, trial, load, window_start_ns, window_end_ns),
	changes as (
		select cell, trial, at_ns, step, sum(step) over so_far as busy, at_ns - max(at_ns) filter (step < 0) over so_far as since_end_ns
		from (select cell, trial, free_ns as at_ns, 1 as step from looped union all select cell, trial, end_ns, -1 from looped)
		window so_far as (partition by cell, trial order by at_ns range unbounded preceding)),
	inside as (from changes join figures using (cell, trial) where at_ns between start_ns and stop_ns),
	spells as (
		select cell, trial, if(busy < load, at_ns, null) as short_ns,
			coalesce(min(at_ns) filter (busy >= load) over (partition by cell, trial order by at_ns desc range unbounded preceding), stop_ns) - short_ns as hole_ns
		from inside)
	select cell, trial, replayed, coalesce(sound and prompt and not replayed, false) as judged, hole_ns / 1e6 as hole_ms, short_ns / 1e9 as at_s,
		coalesce(hole_ns > greatest(0.98 * slowest_ns, 10e6 + 2 * delay_ns), false) as holed
	from figures
	left join (select cell, trial, avg((since_end_ns <= at_once_ns)::int) >= 2 / 3 as prompt from inside where step > 0 group by all) using (cell, trial)
	left join (select cell, trial, max(hole_ns) as hole_ns, arg_max(short_ns, hole_ns) as short_ns from spells group by all) using (cell, trial)
	order by cell, trial`

// fewestHoles fail a cell if they are also in over half of its judged trials. One or two may be a machine's hiccup.
const fewestHoles = 3

// streams looks for requests that were taken out of closed loops, with the rest numbered again.
func (c *checker) streams(ctx context.Context, db *duck.DB) {
	_, rows, err := query(ctx, db, holes)
	if err != nil {
		c.fail("streams", "the raw rows cannot be read: "+firstLine(err))
		return
	}
	var cells, problems, doubts []string
	judged, holed, total, replayed := map[string]int{}, map[string][]record{}, 0, 0
	for _, r := range rows {
		if cell := r.text("cell"); r["replayed"] == true {
			replayed++
		} else if r["judged"] == true {
			judged[cell], total = judged[cell]+1, total+1
			if r["holed"] == true {
				if holed[cell] = append(holed[cell], r); len(holed[cell]) == 1 {
					cells = append(cells, cell)
				}
			}
		}
	}
	for _, cell := range cells {
		n, first := len(holed[cell]), holed[cell][0]
		text := fmt.Sprintf("%s: in %d of %s a stream sent nothing for longer than the slowest request took, as in trial %v for %.0f ms from %.3f s",
			cell, n, words.Plural(judged[cell], "closed-loop trial"), first["trial"], first["hole_ms"], first["at_s"])
		if n >= fewestHoles && 2*n > judged[cell] {
			problems = append(problems, text+"; slow requests are missing")
		} else {
			doubts = append(doubts, text+"; a request was taken out, or the client or the server stalled between two")
		}
	}
	if problems != nil || total > 0 && doubts == nil {
		c.judge("streams", problems, "in "+words.Plural(total, "closed-loop trial")+", each stream's requests follow on from one another")
	}
	for _, doubt := range capped(doubts) {
		c.say("streams", "warning", "%s", doubt)
	}
	if replayed > 0 {
		c.say("streams", "skipped", "%s replayed recorded sessions, whose pauses would hide a missing request", words.Plural(replayed, "closed-loop trial"))
	}
	if rest := len(rows) - total - replayed; rest > 0 {
		c.say("streams", "skipped", "%s had failures, or too few requests that followed on at once, to show a missing one", words.Plural(rest, "closed-loop trial"))
	}
}
