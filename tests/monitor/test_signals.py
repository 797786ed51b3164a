import pytest

from assay.core.notes import feedback_span
from assay.core.span import Message, Span, ToolRequest, Usage
from assay.core.trace import OPAQUE, Trace
from assay.monitor.feedback import awaits_reply, corrects
from assay.monitor.signals import measure
from assay.stats.terms import telling_terms, terms
from tests.support.monitoring import served


def measured(trace, **options):
    return measure(trace, {"big": 1000}.get, **options)


def test_context_use_is_the_last_call_over_the_window_and_not_the_sum():
    calls = [
        Span(f"m{n}", "chat", "model", "r", n, n + 1, model="big", usage=Usage(100 * n, 10, cost=0.5)) for n in (1, 2)
    ]
    values = measured(Trace("t", [Span("r", "agent", start_ns=1, end_ns=2 * 10**9 + 1), *calls])).values
    assert values == {
        "steps": 2, "tool_errors": 0, "errors": 0, "negative_feedback": 0, "latency": 2,
        "tokens": 320, "cost": 1, "context_tokens": 210, "context": 0.21,
    }  # fmt: skip


def test_what_cannot_be_measured_is_absent_and_not_zero():
    seen = measured(Trace("t", [Span("r", "agent", labels={OPAQUE: "true"})]))
    assert set(seen.values) == {"errors", "negative_feedback"}
    assert seen.value("tool:lookup") is None


def test_calls_made_together_have_no_order():
    def calling(*names):
        reply = Message("assistant", tool_calls=tuple(ToolRequest(name) for name in names))
        ran = [Span(name, name, "tool", None, 5 + n, 9) for n, name in enumerate(names)]
        return measured(Trace("t", [Span("m", "chat", "model", None, 1, 2, reply=reply), *ran])).tools

    assert calling("a", "b") == calling("b", "a") == ("a", "b")


def test_the_intent_can_come_from_another_attribute():
    trace = served(intent="own")
    trace.root.attributes["app.route"] = "billing"
    assert measured(trace, intent_from="app.route").intent == "billing"


def test_complaints_within_a_trace():
    turns = [Span(f"u{n}", "turn", "turn", "r", n, n + 1, text) for n, text in enumerate(["Revenue?", "你说的不对"], 1)]
    traces = [
        Trace("t", [*served().spans, feedback_span("thumbs_down")]),
        served(tools=["transfer_to_human_agents"]),
        Trace("t", [Span("r", "agent"), *turns]),
        Trace("t", [*served("That's wrong", tools=["transfer_to_personal_account"]).spans, feedback_span("thumbs_up")]),
    ]
    assert [measured(each).complaint for each in traces] == ["thumbs_down", "handover", "correction", None]


@pytest.mark.parametrize(
    "text",
    [
        "That's wrong.",
        "no, that’s not right",
        "That isn't correct",
        "Wrong.",
        "not what I asked",
        "你说的不对",
        "不对，是上周",
        "你算错了",
    ],
)
def test_corrections(text):
    assert corrects(text)


@pytest.mark.parametrize(
    "text",
    [
        "What's wrong with my order?",
        "Wrong size was delivered",
        "That's right",
        "Correct me if this is wrong, but I paid twice",
        "你说对不对？",
        "我地址填错了",
        "不对外开放吗",
    ],
)
def test_what_only_looks_like_a_correction(text):
    assert not corrects(text)


def test_a_courtesy_awaits_no_reply():
    answers = ["Which order do you mean?", "请问是哪个订单？", "Done. Anything else?", "还有什么可以帮您？", "Done."]
    assert [awaits_reply(each) for each in answers] == [True, True, False, False, False]


def test_terms_in_both_scripts():
    assert terms("The Q3 revenue of 2026, 上周的营收") == ["revenue", "上周", "营收"]
    assert telling_terms(["查销售额吧", "看销售额"], ["查库存", "看用户"]) == ["销售额"]
