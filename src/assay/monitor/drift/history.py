"""One agent's past traces as a table: every recent one, and ever fewer of the older ones."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress
from math import log

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from assay.monitor.signals import AMOUNTS, FAMILIES, Observation, family, tool_signals
from assay.stats.detectors import Flags, Floats, Ints
from assay.stats.terms import MOST_TERMS, term_id, terms

MOST_LABELS = 255
LABELS = ("intent", "model", "version")
_MOST_COLUMNS = {"tool": 100, "sequence": 40, "intent": 100, "grader": 100}
# How many recent rows are all kept. Without labels, one record must serve every kind of question.
_RECENT, _RECENT_UNLABELLED = 500, 2000
_UNITS = np.array([FAMILIES[name].unit for name in AMOUNTS], dtype=np.float32)
_ROW = np.dtype(
    [
        ("time_ns", "i8"),
        *((label, "u1") for label in LABELS),
        ("number", "i8"),  # among its intent's traces
        ("parked", "i4"),  # by which incident: such a row is of the time before it
        ("asker", "u4"),  # a hash of the user or the conversation, or 0
        ("sees_tools", "?"),
        ("terms", "u2", MOST_TERMS),
    ]
)
Pair = tuple[str, str]
SavedRow = tuple[str, int, int]


class Kept(Struct, gc=False):
    """What an alert says of a row, beyond its values. Thousands are held, so equal strings are shared."""

    trace_id: str
    time_ns: int
    agent: str
    intent: str
    text: str
    failed_tools: tuple[str, ...]
    setup: tuple[Pair, ...]

    @classmethod
    def of(cls, seen: Observation) -> "Kept":
        setup = tuple(map(_shared, [("the model", seen.model), ("the version", seen.version), *seen.setup.items()]))
        return cls(
            seen.trace_id, seen.time_ns, *_shared((seen.agent, seen.intent)), seen.text, seen.failed_tools, setup
        )


@lru_cache(maxsize=4096)
def _shared(pair: Pair) -> Pair:
    return pair


class Entry(Struct, gc=False):
    """A trace on its way into a history, with what both of an agent's histories need worked out once."""

    observation: Observation
    kept: Kept
    terms: list[int]

    @classmethod
    def of(cls, seen: Observation) -> "Entry":
        return cls(seen, Kept.of(seen), list(set(map(term_id, terms(seen.text)))))


class Group(Struct, frozen=True, omit_defaults=True):
    """Traces with all these labels and any of the `terms`. Before `since_ns`, the only label asked is the intent."""

    labels: dict[str, str] = {}
    terms: tuple[int, ...] = ()
    since_ns: int = 0


class History:
    """With `of_labels`, the signals are the intents themselves, so that only the text says which rows are alike.

    Amounts are held as logarithms, in the first columns.
    """

    def __init__(self, of_labels: bool) -> None:
        self.of_labels = of_labels
        self.observations: list[Kept] = []
        self.columns = {} if of_labels else {name: place for place, name in enumerate(AMOUNTS)}
        self.amounts = len(self.columns)
        self.codes: dict[str, dict[str, int]] = {label: {"": 0} for label in LABELS}
        self.width = 1  # the most terms in any row
        self.counts = [0] * (MOST_LABELS + 1)
        self._rows = np.zeros(64, _ROW)
        self._values = np.full((64, 16), np.nan, np.float32)
        self._places: dict[str, int] = {}
        self._absent = np.full(16, np.nan, np.float32)  # for a trace that shows its calls: 0 for those it did not make
        self._thin_at = 2 * _RECENT
        self._kinds: Counter[str] = Counter()  # of columns
        self._debuts: dict[int, int] = {}  # by a tool's column, how many traces came before its first call

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def rows(self) -> NDArray[np.void]:
        return self._rows[: len(self)]

    @property
    def values(self) -> NDArray[np.float32]:
        return self._values[: len(self)]

    @property
    def now_ns(self) -> int:
        """From the last rows alone, so that one trace with a wrong clock is soon forgotten."""
        return int(self.rows["time_ns"][-16:].max())

    def add(self, entries: Sequence[Entry]) -> Ints:
        """Returns the new rows' places."""
        observations = [each.observation for each in entries]
        start, end = len(self), len(self) + len(entries)
        if end > len(self._rows):
            self._rows, self._values = (
                np.resize(each, (end * 4 // 3, *each.shape[1:])) for each in (self._rows, self._values)
            )
        values = self._encode(observations)
        self._values[start:end] = values
        block, lengths = self._rows[start:end], [len(each.terms) for each in entries]
        block["terms"], block["parked"], self.width = 0, 0, max(self.width, *lengths)
        filled = np.arange(MOST_TERMS) < np.array(lengths)[:, None]
        block["terms"][filled] = list(chain.from_iterable(each.terms for each in entries))
        block["time_ns"] = [each.time_ns for each in observations]
        block["asker"] = [zlib.crc32((each.user or each.conversation).encode()) for each in observations]
        block["sees_tools"] = [self.of_labels or each.tools is not None for each in observations]
        for label in () if self.of_labels else LABELS:
            block[label] = [self._code(label, getattr(each, label)) for each in observations]
        block["number"] = [self._count(code) for code in block["intent"].tolist()]
        self._places.update({each.trace_id: start + place for place, each in enumerate(observations)})
        self.observations += [each.kept for each in entries]
        return np.arange(start, end)

    def amend(self, observation: Observation) -> tuple[int, Flags] | None:
        """Replaces a trace's values. Returns its place and the columns that changed, unless it is no longer kept."""
        if (place := self._places.get(observation.trace_id)) is None:
            return None
        (values,) = self._encode([observation])
        changed = ~np.isnan(values) & (values != self._values[place])
        self._values[place], self.observations[place] = values, Kept.of(observation)
        return place, changed

    def _count(self, code: int) -> int:
        self.counts[code] += 1
        return self.counts[code]

    def _code(self, label: str, name: str) -> int:
        codes = self.codes[label]
        return codes.setdefault(name, len(codes)) if len(codes) <= MOST_LABELS else codes.get(name, 0)

    def _encode(self, observations: Sequence[Observation]) -> NDArray[np.float32]:
        own = [{} if self.of_labels else each.values for each in observations]
        names = list(chain.from_iterable(own))
        events = [self._events(each) for each in observations]
        for name in sorted(set(chain(names, *events)) - self.columns.keys()):
            if self._kinds[kind := name.partition(":")[0]] < _MOST_COLUMNS.get(kind, 1):
                self._add_column(name, kind)
        # One more column takes the signals that are over their family's limit.
        values, column = np.zeros((len(own), len(self._absent) + 1)), self.columns.get
        values[:, :-1] = self._absent
        values[[not self.of_labels and each.tools is None for each in observations]] = np.nan
        lines = np.arange(len(own))
        values[lines.repeat(list(map(len, events))), [column(name, -1) for name in chain(*events)]] = 1
        numbers = list(chain.from_iterable(map(dict.values, own)))
        values[lines.repeat(list(map(len, own))), [column(name, -1) for name in names]] = numbers
        values[:, : self.amounts] = np.log1p(values[:, : self.amounts] / _UNITS[: self.amounts])
        return values[:, :-1].astype(np.float32)

    def _events(self, observation: Observation) -> tuple[str, ...]:
        return (f"intent:{observation.intent}",) if self.of_labels else tool_signals(observation.tools or ())

    def _add_column(self, name: str, kind: str) -> None:
        self._kinds[kind] += 1
        column = self.columns[name] = len(self.columns)
        if column == len(self._absent):
            self._absent = np.pad(self._absent, (0, 8), constant_values=np.nan)
            self._values = np.pad(self._values, ((0, 0), (0, 8)), constant_values=np.nan)
        if kind == "tool" and len(self):
            self._debuts[column] = sum(self.counts)
        if kind in ("tool", "sequence", "intent"):
            self._absent[column] = 0
            self.values[self.rows["sees_tools"], column] = 0

    def new_tools(self) -> list[int]:
        """The columns of tools whose first call is so recent that no row has been thinned out since."""
        self._debuts = {column: first for column, first in self._debuts.items() if sum(self.counts) < first + _RECENT}
        return list(self._debuts)

    def log_share(self, signal: str, places: Ints) -> float:
        """The signal's part of the false-alarm budget, in one direction. What never varies here needs none."""
        values = self.values[places[-_RECENT_UNLABELLED:], : len(self.columns)]
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        kinds = Counter(family(name) for name, column in self.columns.items() if varies[column] or name == signal)
        own, labels = family(signal), FAMILIES["intent"].share
        part = labels if self.of_labels else (1 - labels) * own.share / sum(kind.share for kind in kinds)
        return log(part / len(own.signs) / kinds[own])

    def measured(self, signal: str, among: Flags) -> tuple[Ints, Floats]:
        """The places and values of the rows that have the signal, and are not parked."""
        column = self.values[:, self.columns[signal]]
        places = np.flatnonzero(among & (self.rows["parked"] == 0) & ~np.isnan(column))
        return places, column[places].astype(float)

    def tool_marks(self, places: Ints) -> Floats:
        """One number for each row, which differs with the tools that it called."""
        tools = [column for name, column in self.columns.items() if name.startswith("tool:")]
        marks: Floats = ((self.values[:, tools] > 0) @ np.cos(2.4 * np.arange(len(tools))))[places]
        return marks

    def members(self, group: Group) -> Flags:
        found = np.ones(len(self), bool)
        if group.terms:
            found &= np.isin(self.rows["terms"][:, : self.width], group.terms).any(axis=1)
        for label, name in group.labels.items():
            has = self.rows[label] == self.codes[label].get(name, 0)
            found &= has if label == "intent" else has | (self.rows["time_ns"] < group.since_ns)
        return found

    def name(self, label: str, code: int) -> str:
        return list(self.codes[label])[code]

    def thin(self) -> None:
        """Keeps a row with a chance of about 1 / age, whatever its values, so that slow drift stays in view."""
        if len(self) < self._thin_at:
            return
        rows = self.rows
        age = np.array(self.counts)[rows["intent"]] - rows["number"]
        luck = rows["number"] * 0.6180339887498949 % 1
        self.keep(luck * age < np.where(rows["intent"] == 0, _RECENT_UNLABELLED, _RECENT))
        self._thin_at = len(self) * 5 // 4 + _RECENT

    def keep(self, kept: Flags) -> None:
        rows, values = self.rows[kept], self.values[kept]
        self._rows[: len(rows)], self._values[: len(rows)] = rows, values
        self.observations = list(compress(self.observations, kept.tolist()))
        self._places = {each.trace_id: place for place, each in enumerate(self.observations)}

    def save(self) -> list[SavedRow]:
        """Only ids, so that a trace which is deleted leaves nothing behind."""
        marks = self.rows[["number", "parked"]].tolist()
        return [
            (each.trace_id, number, parked) for each, (number, parked) in zip(self.observations, marks, strict=True)
        ]

    def restore(self, saved: list[SavedRow], observations: Mapping[str, Observation]) -> None:
        if kept := [row for row in saved if row[0] in observations]:
            ids, numbers, parked = zip(*kept, strict=True)
            self.add([Entry.of(observations[id]) for id in ids])
            self.rows["number"], self.rows["parked"] = numbers, parked
            for code, number in zip(self.rows["intent"].tolist(), numbers, strict=True):
                self.counts[code] = number
