-- needs: nothing
-- Each statistic that the tables use, defined once.

-- A parallel sum of doubles depends on thread timing; a sorted one does not.
create temp macro steady_sum(x) as list_sum(list_sort(list(x)));
create temp macro steady_mean(x) as steady_sum(x) / nullif(count(x), 0);
-- Unlike a filter clause, this copies none of the other aggregates' inputs.
create temp macro how_many(condition) as count(if(condition, true, null));
create temp macro positive(x) as case when x > 0 and isfinite(x) then x::double end;

-- Nearest rank, in integers: the place of a percentile among n sorted values.
create temp macro millionths(percentile) as round(percentile * 1e6)::bigint;
create temp macro nearest_rank(n, percentile) as (n::bigint * millionths(percentile) + 99999999) // 100000000;
create temp macro percentile_of(sorted, percentile) as sorted[nearest_rank(len(sorted), percentile)];
create temp macro percentile_agg(x, percentile) as
    percentile_of(list_sort(list(x) filter (x is not null)), percentile);
create temp macro fewest_requests(percentile) as (199999999 - millionths(percentile)) // (100000000 - millionths(percentile));

-- P[Binomial(n, p) <= k], for 0 < p < 1. Terms more than twelve deviations under both k and the mean are negligible.
create temp macro binomial_cdf(k, n, p) as least(1, coalesce(list_sum([
    exp(lgamma(n + 1) - lgamma(i + 1) - lgamma(n - i + 1) + i * ln(p) + (n - i) * ln(1 - p))
    for i in range(greatest(0, least(k, n * p) - 12 * sqrt(n * p) - 12)::bigint,
                   least(k, n, n * p + 12 * sqrt(n * p) + 40)::bigint + 1)]), 0));

-- The regularised incomplete beta function, by its power series.
create temp macro beta_series(x, a, b) as list_sum([
    exp(lgamma(a + b + i) - lgamma(b) - lgamma(a + 1 + i) + (a + i) * ln(x) + b * ln(1 - x)) for i in range(160)]);

-- P[|T| > t] for Student's t. Each branch keeps the series where it converges quickly.
create temp macro t_tail(t, df) as case
    when abs(t) < 1e-7 then 1
    when t * t > least(df, 64) then beta_series(df / (df + t * t), df / 2, 0.5)
    else greatest(0, 1 - beta_series(t * t / (df + t * t), 0.5, df / 2))
end;

-- The t with P[|T| > t] = alpha, by bisection on ln t. It is slow, so tables ask once for each distinct pair.
create temp macro t_critical(alpha, df) as exp(list_reduce(
    [16 / pow(2, halving) for halving in range(1, 42)],
    lambda log_t, step: log_t + if(t_tail(exp(log_t), df::double) > alpha, step, -step),
    4::double));

-- Wilson's 95 % interval for a share; side is -1 or 1.
create temp macro z95() as 1.959963984540054::double;
create temp macro wilson(share, n, side) as least(1, greatest(0,
    (share + z95() ^ 2 / (2 * n) + side * z95() * sqrt(share * (1 - share) / n + z95() ^ 2 / (4 * n * n)))
    / (1 + z95() ^ 2 / n)));

-- A ratio and its interval, judged against the margin. Direction is 1 where more is better, else -1.
create temp macro judged(ratio, low, high, margin, direction) as case
    when low is null or high is null then 'unknown'
    when (low > 1 or high < 1) and abs(ratio - 1) > margin then if((ratio - 1) * direction > 0, 'better', 'worse')
    when low >= 1 - margin and high <= 1 + margin then 'equivalent'
    else 'within_noise'
end;

-- The bucket, from 1, that an output length falls in.
create temp macro bucket_of(tokens, edges) as 1 + len([edge for edge in edges if edge < tokens]);

-- The first place at which two lists differ, or null.
create temp macro first_unlike(a, b) as list_position([pair[1] is distinct from pair[2] for pair in list_zip(a, b)], true);

-- Numbers inside sentences.
create temp macro said(x) as coalesce(printf('%g', x::double), 'unknown');
create temp macro percent(share) as printf('%.3g %%', 100 * share::double);
create temp macro joined(parts) as nullif(array_to_string(parts, '; '), '');

-- How much higher than a point's throughput the truth may be: by chance in its requests, and by a tenth for one launch.
create temp macro allowance(sample, launches) as (1 + 1 / sqrt(sample)) * (1 + 0.1 / sqrt(launches));
