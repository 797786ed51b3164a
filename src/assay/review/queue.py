"""Putting things before people: random samples, what judges could not decide, and what monitors point at."""

import time
from collections.abc import Iterable

from assay.core.errors import InputError
from assay.core.run import Run
from assay.core.values import digest
from assay.review.judged import RunJudge, graded_by, joined, no_such_grader
from assay.review.reviewing import item_id
from assay.store.database import Store
from assay.store.review import Item, Source, add_items
from assay.store.runs import iter_results

MAX_REVIEWS = 50


def add(store: Store, items: Iterable[Item]) -> int:
    """Keeps their order, and returns how many were new."""
    now, unique = time.time_ns(), {item_id(item.subject, item.source): item for item in items}
    for offset, (id, item) in enumerate(unique.items()):
        if not 1 <= item.needed <= MAX_REVIEWS:
            raise InputError(f"an item can have from 1 to {MAX_REVIEWS} reviews, not {item.needed}")
        item.id, item.created_ns = id, now + offset
    return add_items(store, list(unique.values())) if unique else 0


def enqueue(
    store: Store, trace_ids: Iterable[str], source: Source, reason: str = "", grader: str = "", reviews: int = 1
) -> int:
    """For traces that were picked for a reason. Without `grader`, the question is whether the agent did well."""
    if source == "sample":
        raise ValueError("only `spot_check` draws a sample")
    items = (Item(id, source, grader, reason=reason, needed=reviews) for id in trace_ids)
    return add(store, items)


def draw_order(ids: Iterable[str]) -> list[str]:
    """A random order that is always the same, so a larger sample extends a smaller one, and none can be redrawn."""
    return sorted(set(ids), key=lambda id: digest(b"draw" + id.encode()))


def spot_check(store: Store, population: Iterable[str], size: int, grader: str = "", reviews: int = 1) -> int:
    """Draws `size` of the traces at random."""
    return add(store, (Item(id, "sample", grader, needed=reviews) for id in draw_order(population)[:size]))


def sample_run(store: Store, run: Run, size: int, grader: str | None = None, reviews: int = 1) -> list[Item]:
    """Draws for one judge, or for each. With no judge in the run, the question is whether the agent did well."""
    judges = graded_by(store, run)
    if grader is not None and grader not in judges:
        raise no_such_grader(grader, judges)
    items = [
        _about(judge, run, trace_id, "sample", reviews)
        for judge in judges.values()
        if grader in (None, judge.name)
        for trace_id in draw_order(judge.grades)[:size]
    ]
    if not judges:
        ran = (result.trace_id for result in iter_results(store, run.id) if result.verdict != "error")
        items = [Item(id, "sample", needed=reviews, run_id=run.id) for id in draw_order(ran)[:size]]
    add(store, items)
    return items


def queue_unknowns(store: Store, run: Run) -> int:
    """Queues what a run's judges could not decide, and where two orders or a panel disagreed."""
    items = []
    for judge in graded_by(store, run).values():
        for trace_id, grades in judge.grades.items():
            split = any(grade.details.get("needs_review") for grade in grades)
            if split or joined(grades).verdict == "unknown":
                items.append(_about(judge, run, trace_id, "disagreement" if split else "unknown"))
    return add(store, items)


def _about(judge: RunJudge, run: Run, trace_id: str, source: Source, reviews: int = 1) -> Item:
    """The item holds nothing of the judge's verdict, since reviews are blind."""
    baseline = joined(judge.grades[trace_id]).details.get("baseline")
    questions = judge.questions(trace_id)
    return Item(trace_id, source, judge.name, baseline=baseline, needed=reviews, questions=questions, run_id=run.id)
