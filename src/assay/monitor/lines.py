"""Warning and stop lines. One trips on strong evidence and clears only on evidence the other way, so it cannot flap."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from assay.core.times import moment
from assay.core.values import digest
from assay.monitor.alert import Alert, Kind, Reading
from assay.monitor.settings import Line
from assay.monitor.signals import Observation, family, in_words, show
from assay.stats.limits import Stretch, stretches

_TRIPS, _CLEARS, _CLEARS_OVER_WINDOW = 8.0, 4.0, 0.5
_MOST_GAUGES = 5000


class Gauge(Struct):
    """`recent` maps a trace to its value, weight and time. `excess`, a CUSUM, spares a healthy line the test."""

    line: str
    kind: Kind
    sign: int
    agent: str
    intent: str
    recent: dict[str, tuple[float, float, int]] = {}
    excess: float = 0
    run: int = 0
    alert: Alert | None = None


class Lines:
    def __init__(self, lines: Sequence[Line], saved: Sequence[Gauge] = ()) -> None:
        self._lines = {line.fingerprint: line for line in lines}
        kept = [gauge for gauge in saved if gauge.line in self._lines]
        self.gauges = {(each.line, each.kind, each.sign, each.agent, each.intent): each for each in kept}
        self.orphans = [gauge.alert for gauge in saved if gauge.alert and gauge.line not in self._lines]
        """Alerts of lines that have since been edited or removed."""

    def observe(self, observation: Observation, again: bool) -> list[Alert]:
        """Returns the alerts that it raised or cleared."""
        alerts = []
        for key, line in self._lines.items():
            value = observation.value(line.metric)
            if value is None or (line.where and not line.where.matches(observation.facts())):
                continue
            if line.by_intent and not observation.intent:  # its status would stand for the whole agent's
                continue
            for kind, sign in line.limits:
                place = key, kind, sign, observation.agent, observation.intent if line.by_intent else ""
                if place not in self.gauges and len(self.gauges) < _MOST_GAUGES:
                    self.gauges[place] = Gauge(*place)
                if (gauge := self.gauges.get(place)) and (alert := _update(gauge, line, observation, value, again)):
                    alerts.append(alert)
        return alerts

    def close(self, alert_id: str) -> None:
        """Evidence is gathered afresh, so a line that is still passed trips again."""
        for gauge in self.gauges.values():
            if gauge.alert and gauge.alert.id == alert_id:
                gauge.alert, gauge.recent, gauge.excess = None, {}, 0

    def readings(self) -> list[Reading]:
        found = []
        for each in self.gauges.values():
            line, count = self._lines[each.line], len(each.recent)
            value = _statistic(each, line, count) if count >= line.min_traces else None
            limit = line.limits[each.kind, each.sign]
            named = line.label, line.metric, each.kind, _side(each), limit, each.agent, each.intent
            found.append(Reading(*named, value, count, each.alert is not None))
        return found


def _side(gauge: Gauge) -> str:
    return "ceiling" if gauge.sign > 0 else "floor"


def _update(gauge: Gauge, line: Line, observation: Observation, value: float, again: bool) -> Alert | None:
    recent, entry = gauge.recent, (value, observation.weights.get(line.metric, 1.0), observation.time_ns)
    if again:
        # A trace that has left the window must not come back, or late bad news would count twice as much.
        known, oldest = recent.get(observation.trace_id), next(iter(recent.values()), entry)
        if known == entry or (known is None and observation.time_ns < oldest[2]):
            return None
    recent[observation.trace_id] = entry
    if len(recent) > line.window:
        del recent[next(iter(recent))]
    limit = line.limits[gauge.kind, gauge.sign]
    past = float(value > limit) - (1 - line.percentile / 100) if line.percentile else value - limit
    gauge.excess = max(gauge.excess + gauge.sign * past * entry[1], 0)
    gauge.run = gauge.run + 1 if gauge.excess or gauge.alert else 0
    due = again or (gauge.run and gauge.run % (3 if gauge.run < line.window else line.window // 20 + 1) == 0)
    return _test(gauge, line, observation) if due and len(recent) >= line.min_traces else None


def _test(gauge: Gauge, line: Line, observation: Observation) -> Alert | None:
    values, weights, _ = np.array(list(gauge.recent.values())).T
    limit = line.limits[gauge.kind, gauge.sign]
    if line.percentile:
        values, limit = (values > limit).astype(float), 1 - line.percentile / 100
    rate = bool(line.percentile) or family(line.metric).unit is None
    below, above, whole = stretches(values, weights, limit, line.min_traces, rate)
    bad, good = (above, below) if gauge.sign > 0 else (below, above)
    if gauge.alert is None:
        if gauge.sign * bad.evidence >= _TRIPS:
            gauge.alert = _alert(gauge, line, bad, observation.time_ns)
            _keep_only(gauge, bad)
        return gauge.alert
    spotless = rate and len(values) == line.window and whole.mean == (gauge.sign < 0)
    if -gauge.sign * good.evidence < _CLEARS:
        if not spotless and (len(values) < line.window or -gauge.sign * whole.evidence < _CLEARS_OVER_WINDOW):
            return None
        good = whole
    alert, gauge.alert, gauge.excess = gauge.alert, None, 0
    _keep_only(gauge, good)
    alert.state, alert.recovered_at = "resolved", moment(observation.time_ns)
    return alert


def _keep_only(gauge: Gauge, decisive: Stretch) -> None:
    """What came before it would undo the decision at once."""
    gauge.recent = dict(list(gauge.recent.items())[-decisive.length :])


def _statistic(gauge: Gauge, line: Line, length: int) -> float:
    values, weights, _ = np.array(list(gauge.recent.values())[-length:]).T
    return float(np.percentile(values, line.percentile) if line.percentile else np.average(values, weights=weights))


def _alert(gauge: Gauge, line: Line, bad: Stretch, now_ns: int) -> Alert:
    rows, limit = list(gauge.recent.items()), line.limits[gauge.kind, gauge.sign]
    since, earlier = rows[-bad.length :], rows[: -bad.length]
    worst = sorted(since, key=lambda row: (-gauge.sign * row[1][0], -row[1][2]))[:5]
    value = _statistic(gauge, line, bad.length)
    alert = Alert(
        id=digest([gauge.line, gauge.kind, gauge.sign, gauge.agent, gauge.intent, rows[-1][0]])[:12],
        kind=gauge.kind,
        agent=gauge.agent,
        signal=line.metric,
        slice={"intent": gauge.intent} if gauge.intent else {},
        before=limit,
        after=value,
        onset=moment(min(row[1][2] for row in since)),
        raised_at=moment(max(now_ns, rows[-1][1][2])),
        traces=bad.length,
        examples=[id for id, (seen, _, _) in worst if gauge.sign * (seen - limit) > 0],
        normal=[id for id, (seen, _, _) in reversed(earlier) if gauge.sign * (seen - limit) <= 0][:5],
        line=line.label,
        status=line.on_stop if gauge.kind == "stop" else None,
    )
    what = f"p{line.percentile:g} of {line.metric}" if line.percentile else in_words(line.metric)
    alert.message = (
        f"For {alert.where} of {gauge.agent or 'the agent'}, {what} is {show(line.metric, value)} over the last "
        f"{bad.length} traces, past the {gauge.kind} {_side(gauge)} of {show(line.metric, limit)}."
        + (f" It is now marked {alert.status}." if alert.status else "")
    )
    return alert
