import asyncio
import time
from collections import Counter
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from assay.core.errors import InfraError, InputError
from assay.core.notes import feedback_span
from assay.core.span import Span
from assay.core.trace import Trace
from assay.monitor import alerting, status
from assay.monitor.backtest import backtest
from assay.monitor.inbox import inbox, take_out
from assay.monitor.live.courtesy import Courtesy
from assay.monitor.series import common_series, signal_series, tool_mix
from assay.store import jobs
from assay.store.erasure import erase
from assay.store.listing import TraceFilter
from assay.store.review import open_items
from assay.store.runs import load_grades
from assay.store.tables.monitor import monitor_jobs
from tests.support.judging import lists, says, server  # noqa: F401
from tests.support.model_server import Fail
from tests.support.monitoring import Live, served
from tests.support.project import write

CHECKED = {"type": "tool_calls", "name": "checked", "required": [{"tool": "check"}]}
HELPFUL = {"type": "llm_rubric", "name": "helpful", "assertions": ["Helps"]}
ERRORS = {"metric": "tool_errors", "per": "intent", "ceiling": {"stop": 0.3}, "on_stop": "suspended"}


def verdicts(store, trace):
    return [grade.verdict for grade in load_grades(store, "", [trace.id])[trace.id]]


def judging(store, server, sample=1, **settings):  # noqa: F811
    judge = server.model(retries=0, price={"input": 1000, "output": 0})  # $0.10 a call
    return Live(store, judge=judge, rules=[HELPFUL | {"sample": sample}], **settings)


async def test_a_trace_is_graded_when_complete_and_again_when_late_spans_change_it(any_store):
    live, whole = Live(any_store, rules=[CHECKED], quiet=3600), served(tools=["lookup", "check"])
    root, lookup, check = whole.spans
    await live.send(Trace(whole.id, [lookup]))
    await live.send(Trace(whole.id, [root]))
    assert verdicts(any_store, whole) == [] and live.overview().waiting == 1
    live.settings.quiet = 0
    await live.send()
    assert verdicts(any_store, whole) == ["fail"]
    await live.send(Trace(whole.id, [check]))
    assert verdicts(any_store, whole) == ["pass"]
    counts = live.counts("checked")
    assert (counts.seen, counts.matched, counts.sampled, counts.graded, counts.regraded) == (1, 1, 1, 1, 1)
    assert (counts.passed, counts.failed) == (1, 0)
    assert [(each.traces, each.value) for each in signal_series(any_store, "grader:checked")] == [(1, 1)]


async def test_a_trace_without_its_root_waits_and_holds_up_no_other(store):
    live, unfinished, later = Live(store, rules=[CHECKED]), served(), served()
    await live.send(Trace(unfinished.id, unfinished.spans[1:]))
    await live.send(later)
    assert (verdicts(store, unfinished), verdicts(store, later)) == ([], ["fail"])
    live.settings.max_wait = 0
    await live.send()
    assert verdicts(store, unfinished) == ["fail"] and live.overview().waiting == 0


async def test_a_rule_says_why_it_does_nothing_and_a_backtest_counts_alike(store, tmp_path):
    write(tmp_path, {"broken.py": "def check(trace): raise KeyError('gone')"})
    rules = [
        CHECKED | {"where": {"intent": "Refund"}},
        {"type": "python", "name": "broken", "entry": f"{tmp_path}/broken.py:check"},
        {"type": "contains", "value": "way", "where": {"input": "*order*"}},
    ]
    live = Live(store, rules=rules)
    await live.send(*(served(intent="refund") for _ in range(3)))
    idle, broken = live.counts("checked"), live.counts("broken")
    assert (idle.seen, idle.matched) == (3, 0) and "refund" in idle.last_mismatch and "Refund" in idle.last_mismatch
    assert (broken.errors, broken.failed) == (3, 0) and "gone" in broken.last_error
    assert live.counts("contains").passed == 3 and signal_series(store, "grader:broken") == []
    assert (await backtest(store, live.settings)).rules == {each.name: each.counts for each in live.overview().rules}


async def test_rare_intents_are_sampled_and_estimates_are_weighted_back(any_store):
    live = Live(any_store, rules=[CHECKED | {"sample": 0.1}])
    made = [served(intent="common", tools=["check"], at=n + 1) for n in range(900)]
    made += [served(intent=f"rare{n % 20}", at=n + 1) for n in range(100)]
    for number, trace in enumerate(made):
        trace.id = f"{number:032x}"
    await live.send(*made)
    sampled = {each.group: each.traces for each in signal_series(any_store, "grader:checked", by="intent")}
    assert 75 < sampled.pop("common") < 130 and set(sampled.values()) == {5}
    (point,) = signal_series(any_store, "grader:checked")
    assert point.low < 0.9 < point.high and abs(point.value - 0.9) < 0.03


async def test_judging_stops_at_the_budget(any_store, server):  # noqa: F811
    server.script = [says("fail")]
    live = judging(any_store, server, budget=0.35)
    await live.send(*(served(f"question {n}") for n in range(10)))
    counts = live.counts("helpful")
    assert (len(server.requests), counts.sampled, counts.failed, counts.skipped) == (3, 10, 3, 7)
    assert live.overview().days[0].usd == {"helpful": pytest.approx(0.3)}


async def test_queued_work_survives_a_kill_and_two_servers_do_each_job_once(any_store, server):  # noqa: F811
    server.script = [says("pass")]
    first = judging(any_store, server)
    await first.send(*(served(f"question {n}") for n in range(20)), work=False)
    with any_store.write() as connection:
        (lost,) = [jobs.lease(connection, job) for job in jobs.due_jobs(connection, ["judge:helpful"], 1)]
        connection.execute(update(monitor_jobs).where(monitor_jobs.c.id == lost.id).values(due_ns=1))

    async def work(live):
        while live.overview().jobs:
            await live.worker.step()
            await asyncio.sleep(0)

    await asyncio.gather(work(judging(any_store, server)), work(judging(any_store, server)))
    await first.send()
    assert len(server.requests) == first.counts("helpful").passed == 20
    with any_store.write() as connection:
        assert not jobs.finish(connection, lost)


async def test_a_server_that_has_lost_the_lead_writes_nothing(store):
    old, new = Live(store, rules=[CHECKED]), Live(store, rules=[CHECKED])
    await new.send(served())
    with pytest.raises(InfraError):
        await old.send(served())
    assert new.counts("checked").graded == 1


async def test_a_judge_that_is_down_is_tried_again_and_gives_no_score(store, server):  # noqa: F811
    server.script = [Fail(500), says("pass")]
    live = judging(store, server)
    await live.send(trace := served())
    assert verdicts(store, trace) == [] and live.counts("helpful").last_error
    with store.write() as connection:
        connection.execute(update(monitor_jobs).values(due_ns=time.time_ns()))
    await live.send()
    assert verdicts(store, trace) == ["pass"]


async def test_a_judged_metric_trips_a_line_and_a_backtest_reuses_its_grades(store, server):  # noqa: F811
    server.script = [says("fail")]
    live = judging(store, server, lines=[{"metric": "grader:helpful", "floor": {"warning": 0.9}, "min_traces": 10}])
    await live.send(*(served(f"question {n}") for n in range(12)))
    assert [alert.kind for alert in alerting.list_alerts(store)] == ["warning"]
    assert [alert.kind for alert in (await backtest(store, live.settings)).alerts] == ["warning"]
    assert len(server.requests) == 12


async def test_what_stands_out_goes_to_the_agent_judge_and_then_to_people(store, server):  # noqa: F811
    path = {"trajectory": "2", "redundant_steps": [], "first_wrong_step": 0, "trajectory_reason": "fine"}
    server.script = lambda request: lists("pass" if "grumpy" in request.text else "fail") | path
    live = Live(store, judge=server.model(), escalate={"grader": "agent_judge"})
    usual, long, wronged, grumpy = (
        [served() for _ in range(60)],
        served(tools=["lookup"] * 9),
        served(),
        served("grumpy"),
    )
    await live.send(*usual, wronged, grumpy, long)
    await live.send(*(Trace(each.id, [feedback_span("thumbs_down")]) for each in (wronged, grumpy)))
    assert {item.trace_id: item.source for item in open_items(store)} == {long.id: "audit", wronged.id: "feedback"}
    assert verdicts(store, grumpy) == ["pass"] and live.counts("agent_judge").graded == 3
    assert signal_series(store, "grader:agent_judge") == []


async def test_the_audit_draws_on_its_schedule_and_the_day_has_a_limit(store):
    live = Live(store, escalate={"per_day": 2, "audit": {"every": "1h", "size": 3}})
    await live.send(*(served() for _ in range(10)), *(served(tools=["transfer_to_human"], at=1) for _ in range(5)))
    assert Counter(item.source for item in open_items(store)) == {"feedback": 2}
    with store.write() as connection:
        connection.execute(update(monitor_jobs).values(due_ns=time.time_ns()))
    await live.send()
    assert Counter(item.source for item in open_items(store)) == {"feedback": 2, "audit": 3}
    assert live.overview().jobs == {"audit": 1}


async def test_the_next_turn_and_silence_fill_the_inbox(any_store):
    live, now = Live(any_store), time.time()
    left = served("Cancel it", "Which order do you mean?", conversation="left", at=now - 4000)
    asked = [
        served(text, conversation=text, at=now - 9)
        for text in ("上周欧洲的营收", "上周日本的营收", "Reset my password")
    ]
    await live.send(left, served(output="Which one?", conversation="waiting", at=now - 5), *asked)
    live.restart()
    await live.send(*(served("你说的不对", conversation=each.input) for each in asked))
    groups = inbox(any_store).groups
    assert [(set(each.traces), each.complaints) for each in groups] == [
        ({asked[0].id, asked[1].id}, {"correction": 2}),
        ({asked[2].id}, {"correction": 1}),
        ({left.id}, {"abandoned": 1}),
    ]
    await live.send(Trace(left.id, [Span("late", "late", parent_id="r")]))
    take_out(any_store, groups[0].traces, "dismissed")
    erase(any_store, trace=asked[2].id)
    assert [each.traces for each in inbox(any_store).groups] == [[left.id]]


async def test_a_stop_line_suspends_one_intent_until_it_is_overridden_or_resolved(any_store):
    live = Live(any_store, lines=[ERRORS], drift=False)

    def standing(intent, agent="shop"):
        return status.standing(any_store, agent, intent).status

    await live.send(
        *(served(intent="refund", error="down") for _ in range(25)), *(served(intent="faq") for _ in range(25))
    )
    (alert,) = alerting.list_alerts(any_store)
    assert [standing("refund"), standing("faq"), standing(""), standing("refund", "other")] == [
        "suspended",
        "ok",
        "ok",
        "ok",
    ]
    assert {item.trace_id for item in open_items(any_store)} == set(alert.examples) != set()
    alerting.act(any_store, alert.id[:6], "acknowledge", "on-call")
    status.override(any_store, "shop", "refund", "degraded", "fallback is on", "on-call")
    assert standing("refund") == "degraded"
    status.override(any_store, "shop", "refund", "ok", "for a moment", "on-call", seconds=1e-6)
    assert standing("refund") == "suspended"
    with pytest.raises(InputError, match="only a drift"):
        alerting.act(any_store, alert.id, "accept", "on-call")
    alerting.act(any_store, alert.id, "resolve", "on-call", "tool is back")
    assert standing("refund") == "ok"
    await live.send(*(served(intent="refund", error="down") for _ in range(25)))
    assert standing("refund") == "suspended"
    events = [entry.event for entry in reversed(alerting.audit_trail(any_store))]
    assert events == ["raise", "acknowledge", "override", "override", "resolve", "raise"]
    await Live(any_store).send()
    assert standing("refund") == "ok"


async def test_a_kill_loses_no_baseline_and_repeats_no_alert(any_store):
    live = Live(any_store)
    await live.send(*(served(tools=["check"]) for _ in range(150)))
    for _ in range(2):
        live.restart()
        await live.send(*(served(tools=[]) for _ in range(20)))
    (alert,) = alerting.list_alerts(any_store, closed=True)
    alerting.act(any_store, alert.id, "accept", "on-call")
    live.restart()
    await live.send(*(served(tools=[]) for _ in range(40)))
    assert alerting.list_alerts(any_store) == [] and live.overview().traces == 230


@pytest.mark.parametrize(("error", "kinds"), [("down", ["review", "drift"]), (None, ["drift"])])
async def test_only_a_lasting_rise_in_tool_errors_opens_a_review_of_the_suite(store, error, kinds):
    live = Live(store)
    await live.send(*(served(at=n + 1, error="down" if n >= 200 else None) for n in range(210)))
    live.overview()
    assert [alert.kind for alert in alerting.list_alerts(store)] == ["drift"]
    await live.send(*(served(at=5000 + n, error=error) for n in range(12)))
    live.overview()
    found = alerting.list_alerts(store, closed=True)
    assert [alert.kind for alert in found] == kinds and "lookup" in found[0].message


async def test_signals_by_period_and_slice(any_store):
    made = [served(at=10 + n, seconds=n, version="v1", user=f"u{n}") for n in (1, 3)]
    await Live(any_store).send(*made, served(at=4000, tools=["search", "lookup"], error="down", version="v2"))
    points = signal_series(any_store, "latency", by="version")
    together = common_series(any_store, TraceFilter(), 3600, "version")
    assert together == {name: signal_series(any_store, name, by="version") for name in together}
    assert [(each.start.hour, each.group, each.traces, each.value) for each in points] == [
        (0, "v1", 2, 2),
        (1, "v2", 1, 1),
    ]
    assert [each.value for each in signal_series(any_store, "sequence:search → lookup", seconds=None)] == [1 / 3]
    assert [each.value for each in signal_series(any_store, "latency", TraceFilter(user="u3"))] == [3]
    (mix,) = tool_mix(any_store)
    assert (mix.tools, mix.sequences) == ({"lookup": 3, "search": 1}, {"lookup": 2, "search → lookup": 1})
    with pytest.raises(InputError, match="did you mean `latency`"):
        signal_series(any_store, "latncy")


async def test_a_canary_alerts_while_it_fails(store, tmp_path):
    suite = "agent: agent.py:reply\ntasks: [{input: hi, graders: [{type: exact, value: hello}]}]"
    write(tmp_path, {"suite.yaml": suite, "agent.py": "def reply(message): return 'bye'"})
    live = Live(store, canaries=[{"suite": tmp_path / "suite.yaml", "agent": "shop", "on_stop": "degraded"}])
    await live.send()
    (alert,) = alerting.list_alerts(store)
    assert "failed 1 of 1" in alert.message and alert.examples and status.standing(store, "shop").status == "degraded"
    write(tmp_path, {"agent.py": "def reply(message): return 'hello'"})
    with store.write() as connection:
        connection.execute(update(monitor_jobs).values(due_ns=time.time_ns()))
    await live.send()
    assert alerting.list_alerts(store) == [] and live.overview().traces == 0


async def test_removing_a_failing_canary_lifts_its_status(store, tmp_path):
    suite = "agent: agent.py:reply\ntasks: [{input: hi, graders: [{type: exact, value: hello}]}]"
    write(tmp_path, {"suite.yaml": suite, "agent.py": "def reply(message): return 'bye'"})
    canary = {"suite": tmp_path / "suite.yaml", "agent": "shop", "on_stop": "degraded"}
    for canaries, expected in (([canary], "degraded"), ([canary], "degraded"), ([], "ok")):
        await Live(store, canaries=canaries).send()
        assert status.standing(store, "shop").status == expected


@pytest.mark.parametrize("tools_come", [True, False])
async def test_late_spans_withdraw_a_drift_only_if_they_undo_it(store, tools_come):
    live = Live(store)
    await live.send(*(served(tools=["lookup"][: n % 2], at=n) for n in range(1400)))
    later = [served(tools=["lookup"][: n % 2], at=n) for n in range(1400, 1500)]
    await live.send(*(Trace(each.id, [each.root]) for each in later))
    [alert] = alerting.list_alerts(store)
    assert alert.signal == "tool:lookup"
    await live.send(
        *(each if tools_come else Trace(each.id, [Span("x", "log", "step", "r", each.end_ns)]) for each in later)
    )
    await live.send(*(served(tools=["lookup"][: n % 2 * tools_come], at=n) for n in range(1500, 1800)))
    assert [each.state for each in alerting.list_alerts(store, closed=True)] == ["resolved" if tools_come else "open"]


async def test_the_monitor_learns_to_wait_for_spans_that_keep_coming_late(store):
    async def root_first(count):
        whole = [served(tools=["check"]) for _ in range(count)]
        await live.send(*(Trace(each.id, [each.root]) for each in whole))
        await asyncio.sleep(0.05)
        await live.send()
        return whole

    live = Live(store, rules=[CHECKED], quiet=0.01)
    first = await root_first(10)
    assert verdicts(store, first[0]) == ["fail"]
    await asyncio.sleep(3)
    await live.send(*first)
    await asyncio.sleep(0.05)
    await live.send()
    [next_one] = await root_first(1)
    assert (verdicts(store, first[0]), verdicts(store, next_one)) == (["pass"], [])


def test_the_monitor_steps_aside_only_while_asked_and_not_for_ever(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr("assay.monitor.live.courtesy.time", SimpleNamespace(monotonic=lambda: clock[0]))
    courtesy, seen = Courtesy(), []
    for seconds, event in ((0, "caught_up"), (1, "ask"), (1, None), (20, "ask"), (20, "ask"), (0, "caught_up")):
        clock[0] += seconds
        if event:
            getattr(courtesy, event)()
        seen.append(courtesy.steps_aside)
    assert seen == [False, True, False, True, False, True]
