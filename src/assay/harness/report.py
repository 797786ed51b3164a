"""A run's report, derived from its stored trials."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from assay.core.grade import Verdict
from assay.core.run import Run, RunStatus, TrialResult
from assay.harness.comparison import Comparison, compare_runs
from assay.harness.gates import GateResult, RunVerdict, check_gate, gate_of, worst
from assay.harness.listing import live_status, started_at
from assay.harness.summary import Summary, Totals
from assay.harness.tallies import Counts, Tally, tallies, task_infos
from assay.stats.rates import difference_of
from assay.store import runs
from assay.store.database import Store

_CAUSES_A_TASK = 5


class Failure(Struct, gc=False):
    """Trials of one task that did not pass, for the same reason. `trace` is the first of them."""

    verdict: Verdict
    reason: str
    trace: str
    trials: int = 1


class TaskSummary(Struct, kw_only=True):
    id: str
    intent: str | None
    passed: int = field(name="pass")
    fail: int
    unknown: int
    error: int
    score: float | None
    failures: tuple[Failure, ...]


class HeldOut(Struct):
    """Held-out tasks appear only here. `gap` is the open tasks' pass rate minus theirs."""

    summary: Summary
    open_pass_rate: float | None
    gap: float | None
    gap_low: float | None
    gap_high: float | None


class Report(Summary, kw_only=True):
    """`partial` means that not all planned trials ran. `reasons` explain the verdict, and `notes` qualify figures."""

    run: str
    suite: str
    verdict: RunVerdict
    reasons: list[str]
    status: RunStatus
    partial: bool
    planned_trials: int
    started: str
    tested: dict[str, Any]
    regraded_from: str | None
    gate: list[GateResult]
    comparison: Comparison | None
    cost: dict[str, float | None]
    tracked_metrics: list[str]
    by_intent: dict[str, Summary]
    by_tag: dict[str, Summary]
    by_grader: dict[str, Counts]
    by_task: list[TaskSummary]
    held_out: HeldOut | None
    judges: list[Any]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        as_json: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return {"run": self.run, "verdict": self.verdict} | as_json

    def __repr__(self) -> str:
        return f"<Report {self.run}: {self.verdict}, {self.trials.passed} of {self.trials.scored} scored trials passed>"


class _Gathered:
    """One pass over a run's trials."""

    def __init__(self, store: Store, run: Run, results: Iterable[TrialResult], percentiles_by_slice: bool) -> None:
        tasks = task_infos(store, run)
        each = run.settings.get("trials") or (
            run.planned_trials // max(len(tasks), 1) if run.status != "finished" else 0
        )
        if run.status == "stopped_early":  # the trials that were spared are not missing
            each = 0
        self.whole = Totals(each, percentiles=True)
        self.slices: defaultdict[tuple[str, str], Totals] = defaultdict(lambda: Totals(each, percentiles_by_slice))
        self.by_openness = {False: Totals(each), True: Totals(each)} if any(t.held_out for t in tasks.values()) else {}
        self.notes: Counter[str] = Counter()
        self.spent = {"cost": 0.0, "judge_cost": 0.0, "user_cost": 0.0}
        self.unpriced = 0
        summaries = {}
        for tally in tallies(tasks, results):
            self._add(tally)
            if tally.results and not tally.task.held_out:
                summaries[tally.task.id] = _task_summary(tally)
        self.by_task = [summaries[id] for id in tasks if id in summaries]

    def _add(self, tally: Tally) -> None:
        self.whole.add(tally)
        for key in tally.task.slices():
            self.slices[key].add(tally)
        if self.by_openness:
            self.by_openness[tally.task.held_out].add(tally)
        for result in tally.results:
            if result.notes:
                self.notes.update(set(result.notes))
            if "n_total_tokens" in result.measures or "cost" in result.measures:
                self.unpriced += "cost" not in result.measures
                self.spent["cost"] += result.measures.get("cost", 0)
            for name in ("judge_cost", "user_cost"):
                self.spent[name] += result.measures.get(name, 0)


def _task_summary(tally: Tally) -> TaskSummary:
    causes: dict[tuple[str, str], Failure] = {}
    for result in tally.results:
        if known := causes.get((result.verdict, result.reason)):
            known.trials += 1
        elif result.verdict != "pass":
            causes[result.verdict, result.reason] = Failure(result.verdict, result.reason, result.trace_id)
    counts = tally.counts
    return TaskSummary(
        id=tally.task.id,
        intent=tally.task.intent,
        passed=counts.passed,
        fail=counts.fail,
        unknown=counts.unknown,
        error=counts.error,
        score=tally.score / counts.scored if counts.scored else None,
        failures=tuple(sorted(causes.values(), key=lambda cause: (cause.verdict != "fail", -cause.trials)))[
            :_CAUSES_A_TASK
        ],
    )


def build_report(store: Store, run: Run, results: Sequence[TrialResult] = ()) -> Report:
    """`results` are all of the run's, in stored order, from a caller that has read them already."""
    gate = gate_of(run.settings)
    found = _Gathered(store, run, results or runs.iter_results(store, run.id), bool(gate.intent or gate.tag))
    counts, status = found.whole.counts, live_status(store, run)
    gates = check_gate(gate, found.whole, found.slices)
    against = run.settings.get("against")
    comparison = _against(store, run, against) if against else None
    verdict, reasons = _verdict(run, status, counts, gates, comparison)
    slices = {key: totals.summary() for key, totals in sorted(found.slices.items()) if totals.tasks}
    priced = "cost" in found.whole.sums and not found.unpriced
    return Report(
        **msgspec.structs.asdict(found.whole.summary()),
        run=run.id,
        suite=run.suite,
        verdict=verdict,
        reasons=reasons,
        status=status,
        partial=counts.total < run.planned_trials,
        planned_trials=run.planned_trials,
        started=started_at(run),
        tested=run.tested | {"agent_hash": run.agent_hash, "suite_hash": run.suite_hash},
        regraded_from=run.regraded_from,
        gate=gates,
        comparison=comparison,
        cost={"agent": found.spent["cost"] if priced else None, "judges": found.spent["judge_cost"] or None}
        | ({"user": found.spent["user_cost"]} if found.spent["user_cost"] else {}),
        tracked_metrics=run.settings.get("tracked_metrics", []),
        by_intent={name: summary for (dimension, name), summary in slices.items() if dimension == "intent"},
        by_tag={name: summary for (dimension, name), summary in slices.items() if dimension == "tag"},
        by_grader=_by_grader(store, run),
        by_task=found.by_task,
        held_out=_held_out(found.by_openness),
        judges=_judges(store, run),
        notes=_notes(run, found),
    )


def _against(store: Store, run: Run, against: dict[str, Any]) -> Comparison | None:
    """None where a run file has come without its baseline."""
    baseline = runs.get_run(store, against["run"])
    return compare_runs(store, baseline, run, against["margin"], as_run=True) if baseline else None


def _verdict(
    run: Run, status: RunStatus, counts: Counts, gates: list[GateResult], comparison: Comparison | None
) -> tuple[RunVerdict, list[str]]:
    found: list[tuple[RunVerdict, str]] = [(gate.verdict, gate.message) for gate in gates]
    if comparison:
        found.append((comparison.outcome, comparison.message))
    elif "against" in run.settings:
        found.append(("inconclusive", f"its baseline {run.settings['against']['run']} is not in this store"))
    if counts.total < run.planned_trials:
        cause = run.stop_reason or ("it is still running" if status == "running" else "its process ended")
        done = f"only {counts.total} of {run.planned_trials} trials ran: {cause}"
        settled = (
            status == "stopped_early" and comparison and (comparison.verdict != "undecided" or comparison.no_worse)
        )
        if status == "stopped_early" and comparison and not settled:
            done += ", but with these grades it is not"
        found.append(("pass" if settled else "inconclusive", done))
    if not gates and (counts.too_many_unscored or not counts.scored):
        found.append(("inconclusive", f"{counts.unscored} of {counts.total} trials have no score"))
    verdict = worst([verdict for verdict, _ in found])
    reasons = [message for _, message in sorted(found, key=lambda each: each[0] != verdict)]
    return verdict, reasons or ["there is no gate"]


def _by_grader(store: Store, run: Run) -> dict[str, Counts]:
    verdicts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for grader, _, verdict, count in runs.count_grades(store, run.id):
        verdicts[grader][verdict] += count
    return {grader: Counts.of(counted) for grader, counted in verdicts.items()}


def _held_out(by_openness: dict[bool, Totals]) -> HeldOut | None:
    if not by_openness:
        return None
    hidden, shown = by_openness[True].rate("pass_rate"), by_openness[False].rate("pass_rate")
    if hidden is None or shown is None:
        return HeldOut(by_openness[True].summary(), shown.value if shown else None, None, None, None)
    gap = difference_of(shown, hidden)
    return HeldOut(by_openness[True].summary(), shown.value, gap.value, gap.low, gap.high)


def _judges(store: Store, run: Run) -> list[Any]:
    if not run.graders:
        return []
    from assay.review.reports import judge_reports

    return judge_reports(store, run)


def _notes(run: Run, found: _Gathered) -> list[str]:
    notes = [f"{note} ({count} trials)" for note, count in found.notes.most_common(10)]
    if found.unpriced:
        capped = " and the cost limits did not hold for them" if {"budget", "max_cost"} & run.settings.keys() else ""
        notes.append(f"{found.unpriced} trials used a model with no known price, so their cost is unknown{capped}")
    return notes
