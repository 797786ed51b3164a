"""Groups of rows, found from the terms that each row holds."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.stats.detectors import Flags, Floats, Ints, centred

_FEWEST = 4
_MOST_SPLITS = 60
_MOST_TERMS = 10
_MOST_SUSPECTS = 150


class TermIndex:
    """Built from one line of term ids a row, padded with 0. Terms that only a few rows hold are left out."""

    def __init__(self, terms: NDArray[np.uint16], fewest: int = _FEWEST) -> None:
        self.size = len(terms)
        counts = np.bincount(terms.ravel(), minlength=1)
        counts[0] = 0
        kept = counts >= fewest
        self.ids, self.counts = np.flatnonzero(kept), counts[kept]
        # Each row's positions in `ids`, padded with one past the last.
        self._lines = np.where(kept, np.cumsum(kept) - 1, len(self.ids)).astype(np.uint16).take(terms)
        self._holders: dict[int, Ints] = {}

    def holders(self, term: int) -> Ints:
        """The rows with this term, which is a position in `ids`."""
        if term not in self._holders:
            self._holders[term] = np.flatnonzero(self._lines == term) // self._lines.shape[1]
        return self._holders[term]

    def holding(self, terms: Sequence[int]) -> Flags:
        found = np.zeros(self.size, bool)
        for term in terms:
            found[self.holders(term)] = True
        return found

    def sums(self, scores: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """For each term, the total score of those of these rows that hold it."""
        spread = scores[rows].repeat(self._lines.shape[1])
        return np.bincount(self._lines[rows].ravel(), spread, len(self.ids) + 1)[:-1].astype(float)

    def moments(self, values: Floats, rows: Ints) -> Floats:
        """The count, total and squares of these rows: for each term, and in the last column for all of them."""
        lines, own = self._lines.take(rows, axis=0).ravel().astype(np.intp), values[rows]
        spread = own.repeat(self._lines.shape[1])
        found = np.array([np.bincount(lines, each, len(self.ids) + 1) for each in (None, spread, spread**2)], float)
        found[:, -1] = len(own), own.sum(), own @ own
        return found

    def surprise(self) -> Floats:
        """What it costs, in nats, to name each term: common ones are the likelier names for a group."""
        cost: Floats = np.log(self.counts.sum() / self.counts)
        return cost


def split_by_terms(index: TermIndex, values: Floats, strata: Ints) -> Ints:
    """Splits strata until no term tells rows with high values from rows with low ones. Order plays no part."""
    strata, count = strata.copy(), int(strata.max()) + 1
    values = centred(values, strata)
    least_gain = 2 * log(len(index.ids) + 1) + 1
    used, last = np.flatnonzero(np.bincount(strata)).tolist(), count + _MOST_SPLITS
    pending = [(stratum, index.moments(values, np.flatnonzero(strata == stratum))) for stratum in used]
    while pending and count < last and len(index.ids):
        stratum, moments = pending.pop(0)
        gains = _gains(moments)
        if gains[best := int(gains.argmax())] > least_gain:
            moved = (holders := index.holders(best))[strata[holders] == stratum]
            strata[moved], theirs = count, index.moments(values, moved)
            pending += [(stratum, moments - theirs), (count, theirs)]
            count += 1
    return strata


def _gains(moments: Floats) -> Floats:
    """Squared z of each term's mean. A term's own spread counts too, or two rare events would be a group."""
    size, all_total, all_squares = moments[:, -1].tolist()
    if size < 2 * _FEWEST or (variance := all_squares / size - (all_total / size) ** 2) < 1e-9:
        return np.zeros(1)
    n, total, squares = moments[:, :-1]
    usable = (n >= _FEWEST) & (n <= size - _FEWEST)
    n = np.where(usable, n, 1)
    mean = total / n
    spread = np.maximum(variance, (variance + squares / n - mean**2) / 2)
    gains: Floats = usable * (mean - all_total / size) ** 2 * n / (spread * (1 - n / size))
    return gains


def join_alike(values: Floats, strata: Ints) -> Ints:
    """Joins strata whose means cannot be told apart, such as the several wordings of one question."""
    sizes = np.maximum(np.bincount(strata), 1)
    means, errors = np.bincount(strata, values) / sizes, np.bincount(strata, centred(values, strata) ** 2) / sizes**2
    order = np.argsort(means)
    apart = np.diff(means[order]) ** 2 > 9 * (errors[order][1:] + errors[order][:-1]) + 1e-12
    joined = np.zeros(len(sizes), np.intp)
    joined[order[1:]] = np.cumsum(apart)
    return joined[strata]


def unexplained(terms: NDArray[np.uint16], events: Flags, strata: Ints, after: Flags) -> float:
    """What part of the later rows' excess is left in a regression on the terms that have become more or less common.

    Many small kinds of question can shift together, though none is large enough to be a stratum.
    """
    index, lateness, excess = TermIndex(terms, fewest=2), centred(after, strata), centred(events, strata)
    if not len(index.ids) or lateness @ excess <= 0:
        return 1.0
    shifted = np.abs(index.sums(lateness)) / np.sqrt(index.counts * lateness.var())
    suspects = [term for term in np.argsort(-shifted)[:_MOST_SUSPECTS].tolist() if shifted[term] > 1]
    if not suspects:
        return 1.0
    held = np.column_stack([centred(index.holding([term]), strata) for term in suspects])
    left = lateness - held @ np.linalg.solve(held.T @ held + 0.1 * np.eye(len(suspects)), held.T @ lateness)
    return float(left @ excess / (left @ lateness) / (lateness @ excess / (lateness @ lateness)))


class Cover(NamedTuple):
    """`cost` is the price of the choice in nats, and `score` what its rows hold beyond that."""

    terms: list[int]
    cost: float
    score: float


def cover(index: TermIndex, scores: Floats, first_row: int) -> Cover:
    """The few terms whose rows, from `first_row` on, hold most of the score. Each must pay for its own naming."""
    surprise = index.surprise()
    totals, taken = index.sums(scores, slice(first_row, None)), np.arange(index.size) < first_row
    terms: list[int] = []
    cost = score = 0.0
    while len(terms) < _MOST_TERMS and len(index.ids):
        prices = surprise - log(len(terms) + 1) + log(2)
        gains = totals - prices
        best = int(gains.argmax())
        if terms and gains[best] <= 0:
            break
        terms.append(best)
        cost, score = cost + float(prices[best]), score + float(gains[best])
        rows = (holders := index.holders(best))[~taken[holders]]
        totals, taken[rows] = totals - index.sums(scores, rows), True
    return Cover(terms, cost, score if terms else -np.inf)
