"""The monitor's results as blocks, for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from assay.core.values import shorten
from assay.harness.views.blocks import Block, Grid, Item, Items, Lines, counted
from assay.monitor.alert import ACTIVE, Alert, Reading
from assay.monitor.alerting import LogEntry
from assay.monitor.backtest import Backtest
from assay.monitor.coverage import Coverage
from assay.monitor.experiments import Experiment
from assay.monitor.inbox import Inbox
from assay.monitor.overview import Overview
from assay.monitor.signals import family, show
from assay.monitor.tiers import RuleCounts
from assay.stats.rates import Estimate
from assay.stats.wording import NOTHING, percent

_STAGES = ("seen", "matched", "sampled", "graded", "passed", "failed", "unknown", "errors", "skipped")
_SHOWN = 30


def alert_list(alerts: Sequence[Alert], footer: str = "") -> Items:
    items = []
    for alert in alerts:
        tone = "pass" if alert.state not in ACTIVE else "fail" if alert.kind in ("drift", "stop") else "unknown"
        aside = f"{alert.agent}  {alert.state}  raised {alert.raised_at:%Y-%m-%d %H:%M} UTC".strip()
        traces = {"Examples": alert.examples, "Normal": alert.normal}
        detail = [alert.message, *(f"{name}: {' '.join(ids[:3])}" for name, ids in traces.items() if ids)]
        items.append(Item(f"{alert.kind} {alert.id}", tone, aside, "\n".join(detail)))
    return Items("", items, footer)


def trail(entries: Sequence[LogEntry]) -> Grid:
    rows = [[f"{each.at:%Y-%m-%d %H:%M:%S}", each.by, each.event, each.alert, shorten(each.note)] for each in entries]
    return Grid("Audit trail", ["Time (UTC)", "by", "event", "alert", "note"], rows)


def _rules(counts: Mapping[str, RuleCounts]) -> Iterator[Block]:
    rows = [[name, *(f"{getattr(each, stage):,}" for stage in _STAGES)] for name, each in counts.items()]
    yield Grid("Rules", ["Rule", *_STAGES], rows)
    idle = [
        f"{name} has matched nothing: {each.last_mismatch}"
        for name, each in counts.items()
        if each.seen and not each.matched
    ]
    yield Lines(
        "", idle + [f"{name} last broke with: {each.last_error}" for name, each in counts.items() if each.last_error]
    )


def _lines(readings: Sequence[Reading]) -> Grid:
    rows = [
        [
            each.line,
            " ".join(filter(None, (each.agent, each.intent))),
            f"{each.kind} {each.side} {show(each.metric, each.limit)}",
            NOTHING if each.value is None else show(each.metric, each.value),
            str(each.traces),
            "tripped" if each.tripped else "",
        ]
        for each in sorted(readings, key=lambda each: not each.tripped)[:_SHOWN]
    ]
    return Grid("Lines", ["Line", "for", "limit", "now", "traces", ""], rows)


def backtest_view(result: Backtest) -> Iterator[Block]:
    yield Lines("", [f"{counted(result.traces, 'trace')} gave {counted(len(result.alerts), 'alert')}."])
    yield alert_list(
        result.alerts, "`assay show TRACE` prints a trace, and `assay promote TRACE --to SUITE` makes it a task."
    )
    yield from _rules(result.rules)
    yield _lines(result.lines)


def overview_view(now: Overview) -> Iterator[Block]:
    today, jobs = now.days[0], ", ".join(f"{count:,} {kind}" for kind, count in now.jobs.items()) or "none"
    unpriced = f" {today.unpriced:,} had no known price." if today.unpriced else ""
    spending = f"${today.spent:.2f} of ${now.budget_usd:.2f} and {today.started:,} of {now.budget_grades:,} grades"
    read = f"{counted(now.traces, 'trace')} read, {now.waiting:,} waiting. Jobs: {jobs}."
    yield Lines("", [read, f"Judges today: {spending}.{unpriced}"])
    yield from _rules({rule.name: rule.counts for rule in now.rules if rule.counts})
    yield _lines(now.lines)


def inbox_view(found: Inbox) -> Iterator[Block]:
    yield Lines(
        "", [f"{counted(found.total, 'trace')} with negative feedback, in {counted(len(found.groups), 'group')}."]
    )
    rows = [
        [str(len(each.traces)), each.intent, shorten(each.question, 60), ", ".join(each.complaints), each.traces[0]]
        for each in found.groups[:_SHOWN]
    ]
    yield Grid("", ["Traces", "intent", "question", "feedback", "newest"], rows)


def coverage_view(found: Coverage) -> Iterator[Block]:
    yield Lines(
        "",
        [f"{percent(found.untested)} of {counted(found.traces, 'trace')} are of a kind with no task in {found.suite}."],
    )
    rows = [
        [each.intent or NOTHING, percent(each.share), str(each.tasks), shorten(each.question, 60), each.example]
        for each in found.rows[:_SHOWN]
    ]
    yield Grid("", ["Intent", "traffic", "tasks", "example", "trace"], rows)


def _ranged(signal: str, estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None:
        return NOTHING
    form = f"{sign}.1%" if family(signal).unit is None else f"{sign}.4g"
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def experiment_view(found: Experiment) -> Iterator[Block]:
    users = ", ".join(f"{variant} {count:,}" for variant, count in found.split.users.items())
    check = "fits the intended shares" if found.split.expected else "cannot be checked, as no shares were stated"
    yield Lines(
        found.name,
        [
            f"Users: {users}.",
            f"Do not trust this: {found.split.problem}." if found.split.problem else f"The split {check}.",
        ],
    )
    rows = [
        [
            signal,
            each.variant,
            f"{each.users:,}",
            _ranged(signal, each.interval) if each.interval else show(signal, each.mean),
            _ranged(signal, each.difference, "+"),
            each.verdict,
        ]
        for signal, outcomes in found.outcomes.items()
        for each in outcomes
    ]
    yield Grid("", ["Signal", "variant", "users", "mean", f"against {found.control}", ""], rows)
