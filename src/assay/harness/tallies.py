"""A run's trials, added up task by task, so that no run has to fit in memory."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from msgspec import Struct
from msgspec import field as renamed

from assay.core.run import Run, TaskRecord, TrialResult
from assay.store import runs
from assay.store.database import Store

MOST_UNSCORED = 0.1


class Counts(Struct):
    total: int = 0
    passed: int = renamed(default=0, name="pass")
    fail: int = 0
    unknown: int = 0
    error: int = 0

    @property
    def scored(self) -> int:
        return self.passed + self.fail

    @property
    def unscored(self) -> int:
        return self.unknown + self.error

    @property
    def too_many_unscored(self) -> bool:
        return self.unscored > MOST_UNSCORED * self.total

    def add(self, other: "Counts") -> None:
        self.total += other.total
        self.passed += other.passed
        self.fail += other.fail
        self.unknown += other.unknown
        self.error += other.error

    @classmethod
    def of(cls, verdicts: Mapping[Any, int]) -> "Counts":
        counts = [verdicts.get(verdict, 0) for verdict in ("pass", "fail", "unknown", "error")]
        return cls(sum(counts), *counts)


class TaskInfo(Struct, gc=False):
    """A stored task without its definition."""

    id: str
    hash: str
    grading_hash: str
    intent: str | None = None
    tags: tuple[str, ...] = ()
    held_out: bool = False

    @classmethod
    def of(cls, task: TaskRecord) -> "TaskInfo":
        return cls(task.id, task.hash, task.grading_hash, task.intent, task.tags, task.held_out)

    def slices(self) -> list[tuple[str, str]]:
        tags = [("tag", tag) for tag in dict.fromkeys(self.tags)]
        return [("intent", self.intent), *tags] if self.intent else tags


@dataclass(slots=True)
class Tally:
    """`sums` hold a part and a whole for each ratio, and a total and a count of trials for each amount."""

    task: TaskInfo
    results: list[TrialResult]
    counts: Counts = field(default_factory=Counts)
    score: float = 0.0
    sums: dict[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        verdicts: dict[str, int] = {}
        sums = self.sums
        for result in self.results:
            verdicts[result.verdict] = verdicts.get(result.verdict, 0) + 1
            self.score += result.score or 0
            if result.verdict == "error" and result.stop:  # an attempt that was cut short says little
                continue
            for name, value in result.measures.items():
                part, whole = sums.get(name, _NOTHING)
                sums[name] = part + value, whole + 1
            for name, (more, out_of) in result.ratios.items():
                part, whole = sums.get(name, _NOTHING)
                sums[name] = part + more, whole + out_of
        self.counts = Counts.of(verdicts)


_NOTHING = 0.0, 0.0


def task_infos(store: Store, run: Run) -> dict[str, TaskInfo]:
    """In the order in which the run took them."""
    return {task.id: TaskInfo.of(task) for task in runs.iter_tasks(store, run.id)}


def tallies(tasks: dict[str, TaskInfo], results: Iterable[TrialResult]) -> Iterator[Tally]:
    """One for every task, also those that have no trial yet."""
    untried = dict(tasks)
    for task_id, together in groupby(results, key=lambda result: result.task_id):
        yield Tally(untried.pop(task_id), list(together))
    yield from (Tally(task, []) for task in untried.values())
