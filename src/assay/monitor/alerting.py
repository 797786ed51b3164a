"""Stored alerts, what people do about them, and the trail of both."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, func, select

from assay.core.errors import InputError
from assay.core.times import moment
from assay.monitor.alert import ACTIVE, Action, Alert, State
from assay.store import codec
from assay.store.database import Store, insert_rows
from assay.store.tables.monitor import alert_log, alerts

MONITOR = "monitor"
Event = Action | Literal["raise", "update", "recover", "override", "undelivered"]
_STATES: dict[Action, State] = {"acknowledge": "acknowledged", "resolve": "resolved", "accept": "accepted"}
_REPLACE = "(id) DO UPDATE SET state=excluded.state, body=excluded.body"


class NoSuchAlert(InputError):
    pass


class LogEntry(Struct):
    """`at` is clock time. An override has no `alert`."""

    number: int
    at: datetime
    by: str
    event: Event
    alert: str
    note: str


def log(connection: Connection, by: str, event: Event, alert_id: str = "", note: str = "") -> None:
    number = (connection.scalar(select(func.max(alert_log.c.number))) or 0) + 1
    entry = LogEntry(number, moment(time.time_ns()), by[:200], event, alert_id, note[:2000])
    insert_rows(connection, alert_log, [(number, alert_id, codec.encode(entry))])


def log_after(connection: Connection, number: int) -> list[LogEntry]:
    query = select(alert_log.c.body).where(alert_log.c.number > number).order_by(alert_log.c.number)
    return [codec.decode(body, LogEntry) for body in connection.scalars(query)]


def audit_trail(store: Store, alert_id: str | None = None, limit: int = 200) -> list[LogEntry]:
    """Newest first."""
    query = select(alert_log.c.body).order_by(alert_log.c.number.desc()).limit(limit)
    with store.read() as connection:
        bodies = connection.scalars(query.where(alert_log.c.alert_id == alert_id) if alert_id else query)
        return [codec.decode(body, LogEntry) for body in bodies]


def stored_alerts(connection: Connection, states: Sequence[State] = ACTIVE, limit: int | None = None) -> list[Alert]:
    """Newest first."""
    query = select(alerts.c.body).where(alerts.c.state.in_(states)).order_by(alerts.c.stored_ns.desc()).limit(limit)
    return [codec.decode(body, Alert) for body in connection.scalars(query)]


def list_alerts(store: Store, closed: bool = False, limit: int = 200) -> list[Alert]:
    """Newest first. With `closed`, the resolved and accepted ones too."""
    with store.read() as connection:
        return stored_alerts(connection, (*ACTIVE, "resolved", "accepted") if closed else ACTIVE, limit)


def stored_alert(connection: Connection, alert_id: str) -> Alert | None:
    body = connection.scalar(select(alerts.c.body).where(alerts.c.id == alert_id))
    return codec.decode(body, Alert) if body else None


def find_alert(store: Store, prefix: str) -> Alert:
    """By id or unique prefix."""
    with store.read() as connection:
        query = select(alerts.c.body).where(alerts.c.id.startswith(prefix)).limit(2)
        bodies = connection.scalars(query).all() if prefix.isascii() and prefix.isalnum() else []
    if len(bodies) != 1:
        raise NoSuchAlert(f"{'more than one' if bodies else 'no'} alert has an id that starts with `{prefix}`")
    return codec.decode(bodies[0], Alert)


def _write(connection: Connection, alert: Alert) -> None:
    row = alert.id, alert.kind, alert.state, time.time_ns(), codec.encode(alert)
    insert_rows(connection, alerts, [row], on_conflict=_REPLACE)


def report(connection: Connection, alert: Alert) -> None:
    """Stores an alert that the monitor has raised or changed. What a person has made of it stands."""
    known = stored_alert(connection, alert.id)
    if known and (known.state not in ACTIVE or (alert.state in ACTIVE and alert.message == known.message)):
        return
    event: Event = "raise" if known is None else "update" if alert.state in ACTIVE else "recover"
    if known and event == "update":
        alert.state = known.state
    _write(connection, alert)
    log(connection, MONITOR, event, alert.id, "" if event == "recover" else alert.message)
    if event == "raise" and alert.state not in ACTIVE:  # it came and went between two writes
        log(connection, MONITOR, "recover", alert.id)


def act(store: Store, prefix: str, action: Action, by: str, note: str = "") -> Alert:
    """The monitor follows the trail, so this works whether or not a server is running."""
    alert_id = find_alert(store, prefix).id
    with store.write() as connection:
        alert = stored_alert(connection, alert_id)
        assert alert is not None
        if alert.state == _STATES[action]:
            return alert
        if alert.state not in ACTIVE:
            raise InputError(f"the alert {alert.id} is already {alert.state}")
        if action == "accept" and alert.kind != "drift":
            raise InputError("only a drift can be accepted as normal; resolve this alert, and move its line if need be")
        alert.state = _STATES[action]
        _write(connection, alert)
        log(connection, by, action, alert.id, note)
    return alert
