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
_MOST_GAUGES, _MOST_RECENT = 5000, 10_000
_LONGEST_LAG_NS = 3600 * 10**9
Entry = tuple[float, float, int]


class Gauge(Struct):
    """`recent` maps a trace to its value, weight and time. `excess`, a CUSUM, spares a healthy line the test.

    `lag_ns` is how late feedback has been coming. A younger trace may yet get some, so it is no good news.
    """

    line: str
    kind: Kind
    sign: int
    agent: str
    intent: str
    recent: dict[str, Entry] = {}
    excess: float = 0
    run: int = 0
    alert: Alert | None = None
    trips: int = 0
    lag_ns: int = 0

    def settled(self) -> list[Entry]:
        entries = list(self.recent.values())
        return [each for each in entries if each[2] <= entries[-1][2] - self.lag_ns] if self.lag_ns else entries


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
            line = self._lines[each.line]
            settled = each.settled()[-line.window :]
            shown = settled if len(settled) >= line.min_traces else list(each.recent.values())
            count, value = len(shown), _statistic(shown, line) if len(shown) >= line.min_traces else None
            limit = line.limits[each.kind, each.sign]
            named = line.label, line.metric, each.kind, _side(each.sign), limit, each.agent, each.intent
            found.append(Reading(*named, value, count, each.alert is not None))
        idle = self._lines.keys() - {gauge.line for gauge in self.gauges.values()}
        return found + [
            Reading(line.label, line.metric, kind, _side(sign), limit, "", "", None, 0, False)
            for key, line in self._lines.items()
            for (kind, sign), limit in line.limits.items()
            if key in idle
        ]


def _side(sign: int) -> str:
    return "ceiling" if sign > 0 else "floor"


def _update(gauge: Gauge, line: Line, observation: Observation, value: float, again: bool) -> Alert | None:
    recent, entry = gauge.recent, (value, observation.weights.get(line.metric, 1.0), observation.time_ns)
    if again:
        known, oldest = recent.get(observation.trace_id), next(iter(recent.values()), entry)
        if line.metric == "negative_feedback" and value and known != entry:
            late_ns = next(reversed(recent.values()), entry)[2] - observation.time_ns
            gauge.lag_ns = min(int(max(1.2 * late_ns, 0.98 * gauge.lag_ns)), _LONGEST_LAG_NS)
        # A trace that has left the window must not come back, or late bad news would count twice as much.
        if known == entry or (known is None and observation.time_ns < oldest[2]):
            return None
    recent[observation.trace_id] = entry
    while len(recent) > line.window:
        first = next(iter(recent))
        age_ns = next(reversed(recent.values()))[2] - recent[first][2]
        if 0 <= age_ns < 2 * gauge.lag_ns and len(recent) <= _MOST_RECENT:
            break
        del recent[first]
    limit = line.limits[gauge.kind, gauge.sign]
    past = float(value > limit) - (1 - line.percentile / 100) if line.percentile else value - limit
    gauge.excess = max(gauge.excess + gauge.sign * past * entry[1], 0)
    gauge.run = gauge.run + 1 if gauge.excess or gauge.alert else 0
    due = again or (gauge.run and gauge.run % (3 if gauge.run < line.window else line.window // 20 + 1) == 0)
    return _test(gauge, line, observation) if due and len(recent) >= line.min_traces else None


def _test(gauge: Gauge, line: Line, observation: Observation) -> Alert | None:
    if gauge.alert:
        return _clear(gauge, gauge.alert, line, observation.time_ns)
    # Late feedback is weighed as of its own trace, since later traces have not had the time for theirs.
    late = gauge.lag_ns and observation.trace_id in gauge.recent
    end = list(gauge.recent).index(observation.trace_id) + 1 if late else len(gauge.recent)
    rows = list(gauge.recent.items())[max(end - line.window, 0) : end]
    if len(rows) >= line.min_traces:
        bad, _, _ = _stretches(gauge, line, [entry for _, entry in rows])
        if gauge.sign * bad.evidence >= _TRIPS:
            gauge.trips += 1
            gauge.alert = _alert(gauge, line, rows, bad, observation.time_ns)
            _forget(gauge, end - bad.length)
    return gauge.alert


def _clear(gauge: Gauge, alert: Alert, line: Line, now_ns: int) -> Alert | None:
    if len(settled := gauge.settled()) < line.min_traces:
        return None
    _, good, whole = _stretches(gauge, line, settled[-line.window :])
    if -gauge.sign * good.evidence < _CLEARS:
        full = len(gauge.recent) >= line.window and 2 * len(settled) >= line.window
        spotless = _is_rate(line) and whole.mean == (gauge.sign < 0)
        if not full or (not spotless and -gauge.sign * whole.evidence < _CLEARS_OVER_WINDOW):
            return None
        good = whole
    gauge.alert, gauge.excess = None, 0
    _forget(gauge, len(settled) - good.length)
    alert.state, alert.recovered_at = "resolved", moment(now_ns)
    return alert


def _is_rate(line: Line) -> bool:
    return bool(line.percentile) or family(line.metric).unit is None


def _stretches(gauge: Gauge, line: Line, entries: Sequence[Entry]) -> tuple[Stretch, Stretch, Stretch]:
    """The worst of those that end with the last entry, the best, and the whole."""
    values, weights, _ = np.array(entries).T
    limit = line.limits[gauge.kind, gauge.sign]
    if line.percentile:
        values, limit = (values > limit).astype(float), 1 - line.percentile / 100
    below, above, whole = stretches(values, weights, limit, line.min_traces, _is_rate(line))
    return (above, below, whole) if gauge.sign > 0 else (below, above, whole)


def _forget(gauge: Gauge, count: int) -> None:
    """What came before a decisive stretch would undo the decision at once."""
    gauge.recent = dict(list(gauge.recent.items())[count:])


def _statistic(entries: Sequence[Entry], line: Line) -> float:
    values, weights, _ = np.array(entries).T
    return float(np.percentile(values, line.percentile) if line.percentile else np.average(values, weights=weights))


def _alert(gauge: Gauge, line: Line, rows: list[tuple[str, Entry]], bad: Stretch, now_ns: int) -> Alert:
    limit = line.limits[gauge.kind, gauge.sign]
    since, earlier = rows[-bad.length :], rows[: -bad.length]
    worst = sorted(since, key=lambda row: (-gauge.sign * row[1][0], -row[1][2]))[:5]
    value = _statistic([entry for _, entry in since], line)
    alert = Alert(
        id=digest([gauge.line, gauge.kind, gauge.sign, gauge.agent, gauge.intent, gauge.trips, rows[-1][0]])[:12],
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
        f"{bad.length} traces, past the {gauge.kind} {_side(gauge.sign)} of {show(line.metric, limit)}."
        + (f" It is now marked {alert.status}." if alert.status else "")
    )
    return alert
