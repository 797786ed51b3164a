"""Drift and lines as one component without I/O, which the live monitor and a backtest both feed in order."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from assay.monitor.alert import Alert
from assay.monitor.drift.engine import DriftEngine
from assay.monitor.drift.incidents import Saved
from assay.monitor.lines import Gauge, Lines
from assay.monitor.settings import Settings
from assay.monitor.signals import Observation


class Checkpoint(Struct):
    drift: dict[str, Saved] = {}
    gauges: list[Gauge] = []


class Alarms:
    """Each method that takes traces returns the alerts that are new or have changed."""

    def __init__(self, settings: Settings, flushes: bool = False) -> None:
        self._settings = settings
        self._drift = DriftEngine(settings.drift.traces_per_false_alert, flushes) if settings.drift else None
        self.lines = Lines(settings.lines)

    def observe(self, observation: Observation, again: bool = False) -> list[Alert]:
        """`again` is for a trace that it has had, after late spans, feedback or a judge's grade."""
        alerts = self.lines.observe(observation, again)
        if self._drift and again:
            self._drift.amend(observation)
        elif self._drift:
            alerts += self._drift.observe(observation)
        return alerts

    def flush(self) -> list[Alert]:
        return self._drift.flush() if self._drift else []

    def close(self, alert_id: str, accept: bool) -> None:
        self.lines.close(alert_id)
        if self._drift:
            self._drift.close(alert_id, accept)

    def save(self) -> Checkpoint:
        """Call `flush` first."""
        return Checkpoint(self._drift.save() if self._drift else {}, list(self.lines.gauges.values()))

    def restore(self, saved: Checkpoint, load: Callable[[Sequence[str]], Mapping[str, Observation]]) -> None:
        self.lines = Lines(self._settings.lines, saved.gauges)
        if self._drift:
            self._drift.restore(
                saved.drift, load(list({row[0] for each in saved.drift.values() for rows in each.rows for row in rows}))
            )
