import random

import pytest

from assay.core.errors import InputError
from assay.core.span import Span, Usage
from assay.core.trace import Trace
from assay.store.aggregates import aggregate, list_conversations
from assay.store.listing import TraceFilter, iter_traces, list_traces, restore_whole_texts
from assay.store.traces import add_spans
from tests.support.traces import HOUR, NOON, SECOND, simple_trace

TEXTS = {
    "refund": "I want a Refund for order A-17.\nThanks",
    "reversed": "order a refund",
    "chinese": "你好，我要退款refund42",
    "apart": "给你，好的",
    "escaped": '{"text": "\\u8c22\\u8c22\\nbye"}',
    "accents": "Café “ÉCLAIR” ＡＢＣ 👎",
    "symbols": "100% sure_thing ???",
}
SEARCHES = {
    "refund": {"refund", "reversed", "chinese"},
    "REFUND FOR ORD": {"refund"},
    "order a-17": {"refund"},
    "thanks": {"refund"},
    "你好": {"chinese"},
    "你好,我要": {"chinese"},
    "退款": {"chinese"},
    "好": {"chinese", "apart"},
    "谢谢": {"escaped"},
    "bye": {"escaped"},
    "éclair abc": {"accents"},
    "👎": {"accents"},
    "sure_thing": {"symbols"},
    "???": {"symbols"},
    "%": {"symbols"},
    'refund" OR "sure': set(),
    "refund' | 'sure": set(),
    "NEAR(": set(),
    "lookup": set(TEXTS),
    "\ud800 zzz": set(),
}


def ids(store, **where):
    return {each.id for each in list_traces(store, TraceFilter(**where), limit=1000).traces}


def test_search(any_store):
    add_spans(any_store, [simple_trace(id, input=text) for id, text in TEXTS.items()])
    assert {query: ids(any_store, search=query) for query in SEARCHES} == SEARCHES


def test_search_reaches_the_end_of_a_long_text_which_a_list_cuts(any_store):
    text = " ".join(f"w{n}" for n in range(150_000)) + " " + "z" * 5000
    add_spans(any_store, [simple_trace("t", output=text)])
    for query in ("w2499 w2500 w2501", "w2999 w3000", "w149999 " + "z" * 100):
        assert ids(any_store, search=query) == {"t"}
    shown = list_traces(any_store).traces
    assert shown[0].output == text[:500] + "…"
    restore_whole_texts(any_store, shown)
    assert shown[0].output == text


def test_filters(any_store):
    add_spans(
        any_store,
        [
            simple_trace("a", intent="refund", agent="support", user="u1"),
            simple_trace("b", start=NOON + HOUR, seconds=30, intent="refund", error="timed out"),
            simple_trace("c", start=NOON + 2 * HOUR, conversation="c1"),
        ],
    )
    assert ids(any_store, intent="refund") == {"a", "b"}
    assert ids(any_store, intent="refund", agent="support") == ids(any_store, user="u1") == {"a"}
    assert ids(any_store, failed=True) == ids(any_store, min_seconds=10) == {"b"}
    assert ids(any_store, since_ns=NOON + HOUR, until_ns=NOON + 2 * HOUR) == {"b"}
    assert ids(any_store, conversation="c1", model="m1", until_ns=10**30) == {"c"}
    assert ids(any_store, source="trials") == ids(any_store, verdict="fail") == set()


def test_a_cursor_keeps_its_place_while_traces_arrive(any_store):
    add_spans(any_store, [simple_trace(f"t{n}", start=NOON + n // 3) for n in range(7)])
    seen, cursor = [], None
    for number in range(3):
        page = list_traces(any_store, limit=3, cursor=cursor)
        seen, cursor = seen + [each.id for each in page.traces], page.next
        add_spans(any_store, [simple_trace(f"new{number}", start=NOON + HOUR)])
    assert (seen, cursor) == ([f"t{n}" for n in reversed(range(7))], None)
    assert [each.id for each in list_traces(any_store, limit=10**30, offset=8).traces] == ["t1", "t0"]
    with pytest.raises(InputError, match="cursor"):
        list_traces(any_store, cursor="9" * 30 + "-1")


@pytest.mark.parametrize("newest", [1, 5, 14, 100])
def test_a_search_gives_the_same_pages_however_many_of_its_matches_are_recent(any_store, monkeypatch, newest):
    monkeypatch.setattr("assay.store.listing._MANY", newest)
    order = random.Random(1).sample(range(20), 20)
    add_spans(any_store, [simple_trace(f"t{n}", start=NOON + n, input=["mug", "jug"][n % 2]) for n in order])
    pages = [list_traces(any_store, TraceFilter(search="mug"), limit=3, offset=offset) for offset in (0, 3, 6, 9)]
    assert [each.id for page in pages for each in page.traces] == [f"t{n}" for n in range(18, -1, -2)]
    assert [(page.total, page.spans, bool(page.next)) for page in pages] == [(10, 30, True)] * 3 + [(10, 30, False)]


def test_iteration_is_in_time_order_across_pages(any_store, monkeypatch):
    monkeypatch.setattr("assay.store.listing._IDS_A_QUERY", 550)
    add_spans(any_store, [Trace(f"t{n:04}", [Span("a", "a", start_ns=n // 600)]) for n in reversed(range(1100))])
    assert [trace.id for trace in iter_traces(any_store)] == [f"t{n:04}" for n in range(1100)]


def test_aggregates_match_the_traces_for_any_period(any_store):
    rng = random.Random(1)
    made = [
        simple_trace(f"t{n}", start=NOON + rng.randrange(5 * HOUR), seconds=rng.uniform(1, 60), intent=rng.choice("ab"))
        for n in range(300)
    ]
    add_spans(any_store, [Trace(trace.id, trace.spans[1:]) for trace in made])
    add_spans(any_store, made)
    for since, until in ((0, NOON + 9 * HOUR), (NOON + HOUR // 3, NOON + 7 * HOUR // 2), (NOON + 5, NOON + HOUR - 5)):
        where = TraceFilter(since_ns=since, until_ns=until)
        inside = [trace for trace in made if since <= trace.start_ns < until]
        assert list_traces(any_store, where).total == len(inside)
        for seconds in (3600, 900, 86400):
            buckets = aggregate(any_store, where, seconds, by="intent")
            assert sum(bucket.traces for bucket in buckets) == len(inside)
            for bucket in buckets:
                period = range(bucket.start_ns, bucket.start_ns + seconds * SECOND)
                times = sorted(t.seconds for t in inside if t.start_ns in period and t.intent == bucket.group)
                count = len(times)
                assert (bucket.traces, bucket.input_tokens, bucket.cost) == (count, 100 * count, 0.25 * count)
                assert bucket.mean_seconds == pytest.approx(sum(times) / count)
                assert bucket.p95_seconds == pytest.approx(times[-(-95 * count // 100) - 1], rel=0.05)


def test_an_unpriced_trace_is_not_free(store):
    add_spans(store, [Trace("t", [Span("m", "chat", "model", usage=Usage(5, 5))])])
    [bucket] = aggregate(store, seconds=None)
    assert (bucket.cost, bucket.unpriced, bucket.p50_seconds) == (None, 1, None)


def test_conversations(any_store):
    turns = [("c1", "hello"), ("c2", "hi"), ("c1", "bye")]
    made = [simple_trace(f"t{n}", text, start=NOON + n, conversation=name) for n, (name, text) in enumerate(turns)]
    add_spans(any_store, [*made, simple_trace("alone")])
    page = list_conversations(any_store)
    assert [(c.id, c.traces, c.input_tokens, c.latest.input) for c in page.conversations] == [
        ("c1", 2, 200, "bye"),
        ("c2", 1, 100, "hi"),
    ]
    second = list_conversations(any_store, limit=1, offset=1)
    assert (second.total, [each.id for each in second.conversations]) == (2, ["c2"])
