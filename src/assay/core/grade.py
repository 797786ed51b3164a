"""A grader's answer. A missing measurement is `unknown` or `error`, and has no score."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from msgspec import Struct

from assay.core.span import Usage

Verdict = Literal["pass", "fail", "unknown", "error"]
VERDICTS: tuple[Verdict, ...] = ("pass", "fail", "unknown", "error")


class Assertion(Struct, omit_defaults=True):
    text: str
    verdict: Verdict
    expected: Any = None
    actual: Any = None
    span_id: str | None = None

    @classmethod
    def check(
        cls, text: str, holds: bool, expected: Any = None, actual: Any = None, span_id: str | None = None
    ) -> "Assertion":
        return cls(text, "pass" if holds else "fail", expected, actual, span_id)


class Grade(Struct, omit_defaults=True):
    """`metrics` are counted parts and wholes, which a report pools over trials. `usage` is a judge's own."""

    verdict: Verdict
    score: float | None = None
    reason: str = ""
    assertions: list[Assertion] = []
    metrics: dict[str, tuple[float, float]] = {}
    details: dict[str, Any] = {}
    usage: Usage | None = None
    grader: str = ""
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if self.verdict not in VERDICTS:
            raise ValueError(f"a verdict is one of {', '.join(VERDICTS)}, not {self.verdict!r}")
        if not self.scored:
            self.score = None
        elif self.score is None:
            self.score = float(self.verdict == "pass")
        elif not 0 <= self.score <= 1:
            raise ValueError(f"a score is from 0 to 1, not {self.score!r}")

    @property
    def scored(self) -> bool:
        return self.verdict in ("pass", "fail")

    @classmethod
    def of(cls, assertions: Sequence[Assertion], **fields: Any) -> "Grade":
        """Every assertion must hold, and the score is the share that did. With none, nothing was measured."""
        verdicts = [assertion.verdict for assertion in assertions]
        if not verdicts:
            return cls("unknown", reason="there was nothing to check", **fields)
        if verdicts.count("pass") == len(verdicts):
            return cls("pass", 1.0, "", list(assertions), **fields)
        verdict = all_of(verdicts)
        reason = next((each.text for each in assertions if each.verdict == verdict), "")
        return cls(verdict, verdicts.count("pass") / len(verdicts), reason, list(assertions), **fields)


def all_of(verdicts: Sequence[Verdict]) -> Verdict:
    """One failure settles it, whatever else is missing."""
    for verdict in ("fail", "error", "unknown"):
        if verdict in verdicts:
            return verdict
    return "pass"


def spent(grades: Iterable[Grade]) -> Usage | None:
    """What their judges used, or None if none was asked."""
    used = [grade.usage for grade in grades if grade.usage]
    return Usage.sum(used) if used else None
