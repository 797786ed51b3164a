"""From what an agent did to the trial's result. Running and regrading share this."""

from collections.abc import Sequence

from assay.core.grade import Grade
from assay.core.run import TrialRecord, TrialResult
from assay.graders.base import Evidence
from assay.graders.grading import grade_all
from assay.graders.metrics import trial_ratios
from assay.graders.scoring import decide
from assay.harness.attempt import Attempt
from assay.harness.measures import measure, user_amounts
from assay.harness.setup import Setup
from assay.store.database import Store


def evidence_of(setup: Setup, attempt: Attempt, index: int, store: Store | None) -> Evidence:
    return Evidence(attempt.trace, attempt.outcome, setup.task, setup.environment, setup.judge, store, index=index)


async def assess(setup: Setup, attempt: Attempt, index: int, store: Store | None) -> TrialRecord:
    evidence = evidence_of(setup, attempt, index, store)
    return conclude(setup, attempt, evidence, [] if attempt.broken else await grade_all(setup.graders, evidence))


def conclude(setup: Setup, attempt: Attempt, evidence: Evidence, grades: Sequence[Grade]) -> TrialRecord:
    trace = attempt.trace
    result = TrialResult(setup.task.id, evidence.index, trace.id, "error", reason=attempt.reason, stop=attempt.stop)
    result.measures, result.notes, result.started_ns = measure(trace, grades), attempt.outcome.notes, trace.start_ns
    if attempt.outcome.details:
        result.measures |= user_amounts(attempt.outcome)
    if not attempt.broken:
        result.verdict, score, reason = decide(setup.graders, grades, setup.scoring, setup.threshold or 1)
        if attempt.stop:
            result.verdict = "fail"
        else:
            result.reason = reason
        if result.verdict in ("pass", "fail"):
            result.score = float(result.verdict == "pass") if score is None else score
        result.ratios = trial_ratios(evidence, setup.graders, grades)
    return TrialRecord(result, trace, attempt.outcome, list(grades))
