"""From stored observations to alerts, and from the trail of alerts to notifications.

Its state is saved with every alert and now and then. After a restart it reads again what came since.
"""

import logging
import time

from msgspec import Struct
from sqlalchemy import Connection

from assay.core.times import moment
from assay.monitor import alerting, records
from assay.monitor.alarms import Alarms, Checkpoint
from assay.monitor.alert import Alert
from assay.monitor.alerting import LogEntry
from assay.monitor.live.judging import Escalated, escalation_job
from assay.monitor.live.suite_review import suite_reviews
from assay.monitor.live.webhooks import delivery_jobs
from assay.monitor.overview import Published, as_published
from assay.monitor.settings import Settings
from assay.store.database import Store
from assay.store.jobs import add_jobs, get_state, put_state

_BATCH = 1000
_SAVE_SECONDS, _PUBLISH_SECONDS = 60, 2


class _Saved(Struct):
    position: int = 0
    log_number: int = 0
    alarms: Checkpoint | None = None


class Watching:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._alarms = store, settings, Alarms(settings, flushes=True)
        with store.read() as connection:
            saved = get_state(connection, "watching", _Saved)
            active, canaries = alerting.stored_alerts(connection), [canary.handler for canary in settings.canaries]
            if saved.alarms:
                self._alarms.restore(saved.alarms, lambda ids: records.load_observations(connection, ids))
        self._position, self._log_number = saved.position, saved.log_number
        self._saved_at, self._saved_position = time.monotonic(), saved.position
        self._published_at, self._published = 0.0, Published()
        self._alerts = self._alarms.lines.orphans
        self._alerts += [each for each in active if each.run and each.line not in canaries]
        for alert in self._alerts:
            alert.state, alert.recovered_at = "resolved", moment(time.time_ns())

    def step(self) -> bool:
        """Returns whether there was anything to do."""
        with self._store.read() as connection:
            entries = alerting.log_after(connection, self._log_number)
            rows = records.observations_after(connection, self._position, _BATCH)
        for entry in entries:
            if entry.event in ("resolve", "accept"):
                self._alarms.close(entry.alert, accept=entry.event == "accept")
        alerts, self._alerts = self._alerts, []
        for _, first_position, observation in rows:
            try:
                alerts += self._alarms.observe(observation, again=first_position <= self._position)
            except Exception:  # it would be met again after every restart
                logging.getLogger("assay").exception("the monitor cannot watch the trace %s", observation.trace_id)
        self._position = rows[-1][0] if rows else self._position
        overdue = self._position > self._saved_position and time.monotonic() - self._saved_at > _SAVE_SECONDS
        if len(rows) < _BATCH or alerts or entries or overdue:
            alerts += self._alarms.flush()
        if alerts or entries or overdue:
            self._save(alerts, entries)
        if time.monotonic() - self._published_at > _PUBLISH_SECONDS:
            self.publish()
        return bool(rows or entries or alerts)

    def _save(self, alerts: list[Alert], entries: list[LogEntry]) -> None:
        self._log_number = entries[-1].number if entries else self._log_number
        saved = _Saved(self._position, self._log_number, self._alarms.save())
        with self._store.write() as connection:
            put_state(connection, "watching", saved)
            for entry in entries:
                self._pass_on(connection, entry)
            for alert in alerts:
                alerting.report(connection, alert)
        self._saved_at, self._saved_position = time.monotonic(), self._position

    def _pass_on(self, connection: Connection, entry: LogEntry) -> None:
        alert = alerting.stored_alert(connection, entry.alert)
        jobs = delivery_jobs(self._settings, entry, alert)
        if alert and entry.event == "raise" and not alert.run and "alert" in self._settings.escalate.when:
            jobs += [escalation_job(id, Escalated("alert", alert.message)) for id in alert.examples]
        add_jobs(connection, jobs)

    def publish(self) -> None:
        self._published_at = time.monotonic()
        now = as_published(self._settings, self._alarms.lines.readings(), self._position)
        if now != self._published:
            reviews = suite_reviews(self._store, self._settings)
            with self._store.write() as connection:
                put_state(connection, "published", now)
                for alert in reviews:
                    alerting.report(connection, alert)
            self._published = now
