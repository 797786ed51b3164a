import hashlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from assay.core.errors import InputError
from assay.core.notes import feedback_span
from assay.core.span import Message, Span, Usage
from assay.core.trace import Trace
from assay.store.aggregates import aggregate
from assay.store.copying import copy_store
from assay.store.database import Store
from assay.store.erasure import erase
from assay.store.listing import PRODUCTION, TraceFilter, changed_since, list_traces, load_summaries
from assay.store.tables.traces import trace_parts
from assay.store.traces import (
    add_entries,
    add_spans,
    append_entries,
    catch_up,
    find_trace,
    index_appended,
    insert_trial_traces,
    load_traces,
    prepare,
)
from tests.support.traces import NOON, conversation_spans, simple_trace


def one_by_one(store, trace_id, spans, defer=False):
    for span in spans:
        add_entries(store, [prepare(Trace(trace_id, [span]))], defer)


def test_any_order_gives_the_same_trace_and_summary(any_store):
    spans = [simple_trace("x", intent="refund").root, *conversation_spans(3)]
    ids = []
    for number, order in enumerate(itertools.permutations(spans)):
        ids.append(f"t{number}")
        one_by_one(any_store, ids[-1], order)
    add_spans(any_store, [Trace("whole", spans)])

    whole = find_trace(any_store, "whole")
    assert whole.prompt(whole.model_calls[-1]) == list(spans[-1].prompt)
    assert all(trace.spans == whole.spans for trace in load_traces(any_store, ids).values())
    listed = [replace(each, seq=0, id="", changed_ns=0) for each in list_traces(any_store).traces]
    assert listed == [listed[0]] * 25
    assert (listed[0].name, listed[0].input, listed[0].intent) == ("agent", "Where is my order?", "refund")
    assert [(bucket.traces, bucket.spans) for bucket in aggregate(any_store)] == [(25, 100)]


def test_a_span_without_its_parent_stays_in_its_trace(any_store):
    one_by_one(any_store, "t", [Span("c", "lookup", "tool", "missing", 5, 6), Span("a", "agent", "task", None, 1, 9)])
    assert [(each.id, each.spans, each.tool_calls) for each in list_traces(any_store).traces] == [("t", 2, 1)]


def test_a_retry_adds_nothing_and_is_not_a_change(any_store):
    trace = Trace("t", conversation_spans(4))
    assert add_spans(any_store, [trace]) == 4
    [first] = changed_since(any_store, 0)
    assert add_spans(any_store, [trace, Trace("t", trace.spans[1:3])]) == 0
    assert changed_since(any_store, first.seq) == []
    assert add_spans(any_store, [Trace("t", conversation_spans(5))]) == 1
    assert [each.spans for each in changed_since(any_store, first.seq)] == [5]


def test_of_two_versions_of_a_span_the_finished_one_is_kept(store):
    versions = [Span("a", "agent", start_ns=1), Span("a", "agent", start_ns=1, end_ns=5, output="done")]
    one_by_one(store, "forward", versions)
    one_by_one(store, "backward", reversed(versions))
    assert [each.output for each in list_traces(store).traces] == ["done", "done"]


@pytest.mark.parametrize("defer", [False, True])
def test_size_is_linear_in_turns_with_one_span_a_batch(store, defer):
    def stored_bytes(turns):
        spans = list(conversation_spans(turns, lambda turn: hashlib.shake_128(bytes([turn])).hexdigest(400)))
        one_by_one(store, f"t{turns}", spans, defer)
        trace = find_trace(store, f"t{turns}")
        assert trace.prompt(trace.spans[-1]) == list(spans[-1].prompt)
        assert sum(len(span.prompt) for span in trace.spans) == turns
        assert bool(catch_up(store)) == (defer and turns == 80)
        with store.read() as connection:
            return connection.scalar(select(func.sum(func.length(trace_parts.c.spans))))

    short = stored_bytes(40)
    assert stored_bytes(80) - short < 2.5 * short
    assert list_traces(store).spans == 120


def test_appended_spans_are_indexed_once_whoever_comes_first(any_store, tmp_path):
    def appended(name):
        entries = [prepare(simple_trace(name, input=f"a broken {name}"))]
        append_entries(any_store, entries)
        return entries

    def found(store, text):
        return [each.id for each in list_traces(store, TraceFilter(search=text)).traces]

    index_appended(any_store, appended("mug"))
    assert catch_up(any_store) == 0
    listed_first, erased_first = appended("cup"), appended("jug")
    erase(any_store, trace="jug")
    index_appended(any_store, listed_first + erased_first + appended("mug"))
    one_by_one(any_store, "cup", [Span("late", "step", "step", "r", NOON + 9, output="glued")])
    with Store(tmp_path / "copy") as copy:
        copy_store(any_store, copy)
        for store in (any_store, copy):
            assert (list_traces(store).total, list_traces(store).spans) == (2, 7)
            assert [found(store, word) for word in ("mug", "cup", "glued", "jug")] == [["mug"], ["cup"], ["cup"], []]


@pytest.mark.parametrize("trial_first", [True, False])
def test_exported_spans_join_their_trial(any_store, trial_first):
    def save_trial():
        with any_store.write() as connection:
            insert_trial_traces(connection, "run1", [simple_trace("t")])

    def export():
        add_spans(
            any_store, [Trace("t", [Span("x", "refund", "tool", "r", NOON + 9), Span("r", "forged", end_ns=2**62)])]
        )

    for step in (save_trial, export) if trial_first else (export, save_trial):
        step()
    assert [call.name for call in find_trace(any_store, "t").tool_calls] == ["lookup", "refund"]
    assert [(each.run_id, each.name, each.spans) for each in list_traces(any_store).traces] == [("run1", "agent", 4)]
    assert list_traces(any_store, PRODUCTION).total == 0
    assert changed_since(any_store, 0) == []


def test_a_trial_is_searchable_and_saving_it_again_changes_nothing(any_store):
    for run in ("first", "regraded"):
        with any_store.write() as connection:
            insert_trial_traces(connection, run, [simple_trace("t", input="a broken mug")])
        page = list_traces(any_store, TraceFilter(search="broken mug"))
        assert (page.total, page.spans, page.traces[0].run_id) == (1, 3, "first")
    assert catch_up(any_store) == 0


def test_notes_wait_unlisted_for_their_span(any_store):
    log = Span("n", "log", "note", "m", prompt=(Message("user", "hello there"),))
    one_by_one(any_store, "t", [log, feedback_span("thumbs_down", "too slow")])
    assert (list_traces(any_store).total, list_traces(any_store).traces, changed_since(any_store, 0)) == (0, [], [])
    one_by_one(any_store, "t", [Span("m", "chat", "model", None, 1, 2)])
    [found] = list_traces(any_store, TraceFilter(search="too slow", negative_feedback=True)).traces
    assert (found.input, found.spans, found.end_ns) == ("hello there", 1, 2)


def test_writers_on_one_store_lose_no_span_and_the_feed_misses_no_change(any_store):
    def write(writer):
        with Store() as own:
            for step in range(12):
                add_spans(own, [Trace(f"t{(step + n) % 4}", [Span(f"{writer}-{step}", "step")]) for n in range(2)])

    seen, cursor = {}, 0
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(3)]
        finished = False
        while not finished:
            finished = all(each.done() for each in writers)
            for summary in changed_since(any_store, cursor):
                seen[summary.id], cursor = summary.spans, summary.seq
    assert [each.result() for each in writers] == [None] * 3
    assert seen == {f"t{n}": 18 for n in range(4)}
    assert list_traces(any_store).spans == 72


def test_nul_and_huge_numbers_are_kept(any_store):
    usage = Usage(10**30, -5, cost=1e308)
    span = Span("a", "n\0", "model", None, -1, 10**40, {"n": 10**50}, usage=usage, reply=Message("assistant", "x\0y"))
    span.labels = {"intent": "a\0b", "user": "u" * 9000}
    add_spans(any_store, [Trace("t1", [span]), Trace("t2", [span])])
    assert find_trace(any_store, "t1").spans == [span]
    assert list_traces(any_store, TraceFilter(intent="a\0b", user="u" * 9000, search="x\0y")).total == 2
    assert list_traces(any_store, TraceFilter(user="u" * 9001)).total == 0
    assert aggregate(any_store)[0].traces == 2


def test_secrets_reach_neither_summary_nor_index(store):
    key = "sk-proj-Zq7Xw9Lm2Kd8Rt5Vb3Nc6Hy1Jp4Gs0Fa"
    add_spans(store, [simple_trace("t", input=f"my key is {key}")])
    assert key not in load_summaries(store, ["t"])["t"].input
    assert list_traces(store, TraceFilter(search=key[8:])).total == 0
    assert list_traces(store, TraceFilter(search="my key is")).total == 1


def test_finding_by_prefix(any_store):
    add_spans(any_store, [simple_trace(id) for id in ("ab", "abc", "abd", "b-é", "B")])
    assert [find_trace(any_store, prefix).id for prefix in ("ab", "abc", "b-")] == ["ab", "abc", "b-é"]
    for prefix, message in (("a", "more than one"), ("c", "no trace"), ("\0", "no trace")):
        with pytest.raises(InputError, match=message):
            find_trace(any_store, prefix)


@pytest.mark.parametrize("sent_back", [True, False])
def test_history_is_shared_across_batches_whether_or_not_reasoning_is_sent_back(store, sent_back):
    def thinking(message):
        return replace(message, reasoning=f"about {message.content}") if message.role == "assistant" else message

    spans = [
        replace(
            span, reply=thinking(span.reply), prompt=tuple(map(thinking, span.prompt)) if sent_back else span.prompt
        )
        for span in conversation_spans(6)
    ][1:]
    one_by_one(store, "forward", spans)
    one_by_one(store, "backward", reversed(spans))
    add_spans(store, [Trace("whole", spans)])
    whole, *others = load_traces(store, ["whole", "forward", "backward"]).values()
    assert [len(span.prompt) for span in whole.spans] == [3, 1, 1, 1, 1]
    assert [each.spans for each in others] == [whole.spans] * 2
