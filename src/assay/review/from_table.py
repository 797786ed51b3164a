"""Calibrating from a table: of verdicts that a judge has given, or of items for a judge to be asked about."""

import difflib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from assay.config.tables import Row, Table, TableFile
from assay.core.errors import InputError
from assay.core.values import as_text, shorten
from assay.review.calibration import Calibration
from assay.review.figures import Case, Pairs, majority, measure
from assay.review.words import BITS, number, word

MAX_LABELS = 30
Column = list[str | None]


@dataclass
class Columns:
    """`swapped` names the winner when the order was swapped, in the same terms as `judge`.

    `lengths` hold the answer or its length, and for a comparison those of both sides.
    With `threshold`, a number that reaches it is a pass.
    """

    human: Sequence[str]
    judge: str | None = None
    swapped: str | None = None
    lengths: Sequence[str] = ()
    by: Sequence[str] = ()
    threshold: float | None = None


def calibrate_table(file: TableFile, columns: Columns) -> Calibration:
    """With several `human` columns and no judge, only the agreement among people is measured."""
    judged = [name for name in (columns.judge, columns.swapped) if name]
    table = file.read([*columns.human, *judged])
    if len({table.column(name) for name in (*columns.human, *judged)}) < len(columns.human) + len(judged):
        raise InputError("a column is named twice, and would agree with itself")
    comparing = bool(columns.swapped) or len(columns.lengths) == 2
    read = read_labels(table, [*columns.human, *judged], columns.threshold, bits=not comparing)
    cases = human_cases(table, {name: read[name] for name in columns.human})
    lengths = [_lengths(table, name) for name in columns.lengths]
    for index, case in enumerate(cases):
        case.judge, case.swapped = (read[name][index] if name else None for name in (columns.judge, columns.swapped))
        known = [length for each in lengths if (length := each[index]) is not None]
        case.length = known[0] - sum(known[1:]) if known and len(known) == len(lengths) else None
    if judged:
        _require_comparable(table, cases, judged[0])
    pairs = sides_of(table, list(read.values()), bool(columns.swapped)) if comparing else None
    groups = grouped(table, cases, columns.by)
    return Calibration(measure(cases, pairs), {name: measure(group, pairs) for name, group in groups.items()})


def read_labels(table: Table, names: Sequence[str], threshold: float | None, bits: bool) -> dict[str, Column]:
    """With `bits`, 1 and 0 are pass and fail, unless other numbers show that they lie on a scale."""
    said = {name: _words(table, table.column(name)) for name in names}
    on_a_scale = {name for name, words in said.items() if any(_is_score(each) for each in set(words))}
    if threshold is not None and not (math.isfinite(threshold) if on_a_scale else 0 < threshold <= 1):
        raise InputError(f"{table.path}: there are no scores to hold against the threshold {threshold:g}")

    def meaning(name: str, text: str) -> str | None:
        if threshold is not None and name in on_a_scale and (amount := number(text)) is not None:
            return "pass" if amount >= threshold else "fail"
        if bits and (threshold is not None or not on_a_scale):
            text = BITS.get(text, text)
        return None if text == "unknown" else text

    read = {name: [meaning(name, text) for text in words] for name, words in said.items()}
    for name in on_a_scale if threshold is not None else ():
        _refuse(table, name, read[name], lambda label: label not in ("pass", "fail"), "is not a score")
    _require_a_closed_set(table, read)
    return read


def _words(table: Table, column: str) -> list[str]:
    cells = [as_text(row.values.get(column)) for row in table.rows]
    spelled = {cell: word(cell) for cell in set(cells)}
    return [spelled[cell] for cell in cells]


def _is_score(text: str) -> bool:
    return text not in BITS and number(text) is not None


def _require_a_closed_set(table: Table, read: dict[str, Column]) -> None:
    kinds = {name: {label for label in labels if label} for name, labels in read.items()}
    every = set[str]().union(*kinds.values())
    some_bits = any(other == BITS.keys() for other in kinds.values())
    for name, labels in read.items():
        refuse = partial(_refuse, table, name, labels)
        if len(every) > MAX_LABELS and len(kinds[name]) == max(map(len, kinds.values())):
            refuse(bool, f"is one of over {MAX_LABELS} different labels; for scores, give --threshold")
        if every & {"pass", "fail"}:
            refuse(_misspelt, "looks like a misspelt `pass` or `fail`")
            refuse(_is_score, "is a score among passes and fails; --threshold says which scores pass")
        if len(kinds[name]) > 1 and some_bits:
            refuse(_is_score, "is a score, and another column holds only 0 and 1; give --threshold")


def _refuse(table: Table, name: str, labels: Column, wrong: Callable[[str], bool], cause: str) -> None:
    if label := next((each for each in dict.fromkeys(labels) if each and wrong(each)), None):
        raise InputError(f"{table.rows[labels.index(label)].place}: `{shorten(label, 40)}` in `{name}` {cause}")


def _misspelt(label: str) -> bool:
    bare = re.sub(r"<.*?>|\(.*?\)|[\W\d]", "", label[:100])  # without markup, or a remark in brackets
    return label not in ("pass", "fail") and bool(difflib.get_close_matches(bare, ["pass", "fail"], cutoff=0.75))


def human_cases(table: Table, people: dict[str, Column]) -> list[Case]:
    cases = []
    for index, row in enumerate(table.rows):
        given = {name: label for name, labels in people.items() if (label := labels[index])}
        cases.append(Case(row.place, majority(given.values()), None, given))
    if not any(case.people for case in cases):
        raise InputError(f"{table.path}: there are no labels under {', '.join(people)}")
    return cases


def _require_comparable(table: Table, cases: Sequence[Case], judge: str) -> None:
    truths = {case.truth for case in cases if case.truth and case.judge}
    verdicts = {case.judge for case in cases if case.truth and case.judge}
    if not truths:
        raise InputError(f"{table.path}: no row has both an agreed label and a verdict under `{judge}`")
    if not truths & verdicts and not (
        truths | verdicts <= {"pass", "fail"} or None not in map(number, truths | verdicts)
    ):
        raise InputError(
            f"{table.path}: people say {shorten(sorted(truths), 60)} and the judge says "
            f"{shorten(sorted(verdicts), 60)}; write both in the same terms"
        )


def sides_of(table: Table, columns: Sequence[Column], both_orders: bool) -> Pairs:
    """The first side is the one whose name sorts first: 1 and 2, A and B, left and right."""
    names = sorted({label for labels in columns for label in labels if label} - {"tie"})
    for usual in (["1", "2"], ["a", "b"]):
        names = usual if set(names) <= set(usual) else names
    if len(names) != 2 or "pass" in names:
        raise InputError(f"{table.path}: a comparison's labels are like 1, 2 and tie, not {shorten(names, 60)}")
    first, second = names[::-1] if names == ["loss", "win"] else names
    return Pairs(first, second, both_orders)


def _lengths(table: Table, name: str) -> list[float | None]:
    """A column of numbers holds lengths. Any other holds the texts."""
    column = table.column(name)
    cells = [as_text(row.values.get(column)) for row in table.rows]
    counts = [number(re.sub(r"[,.'\s](?=\d{3}\b)", "", cell)) for cell in cells]
    others = [at for at, count in enumerate(counts) if count is None and word(cells[at][:40]) != "unknown"]
    if 2 * len(others) > sum(map(bool, cells)):
        return [len(cell) for cell in cells]
    if others:
        raise InputError(
            f"{table.rows[others[0]].place}: `{shorten(cells[others[0]], 40)}` in `{name}` is not a length"
        )
    return counts


def grouped(table: Table, cases: Sequence[Case], by: Sequence[str]) -> dict[str, list[Case]]:
    columns = [table.column(name) for name in by]

    def key(row: Row) -> str:
        return "/".join(as_text(row.values.get(column)) for column in columns)

    groups: defaultdict[str, list[Case]] = defaultdict(list)
    for row, case in zip(table.rows, cases, strict=True) if by else ():
        groups[key(row)].append(case)
    return groups
