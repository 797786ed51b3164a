"""A production signal over time, with its warning and stop lines and the onsets of its alerts."""

from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from assay.core.times import moment
from assay.monitor.alert import Alert
from assay.monitor.alerting import list_alerts
from assay.monitor.overview import published
from assay.monitor.series import By, Point, common_series, signal_series, time_span
from assay.monitor.signals import family, show
from assay.server.pages.charts import Chart, Dot, Rule
from assay.server.pages.visit import Visit
from assay.store.listing import TraceFilter

_WEEK_NS = 7 * 86_400 * 10**9
_PERIODS = (1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 4 * 3600, 86_400, 7 * 86_400, 30 * 86_400)
_POINTS, _LINES = 60, 6
_FEW_TRACES = 10


class Drawn(NamedTuple):
    """Only the busiest groups are drawn, and the rest counted in `left_out`."""

    chart: Chart
    traces: int
    left_out: int


def signal_charts(
    visit: Visit, signal: str | None, where: TraceFilter, by: By | None = None, alert: Alert | None = None
) -> dict[str, Drawn]:
    """Of one signal, else of those that every trace has. What was never measured is left out.

    With no period, the last week of traffic. Given an `alert`, only its onset is marked.
    """
    if where.since_ns is None and (known := time_span(visit.store, where)):
        where = replace(where, since_ns=known[1] - _WEEK_NS)
    if not (span := time_span(visit.store, where)):
        return {}
    length = (span[1] - span[0]) / 1e9
    seconds = next((each for each in _PERIODS if length / each <= _POINTS), _PERIODS[-1])
    store = visit.store
    series = (
        {signal: signal_series(store, signal, where, seconds, by)}
        if signal
        else common_series(store, where, seconds, by)
    )
    form = "%H:%M:%S" if seconds < 60 else "%H:%M" if length <= 86_400 else "%m-%d %H:%M" if seconds < 3600 else "%m-%d"
    alerts = [alert] if alert else [each for each in list_alerts(store) if where.agent in (None, each.agent)]
    return {
        name: _drawn(visit, name, where, points, seconds, form, [each for each in alerts if each.signal == name])
        for name, points in series.items()
        if points
    }


def _drawn(
    visit: Visit, signal: str, where: TraceFilter, points: list[Point], seconds: int, form: str, alerts: list[Alert]
) -> Drawn:
    sizes: Counter[str] = Counter()
    lines = defaultdict(list)
    for point in points:
        sizes[point.group] += point.traces
        lines[point.group].append(_dot(signal, point))
    first, last = points[0].start.timestamp(), points[-1].start.timestamp()
    places = sorted({first + (last - first) * step // 3 for step in range(4)})
    onsets = [at for each in alerts if first - seconds <= (at := each.onset.timestamp()) <= last + seconds]
    chart = Chart(
        {name or visit.say("unlabelled"): lines[name] for name, _ in sizes.most_common(_LINES)},
        [Rule(at, moment(int(at * 1e9)).strftime(form)) for at in places],
        partial(show, signal),
        top=None if family(signal).unit or max(point.value for point in points) < 0.5 else 1,
        limits=_limits(visit, signal, where),
        marks=[Rule(at, visit.say("onset")) for at in onsets],
    )
    return Drawn(chart, sizes.total(), max(len(sizes) - _LINES, 0))


def _dot(signal: str, point: Point) -> Dot:
    title = f"{point.group} {point.start:%Y-%m-%d %H:%M:%S} UTC: {show(signal, point.value)} (n = {point.traces:,})"
    return Dot(point.start.timestamp(), point.value, point.low, point.high, title, hollow=point.traces < _FEW_TRACES)


def _limits(visit: Visit, signal: str, where: TraceFilter) -> list[Rule]:
    lines = [line for line in published(visit.store).lines if line.metric == signal]
    found = {(line.limit, line.kind, line.line) for line in lines if where.agent in (None, line.agent)}
    return [
        Rule(limit, f"{visit.say(kind)} {show(signal, limit)}" + f" ({name})" * (name != signal), kind)
        for limit, kind, name in sorted(found)
    ]
