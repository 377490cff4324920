"""Writes the exact bounds that the floors' tests are held against: python floors.py > floors.json"""

import json
import warnings

import numpy as np
from scipy import integrate, optimize, stats
from statsmodels.stats.proportion import proportion_confint

# The integral converges slowly at the ends of a root's bracket, where only its sign is used.
warnings.simplefilter("ignore", integrate.IntegrationWarning)


def chance_under(gaps, counts, mean):
    """P[a Dirichlet-weighted mean of the gaps < mean], by inverting the characteristic function (Imhof)."""
    c = (gaps - mean) / np.sqrt(counts @ (gaps - mean) ** 2)

    def integrand(t):
        size = np.exp(-counts @ np.log1p((t * c) ** 2) / 2)
        return np.sin(counts @ np.arctan(t * c)) * size / t

    return 0.5 - integrate.quad(integrand, 0, np.inf, limit=500)[0] / np.pi


def lower(gaps, counts, worst, alpha):
    """Gaffke's bound."""
    gaps, counts = np.append(gaps, worst), np.append(counts, 1)
    return optimize.brentq(
        lambda m: chance_under(gaps, counts, m) - alpha, worst + 1e-9, max(gaps) - 1e-9
    )


def case(answers, floor=None, relative=None):
    """Each answer is a score, the baseline's score, and how many items have the two."""
    own, base, counts = np.array(answers, float).T
    tests = [(f, 0) for f in [floor] if f] + [(0, r) for r in [relative] if r]
    lows, highs, passes, fails = [], [], [], []
    for level, share in tests:
        gaps = own - level - share * base
        low = (gaps, -level - share, 0.05)
        high = (-gaps, level - 1, 0.05 / len(tests))
        lows.append(lower(low[0], counts, *low[1:]))
        highs.append(-lower(high[0], counts, *high[1:]))
        test, needs = (low, passes) if counts @ gaps > 0 else (high, fails)
        times = (
            optimize.brentq(
                lambda k, t: lower(t[0], k * counts, *t[1:]), 0.2, 1e3, args=(test,)
            )
            if lows[-1] < 0 < highs[-1]
            else 1
        )
        needs.append((times - 1) * counts.sum())
    verdict = "pass" if min(lows) >= 0 else "fail" if min(highs) < 0 else "undecided"
    return {
        "answers": answers,
        "floor": floor,
        "relative": relative,
        "verdict": verdict,
        "low": min(lows),
        "high": min(highs),
        "more": min(fails) if fails else max(passes),
    }


def clopper_pearson(right, items, floor):
    found = case([[1, 0, right], [0, 0, items - right]], floor)
    low, high = proportion_confint(right, items, alpha=0.1, method="beta")
    assert np.allclose(
        [found["low"], found["high"]], [low - floor, high - floor], atol=1e-6
    )
    return found


def paired(both, lost, gained, neither, **floors):
    return case([[1, 1, both], [0, 1, lost], [1, 0, gained], [0, 0, neither]], **floors)


# With a relative floor of 1, the chance is that of the exact sign test.
assert np.isclose(
    chance_under(np.array([1, -1]), np.array([12, 4 + 1]), 0),
    stats.binomtest(12, 16, alternative="greater").pvalue,
)
graded = [[0.7, 0.9, 5], [0.35, 0.4, 9], [0.6, 0.55, 14], [1, 0.95, 10], [0.1, 0.3, 2]]
cases = {
    "absolute_pass": clopper_pearson(90, 100, 0.75),
    "absolute_over": clopper_pearson(78, 100, 0.75),
    "absolute_under": clopper_pearson(70, 100, 0.75),
    "absolute_fail": clopper_pearson(60, 100, 0.75),
    "near_one": clopper_pearson(499, 500, 0.995),
    "near_zero": clopper_pearson(1, 40, 0.01),
    "few": clopper_pearson(7, 9, 0.5),
    "identical": paired(28, 0, 0, 12, relative=0.95),
    "one_lost": paired(27, 1, 0, 12, relative=0.8),
    "sign_test": paired(50, 4, 12, 34, relative=1),
    "must_improve": paired(50, 4, 12, 34, relative=1.05),
    "method_fp8": paired(390, 10, 5, 95, relative=0.95),
    "method_fp8_at_98": paired(390, 10, 5, 95, relative=0.98),
    "method_int4": paired(350, 50, 10, 90, relative=0.95),
    "both_pass": paired(390, 10, 5, 95, floor=0.7, relative=0.95),
    "both_undecided": paired(390, 10, 5, 95, floor=0.775, relative=0.98),
    "both_one_under": paired(390, 10, 5, 95, floor=0.81, relative=0.98),
    "both_one_fails": paired(390, 10, 5, 95, floor=0.9, relative=0.95),
    "graded_absolute": case(graded, floor=0.6),
    "graded_relative": case(graded, relative=0.9),
}
print(
    "{\n"
    + ",\n".join(f' "{name}": {json.dumps(c)}' for name, c in cases.items())
    + "\n}"
)
