"""Did a change make the agent better or worse, or is that noise?"""

from collections.abc import Iterator
from math import ceil, fsum
from typing import Any

import msgspec
from msgspec import Struct

from assay.core.errors import InputError
from assay.core.metrics import AMOUNTS
from assay.core.run import Run
from assay.harness.early_stop import Referee
from assay.harness.gates import RunVerdict
from assay.harness.moves import Direction, Move, direction, mean_rate, slice_moves, task_moves
from assay.harness.pairing import Pair, Pairing, load_tallies, pair_up, rate_of
from assay.harness.tallies import Counts
from assay.harness.views.blocks import counted
from assay.stats import paired
from assay.stats.betting import ALPHA_AT_THE_END
from assay.stats.paired import ALPHA
from assay.stats.rates import Estimate
from assay.stats.wording import points
from assay.store import runs
from assay.store.database import Store

_SMALLEST_OF_INTEREST = 0.01
_DEFAULT_EFFECT = 0.05
_SETTINGS = ("trials", "scoring", "threshold", "timeout", "max_turns", "max_tokens", "max_cost", "user")


class Side(Struct):
    """`pass_rate` is the mean over the compared tasks."""

    run: str
    partial: bool
    pass_rate: float | None
    trials: Counts


class Needed(Struct):
    """What would show a true difference of `effect` four times in five: more tasks, or more trials of each."""

    effect: float
    more_tasks: int
    more_trials_per_task: int | None


class AmountChange(Struct):
    baseline: float
    candidate: float
    difference: Estimate | None


class Comparison(Struct, kw_only=True):
    """Candidate minus baseline. `outcome` is what a gate makes of it. `moved` holds only what is beyond noise."""

    verdict: Direction
    difference: Estimate | None
    p_value: float | None
    outcome: RunVerdict
    message: str
    method: str
    tasks: int
    baseline: Side
    candidate: Side
    margin: float | None
    no_worse: bool | None
    needed: Needed | None
    moved: list[Move]
    differing: list[Move]
    metrics: dict[str, AmountChange]
    changes: dict[str, tuple[Any, Any]]
    set_aside: dict[str, list[str]]

    def to_dict(self) -> dict[str, Any]:
        as_json: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return as_json


def compare_runs(
    store: Store, baseline: Run, candidate: Run, margin: float | None = None, as_run: bool = False
) -> Comparison:
    """`as_run` gives the verdict of `--against`, which has already spent most of its 5% on looking early."""
    old, new = load_tallies(store, baseline), load_tallies(store, candidate)
    pairing = pair_up(old, new)
    if not (as_run or pairing.pairs or {"unscored", "not_run"} & pairing.set_aside.keys()):
        hint = "; if only graders changed, `assay regrade` both with one suite" * ("changed" in pairing.set_aside)
        raise InputError(f"the runs {baseline.id} and {candidate.id} have no unchanged task in common{hint}")
    looked = as_run and candidate.settings["against"]["stop_early"]
    tested = _test(store, baseline, candidate, pairing, looked) if pairing.pairs else (None, None, "none")
    difference, p_value, method = tested
    pairs = pairing.pairs
    verdict = direction(difference.value, p_value) if difference and p_value is not None else "undecided"
    no_worse = None if margin is None else bool(difference and difference.low > -margin)
    outcome, message = _outcome(verdict, difference, p_value, margin, no_worse, pairing, as_run)
    moves = task_moves(pairs) + slice_moves(pairs)
    ran = [sum(tally.counts.total for tally in side.values()) for side in (old, new)]
    changes = _changes(baseline, candidate)
    message = "; ".join([message, *_caveats(verdict, len(pairs), moves, changes, looked)])
    if not as_run and candidate.status != "stopped_early" and ran[1] < candidate.planned_trials:
        message += f"; only {ran[1]} of the candidate's {candidate.planned_trials} trials ran"
        outcome = "inconclusive" if margin and outcome == "pass" else outcome
    return Comparison(
        verdict=verdict,
        difference=difference,
        p_value=p_value,
        outcome=outcome,
        message=message,
        method=method,
        tasks=len(pairs),
        baseline=Side(baseline.id, ran[0] < baseline.planned_trials, mean_rate(pairs, 0), pairing.counts[0]),
        candidate=Side(candidate.id, ran[1] < candidate.planned_trials, mean_rate(pairs, 1), pairing.counts[1]),
        margin=margin,
        no_worse=no_worse,
        needed=_needed(pairs, margin) if pairs and verdict == "undecided" and not no_worse else None,
        moved=[move for move in moves if move.verdict != "undecided"],
        differing=[move for move in moves if move.verdict == "undecided" and move.kind == "task"],
        metrics=_amounts(pairs),
        changes=changes,
        set_aside={
            reason: ["(held out)" if task.held_out else task.id for task in tasks]
            for reason, tasks in pairing.set_aside.items()
        },
    )


def _test(store: Store, baseline: Run, candidate: Run, pairing: Pairing, looked: bool) -> tuple[Estimate, float, str]:
    """A run that stopped because it was ahead must not be tested as if its length had been fixed."""
    for run, other, sign in ((candidate, baseline, 1), (baseline, candidate, -1)):
        stopped_on_other = run.status == "stopped_early" and run.settings["against"]["run"] == other.id
        if stopped_on_other and (referee := Referee.of(store, run)):
            for result in runs.iter_results(store, run.id):
                referee.see(result)
            if referee.tasks:
                seen = set(referee.tasks)
                pairing.pairs = [pair for pair in pairing.pairs if pair.task.id in seen]
                found = referee.bets.estimate()
                found = found if sign > 0 else Estimate(-found.value, -found.high, -found.low)
                return found, referee.bets.p_value(), "paired bets, valid under continuous looking"
    tries = [pair.tries for pair in pairing.pairs]
    if looked:
        difference, p_value = paired.paired_difference(tries, ALPHA_AT_THE_END)
        return (
            difference,
            min(1.0, p_value * ALPHA / ALPHA_AT_THE_END),
            "exact paired test, allowing for the early looks",
        )
    return *paired.paired_difference(tries), "exact paired test"


def _outcome(
    verdict: Direction,
    difference: Estimate | None,
    p_value: float | None,
    margin: float | None,
    no_worse: bool | None,
    pairing: Pairing,
    as_run: bool,
) -> tuple[RunVerdict, str]:
    if difference is None:
        return "inconclusive", "no unchanged task has a scored trial in both runs"
    words = {"better": "better than", "worse": "worse than", "undecided": "not shown to differ from"}
    tasks = counted(len(pairing.pairs), "task")
    message = f"{words[verdict]} the baseline: {points(difference)} over {tasks}, p = {p_value:.2g}"
    if margin:
        message += f"; {'' if no_worse else 'not '}shown to be within the margin of {margin * 100:g} points"
    if verdict == "worse" and not no_worse:
        return "fail", message
    for name, counts in zip(("baseline", "candidate"), pairing.counts, strict=True):
        if counts.too_many_unscored:
            return (
                "inconclusive" if as_run or margin else "pass",
                f"{message}; but {counts.unscored} of the {name}'s {counts.total} trials have no score",
            )
    return "inconclusive" if no_worse is False else "pass", message


def _caveats(verdict: Direction, tasks: int, moves: list[Move], changes: dict[str, Any], looked: bool) -> Iterator[str]:
    if verdict == "undecided" and tasks and 2.0 ** (1 - tasks) > (ALPHA_AT_THE_END if looked else ALPHA):
        yield "that is too few tasks to show a difference of any size"
    if verdict != "worse" and (fallen := sum(move.kind == "task" and move.verdict == "worse" for move in moves)):
        yield f"yet {counted(fallen, 'task')} got worse beyond noise"
    if any(key.startswith("graders.") or key in ("scoring", "threshold") for key in changes):
        yield "the runs were graded differently"


def _needed(pairs: list[Pair], margin: float | None) -> Needed:
    differences = [pair.difference for pair in pairs]
    seen = fsum(differences) / len(differences)
    effect = abs(seen + margin if margin and seen > -margin else seen)
    if effect < _SMALLEST_OF_INTEREST:
        effect = _DEFAULT_EFFECT
        while paired.tasks_needed(differences, effect) <= len(pairs):  # these tasks would have shown that much
            effect /= 2
    more_tasks = max(paired.tasks_needed(differences, effect) - len(pairs), 1)
    sides = [tally.counts for pair in pairs for tally in pair]
    noise = fsum(rate_of(side) * (1 - rate_of(side)) / (side.scored - 1) for side in sides if side.scored > 1)
    factor = paired.trials_factor(differences, noise / len(pairs), effect)
    trials = fsum(side.scored for side in sides) / len(sides)
    return Needed(effect, more_tasks, max(ceil(trials * (factor - 1)), 1) if factor else None)


def _amounts(pairs: list[Pair]) -> dict[str, AmountChange]:
    changes = {}
    for name in AMOUNTS:
        both = [pair for pair in pairs if name in pair.baseline.sums and name in pair.candidate.sums]
        if both:
            old, new = ([pair[side].sums[name][0] / pair[side].sums[name][1] for pair in both] for side in (0, 1))
            steps = [after - before for before, after in zip(old, new, strict=True)]
            interval = paired.mean_interval(steps) if len(steps) > 1 else None
            changes[name] = AmountChange(fsum(old) / len(old), fsum(new) / len(new), interval)
    return changes


def _changes(baseline: Run, candidate: Run) -> dict[str, tuple[Any, Any]]:
    old, new = _described(baseline), _described(candidate)
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def _described(run: Run) -> dict[str, Any]:
    described = {"agent code or settings": run.agent_hash[:8] or None}
    settings = {key: run.settings.get(key) for key in _SETTINGS}
    for key, value in (run.tested | settings | {"graders": run.settings.get("graders_used")}).items():
        described |= (
            {f"{key}.{name}": each for name, each in value.items()} if isinstance(value, dict) else {key: value}
        )
    return described
