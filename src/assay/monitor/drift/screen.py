"""A cheap running look at every signal in every slice. It raises no alert: it only says what is worth examining."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.monitor.drift.history import MOST_LABELS, History
from assay.stats.detectors import Flags, Ints

Array = NDArray[np.float32]

# A slot is a slice's line in the tables. Slot 0 takes padding, and slot 1 all rows. Each intent has one, and terms,
# models and versions share the rest.
_POOLED, _INTENTS, _TERMS, _SLOTS = 1, 2, 3 + MOST_LABELS, 1536
_TILTS = np.array([[1.9], [-1.9], [0.8], [-0.8]], np.float32)  # large and small rises and falls, in log odds
_LIMITS = np.where(np.arange(_SLOTS) < _TERMS, 10, 9).astype(np.float32)[:, None, None]
_MEMORY = 3000
_STEP = 2
# A term tells more than its intent if it has enough rows, and differs by more than chance and by enough to matter.
_PRIOR_ROWS, _CHANCE, _CLEARLY = 20, 4, 0.1


class Suspicion(NamedTuple):
    """`intent` is a code in the history, or None for all of them."""

    column: int
    sign: int
    intent: int | None


class Screen:
    """Pairs of CUSUMs that fire when both are high, and again only when they have climbed further.

    One holds a slice against its own record, which a shift in the traffic's mix can fool. The other holds each row
    against the record of its most telling term, which a slice that has always been different can fool.
    """

    def __init__(self, history: History) -> None:
        self._history = history
        self._sums = np.zeros((_SLOTS, 3, 0), np.float32)  # count, total, squares
        self._scores = np.zeros((_SLOTS, 2, len(_TILTS), 0), np.float32)
        self._raised = np.zeros((_SLOTS, len(_TILTS), 0), np.float32)
        self._columns = 0

    def update(self, places: Ints, only: Flags | None = None) -> dict[Suspicion, float]:
        """Takes new rows of the history, or `only` some columns of rows that it has had. Gives what fired, how high."""
        history = self._history
        if self._columns < len(history.columns):
            self._learn(len(history) - (len(places) if only is None else 0))
        slots, lines, member, own = self._gather(places, only)
        known, new = self._sums[slots], _by_slot(member, own)
        by_slice, by_row = _gains(known, new, history), _gains(known[_most_telling(known, lines)], own, history)
        by_row *= by_row > -0.95 * np.abs(_TILTS)  # the row is unlike that term's after all, so it says nothing
        intents = np.s_[_INTENTS : np.searchsorted(slots, _TERMS)]
        by_slice[_POOLED] = by_slice[intents].sum(axis=0)
        known += new
        self._sums[slots] = known * np.minimum(_MEMORY / (known[:, :1] + 1), 1)
        pairs = self._scores[slots]
        pairs[:, 0] += by_slice
        pairs[:, 1] += _by_slot(member, by_row)
        # A label already says what kind of question it is, and a term that has drifted first would hide the rest.
        named = _INTENTS + np.flatnonzero(slots[intents] > _INTENTS)
        pairs[named, 1] = pairs[named, 0]
        self._scores[slots] = np.maximum(pairs, 0, out=pairs)
        scores = np.minimum(pairs[:, 0], pairs[:, 1])
        fired = scores > self._raised[slots] + _LIMITS[slots]
        found: dict[Suspicion, float] = {}
        for line, tilt, column in np.argwhere(fired).tolist() if fired.any() else ():
            slot, score = slots[line], scores[line, tilt, column]
            self._raised[slot, tilt, column] = max(score + _STEP, score * 1.1) - _LIMITS[slot, 0, 0]
            # Slices of several intents may share a slot, so the row that gained most says which is meant.
            row = places[np.where(member[line], by_row[:, tilt, column], -np.inf).argmax()]
            intent = None if slot == _POOLED else int(history.rows["intent"][row])
            suspicion = Suspicion(column, 1 - 2 * (tilt % 2), intent)
            found[suspicion] = max(found.get(suspicion, 0), float(score))
        return found

    def dismiss(self, suspicion: Suspicion, borne_out: float) -> None:
        """Slices far higher than an examination bore out only follow the traffic's mix, so must go much higher."""
        cells = np.s_[:, int(suspicion.sign < 0) :: 2, suspicion.column]
        scores = self._scores[..., suspicion.column].min(axis=1)[cells[:2]]
        high = (scores > max(1.6 * borne_out, 6)) & (self._raised[cells] > 0)
        self._raised[cells] += high * np.maximum(2 * scores - self._raised[cells], 0)

    def relax(self) -> None:
        self._raised = np.maximum(self._raised * 0.98 - 0.5, 0)

    def _gather(self, places: Ints, only: Flags | None) -> tuple[Ints, Ints, Array, Array]:
        """The slots that these rows touch, the places of each row's intent and terms among them, which rows each slot
        has, and each row's own sums.
        """
        rows, values = self._history.rows.take(places), self._history.values[places, : self._columns]
        intent, terms = rows["intent"].astype(np.intp)[:, None], rows["terms"][:, : self._history.width]
        keys = np.column_stack([terms, rows["model"] * np.intp(7919), rows["version"] * np.intp(6271)])
        hashed = np.where(keys, _TERMS + (keys + 977 * intent) % (_SLOTS - _TERMS), 0)
        touched = np.hstack([intent + _INTENTS, hashed])
        present = np.zeros(_SLOTS, bool)
        present[touched] = present[:_INTENTS] = True
        slots, lines = np.flatnonzero(present), (np.cumsum(present) - 1)[touched]
        member = np.zeros((len(slots), len(places)), np.float32)
        member[lines, np.arange(len(places))[:, None]] = member[_POOLED] = 1
        member[0] = 0
        known = ~np.isnan(values) if only is None else only[None, : self._columns]
        values = np.where(known, values, 0)
        # A model or version is left out: it may be the cause, and so cannot be the baseline.
        return slots, lines[:, :-2], member, np.stack([known, values, values * values], axis=1)

    def _learn(self, rows: int) -> None:
        """Takes the past of the columns that are new to it. A tool's first call has a past: it was absent all along."""
        old, self._columns = self._columns, len(self._history.columns)
        self._sums, self._scores, self._raised = (
            np.concatenate([each, np.zeros((*each.shape[:-1], self._columns - old), np.float32)], axis=-1)
            for each in (self._sums, self._scores, self._raised)
        )
        live = np.flatnonzero(self._history.rows["parked"][:rows] == 0)[-3 * _MEMORY :]
        for start in range(0, len(live), 128):
            slots, _, member, own = self._gather(live[start : start + 128], None)
            self._sums[slots, :, old:] += _by_slot(member, own[..., old:])


def _by_slot(member: Array, rows: Array) -> Array:
    return (member @ rows.reshape(len(rows), -1)).reshape(-1, *rows.shape[1:])


def _most_telling(known: Array, lines: Ints) -> Ints:
    """For each row, the term whose rows are most alike and most unlike their intent's, or else the intent.

    The row's own values play no part, or one that has drifted would be taken for another kind of question.
    """
    weights, means = 1 / (0.05 + _variance(known[_POOLED])), known[:, 1] / np.maximum(known[:, 0], 1)
    each, rows, spread = np.arange(len(lines)), known[:, 0].max(axis=1)[lines], (_variance(known) @ weights)[lines]
    apart = (means**2 @ weights)[lines] - 2 * (means * weights @ means[lines[:, 0]].T)[lines, each[:, None]] - spread
    noise = spread[:, :1]
    apart = (apart - apart[:, :1] - _CHANCE * noise / np.maximum(rows, 1)) * rows / (rows + _PRIOR_ROWS)
    apart[:, 0] = _CLEARLY * noise[:, 0]
    chosen: Ints = lines[each, apart.argmax(axis=1)]
    return chosen


def _variance(sums: Array) -> Array:
    count = np.maximum(sums[..., 0, :], 1)
    variance: Array = np.maximum(sums[..., 2, :] / count - (sums[..., 1, :] / count) ** 2, 0)
    return variance


def _gains(known: Array, new: Array, history: History) -> Array:
    """Log likelihood ratios by line, tilt and column: normal for the amounts, binomial for the other columns."""
    count, total, n, hits, amounts = known[:, :1], known[:, 1:2], new[:, :1], new[:, 1:2], history.amounts
    gains: Array = _TILTS * hits - n * np.log1p(np.minimum((total + (_TILTS > 0)) / (count + 1), 1) * np.expm1(_TILTS))
    if history.of_labels:
        return gains * (total > 0.6 * count)  # only a label that its terms had settled
    count, total, n, hits = (each[..., :amounts] for each in (np.maximum(count, 1), total, n, hits))
    spread, size = np.sqrt(_variance(known[..., :amounts])[:, None] + 0.003 + 3 / count**2), _TILTS / 2.5
    moved = np.clip((hits - n * total / count) / spread, -2.5 * n, 2.5 * n) * (count > 8)
    gains[..., :amounts] = size * (moved - n * size / 2)
    return gains
