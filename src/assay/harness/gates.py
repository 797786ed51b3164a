"""A run's verdict. It is inconclusive whenever trials without a score could change it."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from assay.core.metrics import AMOUNTS
from assay.harness.summary import Totals
from assay.harness.tallies import MOST_UNSCORED
from assay.stats.rates import Clusters, Estimate
from assay.suites.gate import CURVE, Condition, Gate

RunVerdict = Literal["pass", "fail", "inconclusive"]
_ROUNDING = 1e-9


class GateResult(Struct):
    metric: str
    slice: dict[str, str] | None
    limit: str
    value: float | None
    verdict: RunVerdict
    message: str


def gate_of(settings: Mapping[str, object]) -> Gate:
    if "gate" in settings:
        return Gate.model_validate(settings["gate"])
    strict = settings.get("kind") == "regression" and "against" not in settings
    return Gate.model_validate({"pass_rate": 1.0} if strict else {})


def check_gate(gate: Gate, whole: Totals, slices: Mapping[tuple[str, str], Totals]) -> list[GateResult]:
    return [
        _check(condition, slices.get(condition.slice) if condition.slice else whole, gate.beyond_noise)
        for condition in gate.conditions()
    ]


def worst(verdicts: list[RunVerdict]) -> RunVerdict:
    order: tuple[RunVerdict, ...] = ("fail", "inconclusive")
    return next((verdict for verdict in order if verdict in verdicts), "pass")


def _check(condition: Condition, totals: Totals | None, beyond_noise: bool) -> GateResult:
    def shown(number: float) -> str:
        return f"{number:.4g}" if condition.metric.startswith(AMOUNTS) else f"{number * 100:.4g}%"

    def holds(estimate: Estimate) -> bool:
        lenient = estimate.high if condition.floor else estimate.low
        margin = (lenient if beyond_noise else estimate.value) - condition.limit
        return (margin if condition.floor else -margin) >= -_ROUNDING

    limit = f"{'at least' if condition.floor else 'at most'} {shown(condition.limit)}"
    name = condition.metric + (" for {} {}".format(*condition.slice) if condition.slice else "")
    seen, *extremes = _estimates(condition.metric, totals) if totals else (None,)
    outcomes = {holds(each) if each else None for each in extremes}
    verdict: RunVerdict = "inconclusive"
    if seen is None:
        message = f"{name} could not be measured, and the gate needs {limit}"
    elif outcomes == {True}:
        verdict, message = "pass", f"{name} is {shown(seen.value)}, and the gate needs {limit}"
        message += "" if holds(Estimate(*[seen.value] * 3)) else ", which is within the noise"
    elif outcomes == {False}:
        verdict, message = "fail", f"{name} is {shown(seen.value)}, but the gate needs {limit}"
    else:
        message = f"{name} is {shown(seen.value)}, but trials with no score decide whether it is {limit}"
    where: dict[str, str] | None = dict([condition.slice]) if condition.slice else None
    return GateResult(condition.metric, where, limit, seen.value if seen else None, verdict, message)


def _estimates(metric: str, totals: Totals) -> tuple[Estimate | None, ...]:
    """As measured, then at each extreme that the open trials allow. None is an extreme that cannot be known."""
    if metric == "pass_rate" or CURVE.fullmatch(metric):
        return totals.rate(metric), totals.rate(metric, open_passes=False), totals.rate(metric, open_passes=True)
    unsettled = sum(shape[2] * tasks for shape, tasks in totals.shapes.items())
    if metric == "score":
        return _score(totals.scores, unsettled)
    name, _, percentile = metric.rpartition("_") if metric.endswith(("_p50", "_p95")) else (metric, "", "")
    found = totals.metric(name)
    if found is None:
        return (None,)
    if percentile:
        seen = Estimate(*[getattr(found, percentile)] * 3)
    else:
        seen = Estimate(found.value, *(found.value if end is None else end for end in (found.low, found.high)))
    planned = totals.counts.scored + unsettled
    unmeasured = planned - found.over if name in AMOUNTS else unsettled
    return seen, seen if unmeasured <= MOST_UNSCORED * planned else None


def _score(scores: Clusters, unsettled: int) -> tuple[Estimate | None, ...]:
    if not scores.whole:
        return (None,)
    seen, share = scores.rate(), scores.whole / (scores.whole + unsettled)
    ends = seen.value, seen.low, seen.high
    return seen, *(Estimate(*(end * share + fill * (1 - share) for end in ends)) for fill in (0, 1))
