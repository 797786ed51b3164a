"""Keeps summaries, hourly sums and the text index in step with each trace's indexed part."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import astuple, replace
from sqlalchemy import BindParameter, Connection, bindparam, delete, select

from assay.store import search
from assay.store.database import insert_rows
from assay.store.entry import Entry
from assay.store.summary import TraceSummary
from assay.store.tables.traces import COUNTS, DIMENSIONS, counters, trace_hours, trace_parts, trace_previews, traces

HOUR_NS = 3600 * 10**9

_dimensions, _counts = attrgetter(*DIMENSIONS), attrgetter(*COUNTS)
_ADD_TO_HOUR = "({}) DO UPDATE SET {}".format(
    ",".join(trace_hours.primary_key.columns.keys()),
    ",".join(f"{c.name}=trace_hours.{c.name}+excluded.{c.name}" for c in trace_hours.columns if not c.primary_key),
)
_IDS: BindParameter[Any] = bindparam("ids", expanding=True)
_DELETE_PARTS = delete(trace_parts).where(trace_parts.c.trace_id.in_(_IDS))
_DELETE_SUMMARIES = delete(traces).where(traces.c.id.in_(_IDS)).returning(traces)
_DELETE_PREVIEWS = delete(trace_previews).where(trace_previews.c.seq.in_(_IDS))
_DELETE_EMPTY_HOURS = delete(trace_hours).where(trace_hours.c.start_ns.in_(_IDS), trace_hours.c.traces == 0)
_LAST_SEQ = select(counters.c.value).where(counters.c.name == "traces")


def take_numbers(connection: Connection, count: int) -> range:
    """Writers take turns, so no lower number can be committed after a higher one. None is ever used twice."""
    last = connection.scalar(_LAST_SEQ) or 0
    insert_rows(
        connection, counters, [("traces", last + count)], on_conflict="(name) DO UPDATE SET value=excluded.value"
    )
    return range(last + 1, last + 1 + count)


def add(connection: Connection, entries: Sequence[tuple[str, Entry]]) -> range:
    """Each entry comes with its run's id, and its trace must not be indexed already. Returns each one's `seq`."""
    now, numbers = time.time_ns(), take_numbers(connection, len(entries))
    texts, summaries = [], []
    for seq, (run_id, entry) in zip(numbers, entries, strict=True):
        texts.append((seq, entry.text))
        summaries.append(replace(entry.summary, seq=seq, run_id=run_id, changed_ns=now))
    insert_rows(connection, traces, [astuple(each)[:-2] for each in summaries])
    insert_rows(connection, trace_previews, [(each.seq, each.input, each.output) for each in summaries])
    _add_to_hours(connection, summaries, 1)
    search.add_texts(connection, texts)
    return numbers


def remove(connection: Connection, ids: Sequence[str], texts: Mapping[str, str]) -> None:
    """`texts` are the searchable texts of those among these traces that are indexed."""
    connection.execute(_DELETE_PARTS, {"ids": ids})
    if not texts:
        return
    summaries = [TraceSummary(*row) for row in connection.execute(_DELETE_SUMMARIES, {"ids": ids}).all()]
    connection.execute(_DELETE_PREVIEWS, {"ids": [each.seq for each in summaries]})
    _add_to_hours(connection, summaries, -1)
    connection.execute(_DELETE_EMPTY_HOURS, {"ids": list({_hour(each) for each in summaries})})
    search.remove_texts(connection, [(each.seq, texts[each.id]) for each in summaries])


def _hour(summary: TraceSummary) -> int:
    return summary.start_ns - summary.start_ns % HOUR_NS


def _add_to_hours(connection: Connection, summaries: Sequence[TraceSummary], sign: int) -> None:
    groups: defaultdict[tuple[Any, ...], list[tuple[float, ...]]] = defaultdict(list)
    for each in summaries:
        if each.spans:
            unpriced = each.cost is None and each.input_tokens + each.output_tokens > 0
            key = _hour(each), each.latency_bin, each.run_id, *[value or "" for value in _dimensions(each)]
            groups[key].append((1, +each.failed, +unpriced, *_counts(each), each.cost or 0.0, each.seconds))
    rows = [(*key, *[sign * sum(column) for column in zip(*group, strict=True)]) for key, group in groups.items()]
    insert_rows(connection, trace_hours, rows, on_conflict=_ADD_TO_HOUR)
