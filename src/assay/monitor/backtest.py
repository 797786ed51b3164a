"""The monitor over stored traces, in time order. It writes nothing and calls no judge or webhook."""

import asyncio
from collections import OrderedDict

from msgspec import Struct

from assay.graders.grading import fingerprint
from assay.monitor.alarms import Alarms
from assay.monitor.alert import Alert, Reading
from assay.monitor.conversations import Conversations
from assay.monitor.settings import Settings
from assay.monitor.signals import Observation
from assay.monitor.tiers import RuleCounts, Taken, Tiers, record
from assay.store.database import Store
from assay.store.listing import PRODUCTION, TraceFilter, iter_traces
from assay.store.runs import load_grades

_REMEMBERED = 50_000


class Backtest(Struct):
    traces: int
    alerts: list[Alert]
    rules: dict[str, RuleCounts]
    lines: list[Reading]


async def backtest(store: Store, settings: Settings, where: TraceFilter = PRODUCTION) -> Backtest:
    tiers, alarms, conversations = Tiers(settings), Alarms(settings), Conversations()
    turns: OrderedDict[str, Observation] = OrderedDict()
    alerts: dict[str, Alert] = {}
    count = 0
    for count, trace in enumerate(iter_traces(store, where), 1):  # noqa: B007
        await asyncio.sleep(0)  # lets Ctrl-C in, and spent timers out
        taken = await tiers.take(trace)
        observation, found = taken.observation, []
        if taken.to_judge:
            _use_stored_grades(store, settings, taken, tiers)
        for trace_id, complaint in conversations.follow(observation):
            if earlier := turns.pop(trace_id, None):
                earlier.complain(complaint)
                found += alarms.observe(earlier, again=True)
        if observation.conversation:
            turns[trace.id] = observation
            if len(turns) > _REMEMBERED:
                turns.popitem(last=False)
        alerts.update({alert.id: alert for alert in found + alarms.observe(observation)})
    alerts.update({alert.id: alert for alert in alarms.flush()})
    counts = {rule.name: tiers.counts[rule.name] for rule in settings.rules}
    return Backtest(count, list(alerts.values()), counts, alarms.lines.readings())


def _use_stored_grades(store: Store, settings: Settings, taken: Taken, tiers: Tiers) -> None:
    """What the same judge has already said of the trace costs nothing."""
    (stored,) = load_grades(store, "", [taken.observation.trace_id]).values()
    for rule in taken.to_judge:
        wanted = rule.name, fingerprint(rule.grader, settings.judge)
        for given in (each for each in stored if (each.grader, each.fingerprint) == wanted):
            record(taken.observation, given)
            tiers.counts[rule.name].count(given)
