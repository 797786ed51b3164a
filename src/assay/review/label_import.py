"""Labels from any table: a sheet that has come back, or people's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import Struct

from assay.config.tables import Row, Table, TableFile
from assay.core.errors import InputError
from assay.core.run import Run
from assay.core.values import as_text, shorten
from assay.review.judged import RunJudge, graded_by, no_such_grader
from assay.review.queue import add
from assay.review.reviewing import item_id, label_for
from assay.store.database import Store
from assay.store.review import Item, Label, load_items, save_labels
from assay.store.runs import iter_results, load_grades, run_of_trace
from assay.store.traces import find_trace


class Imported(Struct):
    labels: int
    sampled: int
    blank: int
    reviewers: list[str]
    graders: list[str]


@dataclass
class Import:
    """Rows name an `item`, a `trace`, or a `task` and `trial` of `run`. Several `columns` are one reviewer each."""

    store: Store
    reviewer: str | None = None
    grader: str | None = None
    run: Run | None = None
    columns: Sequence[str] = ("label",)
    adjudicating: bool = False

    def read(self, file: TableFile) -> Imported:
        """Stores every label or, if any row is wrong, none."""
        table = file.read([*self.columns, "item", "trace", "trace_id", "task"])
        self._judges: dict[str, dict[str, RunJudge]] = {}
        columns = [table.column(name) for name in self.columns]
        labels: dict[tuple[Any, ...], Label] = {}
        items, filled = [], [row for row in table.rows if any(row.values.get(name) is not None for name in columns)]
        for row in filled:
            try:
                items.append(item := self._item(table, row))
                for label in self._labels(table, row, item, columns):
                    if labels.setdefault((label.subject, label.reviewer), label).value != label.value:
                        raise InputError(f"{label.reviewer} gives this trial another label in an earlier row")
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from error
        if not labels:
            raise InputError(f"{file.path}: there are no labels under {', '.join(columns)}")
        found = list(labels.values())
        add(self.store, [item for item in items if not item.id])  # so that a disagreement on one can be adjudicated
        save_labels(self.store, found)
        reviewers, graders = sorted({each.reviewer for each in found}), sorted({each.grader for each in found})
        return Imported(
            len(found), sum(each.sampled for each in found), len(table.rows) - len(filled), reviewers, graders
        )

    def _labels(self, table: Table, row: Row, item: Item, columns: list[str]) -> list[Label]:
        labels = []
        for column in (name for name in columns if row.values.get(name) is not None):
            reviewer = column if len(columns) > 1 else _text(table, row, "reviewer") or self.reviewer
            if not reviewer:
                raise InputError("whose label is this? Give --reviewer, or add a `reviewer` column")
            labels.append(label_for(item, reviewer, row.values[column], note=_text(table, row, "note", "comment")))
            labels[-1].origin = "adjudication" if self.adjudicating else "review"
        return labels

    def _item(self, table: Table, row: Row) -> Item:
        if (id := _text(table, row, "item").lower()).startswith("item-"):
            if not (found := load_items(self.store, [id])):
                raise InputError(f"there is no item `{shorten(id, 40)}` in this store")
            return found[id]
        trace_id = self._trace(table, row)
        run = run_of_trace(self.store, trace_id)
        if run and run.id not in self._judges:
            self._judges[run.id] = graded_by(self.store, run)
        judges = {name: each for name, each in self._judges[run.id].items() if trace_id in each.grades} if run else {}
        others = [grade.grader for grade in load_grades(self.store, run.id if run else "", [trace_id])[trace_id]]
        grader = _text(table, row, "grader") or self.grader or (next(iter(judges), "") if len(judges) < 2 else None)
        if grader is None:
            raise InputError(f"which judge is this label for? Give --grader: one of {', '.join(judges)}")
        if run and grader and grader not in (*judges, *others):
            raise no_such_grader(grader, {*judges, *others})
        drawn = load_items(self.store, [item_id((trace_id, "", grader), "sample")])
        questions = judges[grader].questions(trace_id) if grader in judges else []
        plain = Item(trace_id, "manual", grader, questions=questions, run_id=run.id if run else None)
        return next((item for item in drawn.values() if not item.is_pair), plain)

    def _trace(self, table: Table, row: Row) -> str:
        if given := _text(table, row, "trace", "trace_id"):
            return find_trace(self.store, given).id
        if not (task := _text(table, row, "task", "task_id")):
            raise InputError("the row names no `item`, `trace` or `task`")
        if task not in self._trials:
            raise InputError(f"the run has no task `{shorten(task, 40)}`")
        trials, index = self._trials[task], _text(table, row, "trial", "trial_index")
        if index in trials or (not index and len(trials) == 1):
            return trials[index or next(iter(trials))]
        raise InputError(f"say under `trial` which trial of `{task}` is meant: {shorten(', '.join(trials), 60)}")

    @cached_property
    def _trials(self) -> dict[str, dict[str, str]]:
        if self.run is None:
            raise InputError("rows that name a task need --run")
        found: dict[str, dict[str, str]] = {}
        for result in iter_results(self.store, self.run.id):
            found.setdefault(result.task_id, {})[str(result.index)] = result.trace_id
        return found


def _text(table: Table, row: Row, *names: str) -> str:
    return as_text(row.values.get(next(filter(None, map(table.find, names)), "")))
