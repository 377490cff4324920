-- needs: answers(run_id, cell, eval, item, score)
-- needs: pairs(git_commit, run_id, cell, baseline_run_id, baseline, margin)
-- needs: quality(run_id, cell, eval, score, noise_floor, graded)
-- A row is a cell against its baseline on one quality set, item by item: exact McNemar, or a paired t for graded scores.
create table quality_comparisons as
with differences as (
    select p.git_commit, p.run_id, p.cell, p.baseline, p.baseline_run_id, p.margin, a.eval,
        count(*) as items, count(a.score - b.score) as scored,
        count(*) filter (a.score > b.score) as gained, count(*) filter (a.score < b.score) as lost,
        list(a.score - b.score order by a.item) as gaps
    from pairs p
    join answers a on (a.run_id, a.cell) = (p.run_id, p.cell)
    join answers b on (b.run_id, b.cell, b.eval, b.item) = (p.baseline_run_id, p.baseline, a.eval, a.item)
    group by all
),
tested as (
    select d.*, a.score, b.score as baseline_score, a.score - b.score as difference,
        greatest(a.noise_floor, b.noise_floor) as noise_floor,
        sqrt(list_var_samp(gaps) / d.items) as error,
        case
            when scored < d.items or d.items < 2 then null
            when not (a.graded or b.graded) then least(1, 2 * binomial_cdf(least(gained, lost), gained + lost, 0.5))
            when error = 0 then (difference = 0)::double
            else t_tail(difference / error, d.items - 1.0::double)
        end as p_value
    from differences d
    join quality a using (run_id, cell, eval)
    join quality b on (b.run_id, b.cell, b.eval) = (d.baseline_run_id, d.baseline, d.eval)
),
-- Holm's family is one set of the cells that share a baseline. Between two runs it is all that a gate reads, at 0.02:
-- a gate fails on one side only, which makes the 0.01 that its timing figures leave.
stepped as (
    select *, p_value <= if(run_id = baseline_run_id, 0.05, 0.02)
        / (count(p_value) over family - row_number() over (family order by p_value nulls last, cell, eval) + 1) as passes_step
    from (select *, if(run_id = baseline_run_id, [baseline_run_id, baseline, eval], [baseline_run_id]) as kin from tested)
    window family as (partition by kin)
)
select git_commit, run_id, cell, baseline, baseline_run_id, eval, items, score, baseline_score, difference,
    gained, lost, noise_floor, p_value,
    case
        when p_value is null then 'unknown'
        when bool_and(passes_step) over (partition by kin order by p_value nulls last, cell, eval)
            and abs(difference) > greatest(noise_floor, margin * baseline_score) then if(difference > 0, 'better', 'worse')
        when gained + lost = 0 then 'equivalent'
        else 'within_noise'
    end as verdict
from stepped
order by cell, eval;
