"""From a trial's grades to its verdict and score."""

from collections.abc import Sequence
from typing import Literal

from assay.core.grade import Grade, Verdict, all_of
from assay.graders.base import Grader

Scoring = Literal["binary", "weighted", "hybrid"]
ROUNDING = 1e-9
_REASONS_SHOWN = 3


def must_pass(grader: Grader, scoring: Scoring) -> bool:
    return grader.must_pass is not False if scoring == "binary" else scoring == "hybrid" and bool(grader.must_pass)


def decide(
    graders: Sequence[Grader], grades: Sequence[Grade], scoring: Scoring, threshold: float
) -> tuple[Verdict, float | None, str]:
    """The verdict, the score and the reason. The score is the weighted mean of the graders that answered."""
    earned = answered = total = 0.0
    required = []
    for grader, grade in zip(graders, grades, strict=True):
        total += (weight := grader.weight)
        if grade.score is not None:
            answered += weight
            earned += weight * grade.score
        if must_pass(grader, scoring):
            required.append(grade)
    verdict = all_of([grade.verdict for grade in required])
    reason = "" if verdict == "pass" else _reasons(required, verdict)
    if scoring != "binary" and earned / total < threshold - ROUNDING and verdict != "fail":
        weighed = [grade for grader, grade in zip(graders, grades, strict=True) if grader.weight]
        if (earned + total - answered) / total < threshold - ROUNDING:
            verdict = "fail"
            reason = f"the score {earned / answered:.3g} is under {threshold:g}\n{_reasons(weighed, 'fail')}".strip()
        else:  # the graders that did not answer would decide it
            verdict = all_of([verdict, *(grade.verdict for grade in weighed if not grade.scored)])
            reason = _reasons(grades, verdict)
    return verdict, earned / answered if answered else None, reason


def _reasons(grades: Sequence[Grade], verdict: Verdict) -> str:
    reasons = [f"{grade.grader}: {text}" for grade in grades if grade.verdict == verdict for text in _causes(grade)]
    more = f" (and {len(reasons) - _REASONS_SHOWN} more)" if len(reasons) > _REASONS_SHOWN else ""
    return "; ".join(reasons[:_REASONS_SHOWN]) + more


def _causes(grade: Grade) -> list[str]:
    texts = [each.text for each in grade.assertions if each.verdict == grade.verdict]
    return texts if grade.reason in texts else [grade.reason or next(iter(texts), grade.verdict)]
