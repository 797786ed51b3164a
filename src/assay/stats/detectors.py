"""Evidence that an event has become more common since some unknown row, with the baseline learned on the way.

Each row is a bet against its own stratum's record so far. Summed over every possible onset, the winnings are a
Shiryaev-Roberts statistic: while nothing changes, it passes a level `A` about once in `A` rows or less often.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

ODDS = np.array([2.2, 4.5, 9.0, 20.0, 70.0, 500.0])
"""The rises that are bet on, as odds ratios. Below about 1.5 every bet loses, however many rows there are."""
CUTS = (0.5, 0.8, 0.95)


class Rise(NamedTuple):
    """`evidence` is in nats. `onset` is the likeliest first changed row, and `event` the column that shows it best."""

    evidence: float
    onset: int
    event: int


def centred(values: Floats | Flags, strata: Ints) -> Floats:
    """Less the mean of each row's stratum."""
    return values - (np.bincount(strata, values) / np.maximum(np.bincount(strata), 1))[strata]


def high_values(values: Floats, strata: Ints) -> Flags:
    """An amount as events: one column for each of its stratum's `CUTS` that it may lie above."""
    ordered = values[np.lexsort((values, strata))]
    sizes = np.bincount(strata)
    places = (np.cumsum(sizes) - sizes)[:, None] + (np.outer(sizes - 1, CUTS)).astype(np.intp)
    high: Flags = values[:, None] > ordered[places[strata]]
    return high


def running_rates(events: Flags, strata: Ints) -> Floats:
    """Each row's chance of the event, from earlier rows of its stratum.

    The row itself is counted as one more event, so a short record gives a high chance and the bet wins little.
    """
    order = np.argsort(strata.astype(np.uint16), kind="stable")
    sizes = np.bincount(strata)
    first = np.repeat(np.cumsum(sizes) - sizes, sizes)
    ordered = events[order]
    earlier: Ints = np.cumsum(ordered, axis=0) - ordered
    rates = np.empty(events.shape)
    rates[order] = (earlier - earlier[first] + 1) / (np.arange(len(order)) - first + 1)[:, None]
    return rates


def log_bets(events: Flags, rates: Floats) -> Floats:
    """Log likelihood ratios, by event column, odds ratio and row."""
    odds = ODDS[None, :, None]
    bets: Floats = events.T[:, None, :] * np.log(odds) - np.log1p(rates.T[:, None, :] * (odds - 1))
    return bets


def rise(bets: Floats) -> Rise:
    """The evidence as of the last row, averaged over the bets and summed over onsets."""
    if not bets.size:
        return Rise(-np.inf, 0, 0)
    since = np.cumsum(bets[..., ::-1], axis=-1)
    best = since.max()
    # Nearly every onset has lost too much to add anything.
    near = np.flatnonzero(since > best - 20)
    weights, rows = np.exp(since.ravel()[near] - best), bets.shape[-1]
    onset = rows - 1 - int(np.bincount(near % rows, weights).argmax())
    evidence = best + np.log(weights.sum() / (bets.shape[0] * bets.shape[1]))
    return Rise(float(evidence), onset, int(np.bincount(near // bets[0].size, weights).argmax()))


class Shift(NamedTuple):
    before: float
    after: float
    z: float


def shift(values: Floats, strata: Ints, after: Flags) -> Shift | None:
    """Means on both sides of a point. The earlier rows are weighted to the later rows' mix of strata."""
    width = int(strata.max(initial=0)) + 1
    old, new = (np.bincount(strata[side], minlength=width) for side in (~after, after))
    old_sum, new_sum = (np.bincount(strata[side], values[side], minlength=width) for side in (~after, after))
    both = (old > 0) & (new > 0)
    if not both.any():
        return None
    variances = np.bincount(strata, centred(values, strata) ** 2, minlength=width) / np.maximum(old + new - 1, 1)
    old, new, share = old[both], new[both], new[both] / new[both].sum()
    before, later = float(share @ (old_sum[both] / old)), float(share @ (new_sum[both] / new))
    error = float(np.sqrt(share**2 @ (variances[both] * (1 / old + 1 / new))))
    return Shift(before, later, (later - before) / error if error > 1e-9 else 0.0)


def dependence(values: Floats, strata: Ints, after: Flags, clusters: Ints) -> float:
    """How many later rows are worth one independent row, where rows of a cluster may be alike. Cluster 0 is none.

    It is infinite if a few clusters make the whole difference between the earlier and the later rows.
    """
    if not clusters.any():
        return 1.0
    _, clusters = np.unique(np.where(clusters, clusters, -1 - np.arange(len(clusters))), return_inverse=True)
    noise = centred(values, 2 * strata + after)
    sums, sizes, later = np.bincount(clusters, noise), np.bincount(clusters), np.bincount(clusters[after])
    pairs = sizes @ (sizes - 1) * noise.var()
    correlation = np.clip((sums @ sums - noise @ noise) / pairs, 0, 1) if pairs > 1e-9 else 0
    pulls = np.bincount(clusters, centred(values, strata) * centred(after, strata))
    if pulls.sum() < min(3 if correlation > 0.1 else 2, np.sqrt(len(pulls)) / 2) * np.sqrt(pulls @ pulls):
        return np.inf
    # The correlation counts for a little more, since it makes the baseline less certain too.
    return float(1 + 1.3 * correlation * (later @ later / later.sum() - 1))
