"""One agent's drift, kept to one alert for each incident."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice

import numpy as np
from msgspec import Struct

from assay.core.times import moment
from assay.monitor.alert import Alert
from assay.monitor.drift.examine import Finding, series_of
from assay.monitor.drift.explain import explain
from assay.monitor.drift.history import Entry, Group, History, SavedRow
from assay.monitor.drift.locate import Located, locate, moved_signals, movement
from assay.monitor.drift.watch import Watch
from assay.monitor.signals import Observation, family
from assay.stats.detectors import rise

_BLOCK, _WARY_BLOCK, _BLOCK_NS = 16, 2, 600 * 10**9
# Most of a block's cost is fixed. Where traces come fast enough for that to matter, a second is not long to wait.
_BUSY_AFTER, _BUSY_NS, _BUSY_FACTOR = 2000, 10**9, 16
_LABELS_BLOCK = 128
_ALIKE = 3


class Incident(Struct):
    """While it is open, its groups' earlier rows are parked, so what is watched for is a further change."""

    number: int
    alert: Alert
    of_labels: bool
    sign: int
    groups: list[Group]
    onset_ns: int
    raised_ns: int


class Saved(Struct):
    rows: list[list[SavedRow]]
    incidents: list[Incident]
    opened: int


class AgentDrift:
    def __init__(self, threshold: float, patience: int) -> None:
        self._patience = patience
        self.watches = (Watch(False, threshold), Watch(True, threshold))
        self.incidents: list[Incident] = []
        self._opened = 0
        self._block: dict[str, Observation] = {}
        self._block_ns = self._seen = 0
        self._labelled: list[Entry] = []
        self._amended = False

    def add(self, observation: Observation) -> bool:
        """Returns whether it is time to `step`."""
        if not self._block:
            self._block_ns = observation.time_ns
        self._block[observation.trace_id] = observation
        size = _WARY_BLOCK if self.watches[0].wary or self.watches[1].wary else _BLOCK * self._patience
        waited = observation.time_ns - self._block_ns
        if self._seen > _BUSY_AFTER and abs(waited) < _BUSY_NS:
            size = min(size, _BLOCK) * _BUSY_FACTOR
        return len(self._block) >= size or waited > _BLOCK_NS * self._patience

    def amend(self, observation: Observation) -> None:
        if observation.trace_id in self._block:
            self._block[observation.trace_id] = observation
        else:
            self.watches[0].amend(observation)
            self._amended = True

    def step(self, name_agent: bool, whole: bool = False) -> Iterator[Alert]:
        """Yields alerts that are new or have changed. Unless `whole`, the labels may be left for a later step."""
        signals, labels = self.watches
        if self._amended:
            self._amended = False
            yield from self._withdraw_undone()
        block, self._block = list(map(Entry.of, self._block.values())), {}
        self._seen += len(block)
        self._labelled += [each for each in block if each.kept.intent]
        if block:
            signals.add(block)
        findings = signals.findings()
        first = list(islice(findings, 1))
        # A change of labels moves other signals too, so it has the first turn to be named.
        if self._labelled and (whole or first or labels.wary or len(self._labelled) >= _LABELS_BLOCK):
            labels.add(self._labelled)
            self._labelled = []
        for watch, found in ((labels, labels.findings()), (signals, chain(first, findings))):
            for finding in found:
                yield self._take(watch, finding, name_agent)

    def _withdraw_undone(self) -> Iterator[Alert]:
        """An alert may have been raised on traces whose other spans had not come yet."""
        for incident in [each for each in self.incidents if _is_undone(each, self.watches[0].history)]:
            self.close(incident, accept=False, until_ns=incident.onset_ns)
            incident.alert.state, incident.alert.recovered_at = "resolved", moment(self.watches[0].history.now_ns)
            yield incident.alert

    def _take(self, watch: Watch, finding: Finding, name_agent: bool) -> Alert:
        history = watch.history
        located, signals = _diagnose(history, finding)
        alert = explain(located, signals, name_agent)
        onset_ns, now_ns = history.observations[located.onset].time_ns, history.now_ns
        group = Group() if history.of_labels else located.group
        for incident in self.incidents:
            way = _relation(incident, located, alert, onset_ns)
            if way < 0 and _is_back(incident, located):
                self.close(incident, accept=False, until_ns=onset_ns)
                incident.alert.state, incident.alert.recovered_at = "resolved", moment(onset_ns)
                return incident.alert
            if way:
                _widen(incident, alert)
                break
        else:
            self._opened += 1
            incident = Incident(self._opened, alert, history.of_labels, located.series.sign, [], onset_ns, now_ns)
            self.incidents.append(incident)
        if incident.of_labels == history.of_labels and group not in incident.groups:
            incident.groups.append(group)
        # The finding's own rows too: whatever was named, the same evidence must not come up again.
        for each, onset in ((group, located.onset), (finding.group, finding.onset)):
            earlier = history.members(each) & (np.arange(len(history)) < onset) & (history.rows["parked"] == 0)
            if each is group or _still_shows(watch, finding):
                history.rows["parked"][earlier] = incident.number
        watch.restart()
        return incident.alert

    def close(self, incident: Incident, accept: bool, until_ns: int = 2**63 - 1) -> None:
        """Accepting forgets the time before the incident. Resolving forgets the incident itself."""
        self.incidents.remove(incident)
        for watch in self.watches:
            history = watch.history
            times, parked = history.rows["time_ns"], history.rows["parked"] == incident.number
            history.rows["parked"][parked] = 0
            forgotten = parked if accept else parked & (times >= incident.onset_ns)
            for group in () if accept or history.of_labels != incident.of_labels else incident.groups:
                forgotten |= history.members(group) & (times >= incident.onset_ns) & (times < until_ns)
            history.keep(~forgotten)
            watch.restart()

    def save(self) -> Saved:
        """Call `step` first."""
        rows = [watch.history.save() for watch in self.watches]
        return Saved(rows, self.incidents, self._opened)

    def restore(self, saved: Saved, observations: Mapping[str, Observation]) -> None:
        self.incidents, self._opened = saved.incidents, saved.opened
        for watch, rows in zip(self.watches, saved.rows, strict=True):
            watch.history.restore(rows, observations)
            watch.restart()


def _diagnose(history: History, finding: Finding) -> tuple[Located, list[str]]:
    """Where another signal is the likelier cause, its own record says best where and when."""
    located = locate(history, finding)
    signals = moved_signals(located)
    if signals[0] != finding.signal:
        change = movement(history, signals[0], history.members(located.group), located.onset)
        sign = 1 if change and change.z > 0 else -1
        # Amounts that move together show it at the same quantile.
        event = finding.event if family(signals[0]).unit else 0
        located = locate(history, Finding(signals[0], sign, located.group, 0, 0, located.onset, event))
        signals = [signals[0], *(each for each in moved_signals(located) if each != signals[0])]
    return located, signals


def _still_shows(watch: Watch, finding: Finding) -> bool:
    series = series_of(watch.history, finding.signal, finding.sign, finding.group)
    return series is not None and rise(series.bets).evidence > watch.threshold


def _relation(incident: Incident, located: Located, alert: Alert, onset_ns: int) -> int:
    """1 if a new change is more of this incident, -1 if it undoes it, and 0 if it is another matter."""
    history, known = located.series.history, incident.alert
    soon = onset_ns <= 3 * incident.raised_ns - 2 * incident.onset_ns
    if incident.of_labels != history.of_labels:
        intents = [{each.slice.get("intent"), *(change.after for change in each.changes)} for each in (known, alert)]
        return int(soon and bool(intents[0] & intents[1]))
    if soon and set(known.changes) & set(alert.changes):
        return 1
    among = history.members(located.group)
    intent = located.group.labels.get("intent")
    overlaps = any(None in (intent, own := group.labels.get("intent")) or intent == own for group in incident.groups)
    if (
        known.signal not in history.columns
        or not (overlaps or soon)
        or (history.of_labels and alert.signal != known.signal)
    ):
        return 0
    change = movement(history, known.signal, among, located.onset)
    if change and abs(change.z) > _ALIKE:
        return 1 if change.z * incident.sign > 0 else -int(overlaps)
    return int(overlaps and alert.signal in [each.signal for each in known.also] and soon)


def _is_back(incident: Incident, located: Located) -> bool:
    history, alert = located.series.history, incident.alert
    among = history.members(incident.groups[0])
    change = movement(history, alert.signal, among, located.onset, raw=True)
    if change is None or alert.before is None:
        return False
    return (change.after - alert.before) * incident.sign < abs(change.before - alert.before) / 4


def _is_undone(incident: Incident, history: History) -> bool:
    """Whether the very traces that it was raised on no longer show it."""
    alert, times = incident.alert, history.rows["time_ns"]
    if incident.of_labels or alert.signal not in history.columns or alert.before is None or alert.after is None:
        return False
    shown = history.members(incident.groups[0]) & (times >= incident.onset_ns) & (times <= incident.raised_ns)
    _, values = history.measured(alert.signal, shown)
    if unit := family(alert.signal).unit:
        values = np.expm1(values) * unit
    whole = len(values) >= 0.8 * alert.traces  # old rows are thinned, and a few of them could show anything
    return whole and (values.mean() - alert.before) / (alert.after - alert.before or 1) < 0.4


def _widen(incident: Incident, found: Alert) -> None:
    alert = incident.alert
    if found.signal != alert.signal or (found.after or 0) * incident.sign < (found.before or 0) * incident.sign:
        return
    if found.slice.items() <= alert.slice.items():
        alert.slice, alert.after = found.slice, found.after
    elif "text" in alert.slice and alert.slice | {"text": ""} == found.slice | {"text": ""} and "text" in found.slice:
        alert.slice["text"] = ", ".join(dict.fromkeys(f"{alert.slice['text']}, {found.slice['text']}".split(", ")))
    elif not alert.slice.items() <= found.slice.items():
        alert.spread = list(dict.fromkeys([*alert.spread, found.where]))
    alert.described()
