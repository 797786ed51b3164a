"""Two agents on the same tasks. Each task gives one difference between their pass rates, from -1 to 1."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import ceil, comb, erfc, exp, fsum, lgamma, log, sqrt
from statistics import NormalDist

from assay.stats.rates import Estimate, Z, t_quantile

ALPHA = 0.05
_Z_FOR_POWER = Z + NormalDist().inv_cdf(0.8)
_GRID = 2520  # every count of trials up to 10 divides it
_MOST_EXACT_SUMS = 200_000


Tries = tuple[int, int, int, int]
"""One task's trials passed and scored in the first run, then in the second."""


def paired_p(tasks: Sequence[Tries]) -> float:
    """Between unequal numbers of trials, luck alone gives lopsided differences, which flipping signs takes for proof.

    One trial that passed mostly beats ten that passed nine times. So there the total must also stand out from what
    dealing each task's trials at random between the runs would give.
    """
    differences = _differences(tasks)
    p_value = sign_flip_p(differences)
    if p_value == 1 or all(m == n for _, m, _, n in tasks):
        return p_value
    variance = fsum((a + b) * (m + n - a - b) / (m * n * (m + n - 1)) for a, m, b, n in tasks)
    return max(p_value, erfc(abs(fsum(differences)) / sqrt(2 * variance)))


def _differences(tasks: Sequence[Tries]) -> list[float]:
    return [b / n - a / m for a, m, b, n in tasks]


def sign_flip_p(differences: Sequence[float]) -> float:
    """The two-sided exact test that each difference was as likely to have the other sign.

    With one trial a task, this is McNemar's exact test.
    """
    import numpy as np

    steps = [step for step in (round(each * _GRID) for each in differences) if step]
    sizes = Counter(map(abs, steps))
    smaller_side = (sum(map(abs, steps)) - abs(sum(steps))) // 2
    if not sum(steps):
        return 1.0
    unit = int(np.gcd.reduce(list(sizes)))
    if len(sizes) == 1:
        return min(1.0, 2 * fsum(_heads(len(steps))[: smaller_side // unit + 1]))
    if smaller_side // unit > _MOST_EXACT_SUMS or len(steps) > 5000:
        return erfc(abs(sum(steps)) / sqrt(2 * sum(step * step for step in steps)))
    chances = np.zeros(smaller_side // unit + 1)
    chances[0] = 1
    for size, count in sizes.items():
        spread = np.zeros_like(chances)
        for shift, weight in zip(range(0, len(chances), size // unit), _heads(count), strict=False):
            spread[shift:] += weight * chances[: len(chances) - shift]
        chances = spread
    return min(1.0, 2 * float(chances.sum()))


def _heads(flips: int) -> list[float]:
    """The chance of each number of heads. Importing SciPy for it takes longer than comparing two large runs."""
    return [exp(lgamma(flips + 1) - lgamma(k + 1) - lgamma(flips - k + 1) - flips * log(2)) for k in range(flips + 1)]


def mean_interval(values: Sequence[float], alpha: float = ALPHA) -> Estimate:
    """Student's interval. Needs two values."""
    mean = fsum(values) / len(values)
    half = t_quantile(len(values) - 1, 1 - alpha) * sqrt(_variance(values) / len(values))
    return Estimate(mean, mean - half, mean + half)


def paired_difference(tasks: Sequence[Tries], alpha: float = ALPHA) -> tuple[Estimate, float]:
    """The mean difference and its p-value. The interval leaves out 0 only if the test does.

    One task that wholly won and one that wholly lost are added, as by Bonett and Price, so that tasks which all
    happen to agree do not give an interval of no width.
    """
    differences = _differences(tasks)
    mean, p_value = fsum(differences) / len(differences), paired_p(tasks)
    padded = mean_interval([*differences, -1, 1], alpha)
    low, high = max(min(padded.low, mean), -1), min(max(padded.high, mean), 1)
    if p_value >= alpha:
        low, high = min(low, 0), max(high, 0)
    elif low <= 0 <= high:
        bare = mean_interval(differences, alpha)
        low, high = (max(bare.low, 0), high) if mean > 0 else (low, min(bare.high, 0))
    return Estimate(mean, low, high), p_value


def _variance(values: Sequence[float]) -> float:
    mean = fsum(values) / len(values)
    return fsum((value - mean) ** 2 for value in values) / (len(values) - 1)


def tasks_needed(differences: Sequence[float], effect: float) -> int:
    """How many tasks like these would show a true difference of `effect` four times in five."""
    return ceil(_variance([*differences, -1, 1]) * (_Z_FOR_POWER / effect) ** 2)


def trials_factor(differences: Sequence[float], trial_noise: float, effect: float) -> float | None:
    """How many times the trials would do the same, or None if the tasks differ too much for any number to.

    `trial_noise` is the part of a difference's variance that comes from its trials.
    """
    total = _variance([*differences, -1, 1])
    noise = min(trial_noise, total)
    room = len(differences) * (effect / _Z_FOR_POWER) ** 2 - (total - noise)
    return noise / room if room > 0 and noise else None


@lru_cache(maxsize=4096)
def fisher_p(passed_a: int, tried_a: int, passed_b: int, tried_b: int) -> float:
    """Fisher's two-sided exact test for one task."""
    passed = passed_a + passed_b
    ways = [comb(tried_a, own) * comb(tried_b, passed - own) for own in range(min(tried_a, passed) + 1)]
    return sum(each for each in ways if each <= ways[passed_a]) / sum(ways)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of even one false finding stays at the level that they are compared with."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return adjusted
