import random
from functools import partial

import msgspec
import pytest
from msgspec.structs import replace

from assay.core.times import moment
from assay.monitor.alarms import Alarms, Checkpoint
from assay.monitor.settings import Settings
from assay.monitor.signals import Observation, measure
from benchmarks.traffic import SHOP, TUNING_DRIFTS, Drift, Traffic, stable_observations

observe = partial(measure, window=lambda model: 128_000)


def alerts_from(observations, alarms=None):
    alarms, found = alarms or Alarms(Settings()), {}
    for each in observations:
        found |= {alert.id: alert for alert in alarms.observe(each)}
    return list((found | {alert.id: alert for alert in alarms.flush()}).values())


def drifting(drift, before=1000, after=700, **options):
    made = list(
        Traffic(SHOP, 1, **options).traces(before, after, TUNING_DRIFTS.get(drift) if isinstance(drift, str) else drift)
    )
    return [observe(trace) for trace, _ in made], {trace.id: intent for trace, intent in made}


def plain(count, start=0, **fields):
    """Each field is a function of the trace's number. Traces are a minute apart."""
    return [
        Observation(str(n), n * 60 * 10**9, **{name: value(n) for name, value in fields.items()})
        for n in range(start, start + count)
    ]


def test_one_alert_says_what_changed_for_whom_and_since_when():
    seen, intents = drifting("dropped")
    (alert,) = alerts_from(seen)
    by_id = {each.trace_id: each for each in seen}
    assert (alert.kind, alert.signal, alert.slice) == ("drift", "tool:verify_identity", {"intent": "refund"})
    assert alert.before > 0.85 and alert.after < 0.5
    assert moment(seen[950].time_ns) < alert.onset < moment(seen[1080].time_ns) < alert.raised_at
    assert {intents[id] for id in alert.examples + alert.normal} == {"refund"}
    assert [by_id[id].value(alert.signal) for id in alert.examples + alert.normal] == [0] * 5 + [1] * 5
    changes = {change.what: (change.before, change.after) for change in alert.changes}
    assert changes["the model"] == ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20")
    assert changes["the result of find_order"] == ("{rows: number}", "{data: [number]}")
    assert "steps" in [each.signal for each in alert.also]


@pytest.mark.parametrize(("chinese", "word"), [(False, "refund"), (True, "退款")])
def test_without_labels_the_questions_are_found_from_their_text(chinese, word):
    seen, intents = drifting("dropped", labelled=False, chinese=chinese)
    (alert,) = alerts_from(seen)
    assert (alert.signal, list(alert.slice)) == ("tool:verify_identity", ["text"])
    assert word in alert.slice["text"]
    assert {intents[id] for id in alert.examples} == {"refund"}


@pytest.mark.parametrize(
    ("drift", "signal", "where", "said"),
    [
        ("failing", "tool_errors", {"intent": "refund"}, "from working to failing"),
        ("new tool", "tool:web_search", {"intent": "refund"}, "rose from 0%"),
        ("relabelled", "intent:refund", {"intent": "refund"}, "the label changed from refund to advice"),
        ("wordy", "context", {}, "For all traffic"),
    ],
)
def test_each_kind_of_drift_is_named_for_its_cause(drift, signal, where, said):
    (alert,) = alerts_from(drifting(drift)[0])
    assert (alert.signal, alert.slice) == (signal, where)
    assert said in alert.message


@pytest.mark.parametrize("labelled", [True, False])
def test_a_shifting_mix_and_slow_days_are_no_drift(labelled):
    assert alerts_from(stable_observations(Traffic(SHOP, 2, labelled), 7000, observe, pool=300)) == []


def test_latency_that_passes_every_hour_of_earlier_days_is_drift():
    (alert,) = alerts_from(drifting("slow", 1500, 400, per_day=500)[0])
    assert (alert.signal, alert.slice) == ("latency", {"intent": "refund"})


@pytest.mark.parametrize("intent", ["", "general"])
def test_a_new_kind_of_question_is_no_drift(intent):
    new = ["Translate this letter", "Write a poem about rain", "Summarise the meeting", "Plan a holiday abroad"]
    seen = plain(
        1200,
        intent=lambda n: intent,
        text=lambda n: new[n % 4] if n > 800 and n % 3 == 0 else "Where is my order?",
        tools=lambda n: ("writer",) if n > 800 and n % 3 == 0 else ("lookup",),
    )
    assert alerts_from(seen) == []


def test_labels_that_the_text_does_not_settle_may_shift():
    rng = random.Random(0)
    seen = plain(1500, text=lambda n: f"question {n}", intent=lambda n: "ab"[rng.random() < (0.1 if n < 800 else 0.7)])
    assert alerts_from(seen) == []


@pytest.mark.parametrize(("same_question", "alerts"), [(False, 1), (True, 0)])
def test_three_questions_with_a_tool_that_was_never_called_are_drift(same_question, alerts):
    places = ["Oslo", "Lima", "Rome", "Pune", "Kobe"]
    seen = plain(
        406,
        intent=lambda n: "sales",
        text=lambda n: f"Sales in {places[0 if same_question and n > 400 else n % 5]}",
        tools=lambda n: ("cache",) if n > 400 and n % 2 else ("sql",),
    )
    assert len(alerts_from(seen)) == alerts


def test_a_tool_that_the_first_few_traces_did_not_need_is_no_drift():
    words = ["alpha", "beta", "gamma", "delta"]
    seen = plain(22, text=lambda n: words[n % 4], tools=lambda n: ("search",) * (n > 3))
    assert alerts_from(replace(each, time_ns=each.time_ns * 5) for each in seen) == []


def test_a_slow_drift_in_some_unlabelled_questions_is_found():
    fading = Drift(lambda it, n, rng: it.plan.update(verify_identity=0.93 - n / 400), ())
    seen, intents = drifting(fading, 2500, 2000, labelled=False)
    (alert,) = alerts_from(seen)
    assert (alert.signal, list(alert.slice)) == ("tool:verify_identity", ["text"])
    assert {intents[id] for id in alert.examples} == {"refund"}


def test_a_drift_in_every_intent_that_can_show_it_names_none():
    skipping = Drift(lambda it, n, rng: it.step in it.plan and it.plan.update(verify_identity=0.4), (), everywhere=True)
    (alert,) = alerts_from(drifting(skipping, after=200)[0])
    assert (alert.signal, alert.slice) == ("tool:verify_identity", {})


def test_a_bad_version_beside_a_good_one_is_named():
    def version(n):
        return "v2" if n > 600 and n % 4 == 0 else "v1"

    seen = plain(900, version=version, tools=lambda n: () if version(n) == "v2" or n % 31 == 0 else ("check",))
    (alert,) = alerts_from(seen)
    assert (alert.signal, alert.slice) == ("tool:check", {"version": "v2"})
    assert alert.before > 0.9 and alert.after == 0


@pytest.mark.parametrize("label", ["conversation", "user"])
def test_one_person_trying_again_and_again_is_no_drift(label):
    def odd(n):
        return 600 < n < 700

    seen = plain(900, tools=lambda n: () if odd(n) else ("check",), **{label: lambda n: "one" if odd(n) else str(n)})
    assert len(alerts_from(replace(each, **{label: "always the same"}) for each in seen)) == 1
    assert alerts_from(seen) == []


def test_two_incidents_give_two_alerts_and_several_agents_are_told_apart():
    seen = plain(
        1800,
        agent=lambda n: "quiet" if n % 3 == 0 else "busy",
        intent=lambda n: "ab"[n % 2],
        text=lambda n: ["apples", "pears"][n % 2],
        tools=lambda n: () if n > 600 and n % 2 and n % 3 else ("check",),
        values=lambda n: {"tool_errors": float(n > 1300 and n % 2 == 0 and n % 3 > 0)},
    )
    assert [(alert.signal, alert.slice) for alert in alerts_from(seen)] == [
        ("tool:check", {"agent": "busy", "intent": "b"}),
        ("tool_errors", {"agent": "busy", "intent": "a"}),
    ]


def test_a_drift_that_ends_resolves_itself():
    passing = Drift(lambda it, n, rng: n < 50 and it.plan.update(verify_identity=0.2), ())
    (alert,) = alerts_from(drifting(passing, after=1000)[0])
    assert alert.state == "resolved" and alert.recovered_at > alert.raised_at


@pytest.mark.parametrize(
    ("accept", "goes_on", "again"), [(True, True, 0), (False, True, 1), (False, False, 0), (True, False, 1)]
)
def test_accepting_moves_the_baseline_and_resolving_keeps_it(accept, goes_on, again):
    alarms = Alarms(Settings())
    (alert,) = alerts_from(plain(500, tools=lambda n: ("check",) * (n < 300)), alarms)
    alarms.close(alert.id, accept)
    assert len(alerts_from(plain(200, 500, tools=lambda n: ("check",) * (not goes_on)), alarms)) == again


def test_feedback_that_comes_late_counts():
    alarms, seen = Alarms(Settings()), plain(600, values=lambda n: {"negative_feedback": 0.0})
    assert alerts_from(seen, alarms) == []
    for each in seen[560::2]:
        alarms.observe(replace(each, values={"negative_feedback": 1.0}), again=True)
    assert [alert.signal for alert in alarms.flush()] == ["negative_feedback"]


def test_a_drift_too_slow_for_recent_traces_to_show_is_found_in_bounded_memory():
    rng, alarms = random.Random(0), Alarms(Settings())
    seen = plain(20_000, intent=lambda n: "a", values=lambda n: {"tokens": rng.lognormvariate(7 + n / 40_000, 0.4)})
    assert [alert.signal for alert in alerts_from(seen, alarms)] == ["tokens"]
    assert len(alarms.save().drift[""].rows[0]) < 4000


@pytest.mark.parametrize("stop", [900, 1500])
def test_saved_state_carries_the_baseline_and_the_incident(stop):
    seen, first, second = drifting("dropped")[0], Alarms(Settings()), Alarms(Settings())
    found = alerts_from(seen[:stop], first)
    saved = msgspec.json.encode(first.save())
    assert b"money back" not in saved
    second.restore(msgspec.json.decode(saved, type=Checkpoint), lambda ids: {each.trace_id: each for each in seen[5:]})
    assert len({alert.id for alert in found + alerts_from(seen[stop:], second)}) == 1


def test_endless_labels_and_tools_stay_within_limits():
    seen = plain(800, intent=str, model=str, text=lambda n: "word " * n, tools=lambda n: (f"tool{n}", f"tool{n + 1}"))
    assert alerts_from(seen) == []


def test_many_small_kinds_of_question_shifting_together_are_no_drift():
    rng = random.Random(0)
    kinds = [
        rng.randrange(60) if n < 500 else rng.choice([rng.randrange(60), *rng.choices(range(30), k=9)])
        for n in range(800)
    ]
    words = ["".join(rng.choices("abcdefgh", k=8)) for _ in range(60)]
    assert alerts_from(plain(800, text=lambda n: words[kinds[n]], tools=lambda n: ("check",) * (kinds[n] < 30))) == []


def test_a_slow_time_of_day_in_which_an_intent_used_to_be_rare_is_no_drift():
    def by_day(n):
        return 8 <= n // 60 % 24 < 20

    seen = plain(2800, values=lambda n: {"latency": (2.5 if by_day(n) else 1) + n % 7 / 100})
    assert alerts_from(each for n, each in enumerate(seen) if n > 1440 or not by_day(n)) == []
