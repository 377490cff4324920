"""Writes the values that the SQL's statistics are held against: python reference.py > reference.json"""

import json

import numpy as np
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint


def macros():
    """Maps a SQL expression to its value."""
    values = {}
    for df in (1, 2, 4, 5.37, 30, 199, 1318):
        for t in (0.0, 0.3, 2.1, -2.9, 7.9, 40.0):
            values[f"t_tail({t}::double, {df}::double)"] = 2 * stats.t.sf(abs(t), df)
        for alpha in (0.1, 0.05, 0.0005):
            values[f"t_critical({alpha}, {df})"] = stats.t.isf(alpha / 2, df)
    for k, n in ((0, 1), (0, 20), (7, 20), (20, 20), (1055, 1319)):
        low, high = proportion_confint(k, n, method="wilson")
        values[f"wilson({k} / {n}, {n}, -1)"] = low
        values[f"wilson({k} / {n}, {n}, 1)"] = high
    for k, n, p in (
        (0, 0, 0.5),
        (0, 90, 0.05),
        (3, 15, 0.5),
        (20, 20, 0.05),
        (100, 12571, 0.01),
        (49800, 1000000, 0.05),
        (900000, 1000000, 0.05),
    ):
        values[f"binomial_cdf({k}, {n}, {p}::double)"] = stats.binom.cdf(k, n, p)
    for n in (1, 2, 19, 20, 21, 101, 1001):
        for p in (50, 90, 95, 99, 99.9):
            ranks = np.arange(1, n + 1)
            rank = np.percentile(ranks, p, method="inverted_cdf")
            values[f"nearest_rank({n}, {p})"] = float(rank)
    return values


# Each number is the latency, in ms, of every request of one repeat.
BASELINE = [100, 104, 97, 110, 101]
CELLS = {
    "far": [121, 124, 118, 131, 123],
    "second": [104, 110, 99, 118, 108],
    "third": [103, 112, 99, 117, 102],
    "fourth": [102, 111, 98, 115, 103],
}
FEWER = [131, 112, 150]


def noise(pooled, alpha):
    error = np.sqrt(np.sum(np.log(BASELINE / pooled) ** 2) / 4 / 5)
    low, high = np.exp(stats.t.interval(1 - alpha, 4, np.log(pooled), error))
    upper = np.exp(stats.t.ppf(1 - alpha, 4, np.log(pooled), error))
    floor = (high - low) / 2 / pooled
    return {"low": low, "high": high, "upper_bound": upper, "floor": floor}


def interval(test, alpha=0.05):
    low, high = np.exp(test.confidence_interval(1 - alpha))
    return {"p_value": test.pvalue, "low": low, "high": high}


def timing():
    base = np.log(BASELINE)
    paired = {name: stats.ttest_rel(np.log(ms), base) for name, ms in CELLS.items()}
    p_values = [t.pvalue for t in paired.values()]
    rejected = multipletests(p_values, method="simes-hochberg")[0]
    return {
        "noise": noise(np.mean(BASELINE), 0.05),
        "tail_noise": noise(np.max(BASELINE), 0.03),
        "paired": interval(paired["third"]),
        # A gate reads three figures here, at 0.08. Two have this p-value, and the third is flat.
        "paired_gate": interval(paired["third"], 0.08 / 2),
        "fewer_gate": interval(stats.ttest_rel(np.log(FEWER), base[:3]), 0.08 / 3),
        "welch": interval(stats.ttest_ind(np.log(CELLS["far"]), base, equal_var=False)),
        "paired_fewer": interval(stats.ttest_rel(np.log(FEWER), base[:3])),
        "family_p": {name: t.pvalue for name, t in paired.items()},
        "family_rejected": dict(zip(CELLS, map(float, rejected))),
    }


GRADED_BASELINE = [0.9, 0.4, 0.75, 0.6, 0.55, 0.8, 0.3, 0.65]
GRADED = [0.7, 0.35, 0.6, 0.62, 0.4, 0.66, 0.2, 0.5]


def quality():
    low, high = stats.ttest_1samp(GRADED, 0).confidence_interval()
    wilson = proportion_confint(70, 100, method="wilson")
    return {
        "wilson_70_of_100": {"low": wilson[0], "high": wilson[1]},
        "mcnemar_2_12": {"p_value": mcnemar([[68, 2], [12, 18]], exact=True).pvalue},
        "one_sided_1_8": {
            "p_value": stats.binomtest(8, 9, alternative="greater").pvalue
        },
        "graded": {"low": low, "high": high},
        "graded_paired": {"p_value": stats.ttest_rel(GRADED, GRADED_BASELINE).pvalue},
    }


series = {"baseline": BASELINE, "fewer": FEWER, **CELLS}
series |= {"graded_baseline": GRADED_BASELINE, "graded": GRADED}
values = {"macros": macros(), **timing(), **quality()}
print(json.dumps({"series": series, "values": values}, indent=1))
