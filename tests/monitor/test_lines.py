import random

import pytest

from assay.monitor.lines import Lines
from assay.monitor.settings import Line
from assay.monitor.signals import Observation

ERRORS = {"metric": "tool_errors", "ceiling": {"warning": "10%"}}


def events(line, values, intent="refund", weight=lambda value: 1):
    line = Line.model_validate(line)
    lines = Lines([line])
    return [
        (n, alert.kind, alert.state)
        for n, value in enumerate(values)
        for alert in lines.observe(
            Observation(str(n), n, intent=intent, values={line.metric: value}, weights={line.metric: weight(value)}),
            False,
        )
    ]


def coins(*stretches):
    rng = random.Random(3)
    return [float(rng.random() < chance) for count, chance in stretches for _ in range(count)]


def test_a_few_bad_traces_are_not_enough():
    assert events(ERRORS, [1] * 4 + [0] * 300 + [1] * 4 + [0] * 50) == []


def test_it_trips_soon_after_a_long_good_run_and_clears_after_recovery():
    (tripped, _, _), (cleared, _, state) = events(ERRORS, coins((1000, 0.02), (200, 0.6), (400, 0.02)))
    assert 1000 < tripped < 1040 and 1200 < cleared < 1400 and state == "resolved"


@pytest.mark.parametrize("chance", [0.08, 0.1, 0.13])
def test_a_value_at_the_line_does_not_flap(chance):
    assert len(events(ERRORS, coins((5000, chance)))) <= 2


def test_the_warning_comes_before_the_stop_and_floors_work_as_ceilings_do():
    line = {"metric": "grader:good", "floor": {"warning": 0.9, "stop": 0.6}}
    assert [kind for _, kind, _ in events(line, coins((300, 0.98), (300, 0.75), (100, 0.2)))] == ["warning", "stop"]


def test_means_and_percentiles():
    slow_tail = [30 if n % 5 == 0 else 1 for n in range(300)]
    assert events({"metric": "latency", "ceiling": {"stop": 10}}, slow_tail) == []
    assert len(events({"metric": "latency", "ceiling": {"stop": 10}, "percentile": 95}, slow_tail)) == 1
    assert len(events({"metric": "latency", "ceiling": {"stop": 2}}, slow_tail)) == 1


def test_a_line_of_zero_clears_after_a_spotless_window():
    found = events({"metric": "errors", "ceiling": {"stop": 0}, "window": 50}, [0] * 30 + [1] + [0] * 80)
    assert [state for _, _, state in found] == ["open", "resolved"]


def test_sampled_grades_are_weighted():
    line, values = {"metric": "grader:good", "floor": {"stop": 0.8}}, [0, 1] * 200
    assert events(line, values) and not events(line, values, weight=lambda value: 10 if value else 1)


def test_a_filter_and_a_missing_intent_keep_traces_out():
    assert events(ERRORS | {"where": {"intent": "ref*"}}, [1] * 50)
    assert not events(ERRORS | {"where": {"intent": "shipping"}}, [1] * 50)
    assert not events(ERRORS | {"per": "intent"}, [1] * 50, intent="")


def with_late_feedback(values, delay):
    """One trace a second. Each complaint comes `delay` traces later."""
    lines, found = Lines([Line(metric="negative_feedback", ceiling={"stop": 0.3})]), []
    for n in range(len(values)):
        for at, value in [(n, 0.0)] + [(n - delay, 1.0)] * (n >= delay and int(values[n - delay])):
            seen = Observation(str(at), at * 10**9, values={"negative_feedback": value})
            found += [(n - delay, alert.state, alert.id) for alert in lines.observe(seen, again=bool(value))]
    return found


@pytest.mark.parametrize("delay", [0, 10, 80, 700])
def test_late_feedback_trips_a_line_once_and_it_clears_only_after_recovery(delay):
    values = coins((2000, 0.05), (1500, 0.7), (2500, 0.05))
    (tripped, opened, _), (cleared, state, _) = with_late_feedback(values, delay)
    assert (opened, state) == ("open", "resolved") and 2000 < tripped < 2100 and 3500 < cleared < 3900


def test_a_line_that_trips_again_on_the_same_traces_raises_a_new_alert():
    lines, ids = Lines([Line.model_validate(ERRORS)]), set()
    for _ in range(2):
        seen = [Observation(str(n), n, values={"tool_errors": 1.0}) for n in range(30)]
        [alert] = [alert for each in seen for alert in lines.observe(each, False)]
        ids.add(alert.id)
        lines.close(alert.id)
    assert len(ids) == 2


def test_a_line_that_has_measured_nothing_is_still_listed():
    [reading] = Lines([Line.model_validate(ERRORS | {"where": {"intent": "refnd"}})]).readings()
    assert (reading.metric, reading.traces, reading.value) == ("tool_errors", 0, None)


@pytest.mark.parametrize(
    ("line", "message"), [({"percentile": 0.95}, "write 95"), ({"ceiling": {"stop": "20%"}}, "without %")]
)
def test_a_share_where_none_belongs_is_refused(line, message):
    with pytest.raises(ValueError, match=message):
        Line.model_validate({"metric": "latency", "ceiling": {"stop": 20}} | line)
