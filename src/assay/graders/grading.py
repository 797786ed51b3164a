"""The one path by which runs, regrading, calibration and monitors get a grade."""

import asyncio
from collections.abc import Sequence
from operator import attrgetter

from assay.core.errors import describe
from assay.core.grade import Grade
from assay.core.values import digest
from assay.graders.base import Evidence, Grader
from assay.graders.components import grade_component
from assay.models.base import Model

_USES_MODEL = attrgetter("uses_model")


def fingerprint(grader: Grader, judge: Model | None) -> str:
    """A judge's fingerprint includes the default model."""
    return digest([grader.fingerprint, judge.fingerprint]) if judge and grader.uses_model else grader.fingerprint


async def grade(grader: Grader, evidence: Evidence) -> Grade:
    """Never raises for a broken grader: that is an `error` grade."""
    try:
        result = await (
            grade_component(grader, grader.component, evidence) if grader.component else grader.grade(evidence)
        )
    except BaseException as error:  # as from `sys.exit`, `pytest.fail` or a cancelled task of the grader's own
        cancelled = isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling()
        if cancelled or isinstance(error, KeyboardInterrupt | GeneratorExit):
            raise
        result = Grade("error", reason=describe(error))
    result.grader, result.fingerprint = grader.label, fingerprint(grader, evidence.judge)
    return result


async def grade_all(graders: Sequence[Grader], evidence: Evidence) -> list[Grade]:
    if len(graders) > 1 and sum(map(_USES_MODEL, graders)) > 1:
        return await asyncio.gather(*(grade(grader, evidence) for grader in graders))
    return [await grade(grader, evidence) for grader in graders]
