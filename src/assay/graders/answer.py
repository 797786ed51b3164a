"""What the graders of an agent's words share."""

import unicodedata
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import model_validator

from assay.core.errors import InputError
from assay.core.grade import Grade
from assay.core.task import Task
from assay.core.trace import Trace
from assay.environments.base import Environment
from assay.graders.base import Evidence, Grader
from assay.models.base import Model


class AnswerGrader(Grader):
    """Reads the final answer or, `within: replies`, all that the assistant said."""

    within: Literal["answer", "replies"] = "answer"

    @property
    def subject(self) -> str:
        if self.component:
            return f"the output of {self.component}"
        return "the answer" if self.within == "answer" else "the assistant's text"

    def text(self, trace: Trace) -> str:
        if self.within == "answer":
            return trace.output
        return "\n".join(each.content for each in trace.messages if each.role == "assistant" and each.content)


def answer_span(trace: Trace) -> str | None:
    return trace.root.id if trace.root else None


class ValueGrader(AnswerGrader):
    """Compares with `value`, or else with the task's `expected_output`."""

    value: Any = None
    ignore_case: bool = False
    ignore_chars: str = ""

    @model_validator(mode="after")
    def _usable_value(self) -> Self:
        if self.value is not None:
            self.check_value(self.value)
        return self

    def check_value(self, value: Any) -> None:
        """Raises `ValueError` for a value that every answer would meet, or none."""
        for item in (value or [""]) if isinstance(value, list) else [value]:
            if item is None or (isinstance(item, str) and not self.fold(item).strip()):
                raise ValueError("the expected value is empty")

    def prepare(self, task: Task | None, environment: Mapping[str, Environment], judge: Model | None) -> None:
        if self.value is None:
            try:
                self._from_task(task)
            except ValueError as error:
                raise InputError(f"{self.label}: {error}") from None

    def _from_task(self, task: Task | None) -> Any:
        expected = None if task is None else task.expected_output
        if expected is None or expected == "":
            raise ValueError("it has no `value`, and there is no `expected_output` to take its place")
        self.check_value(expected)
        return expected

    async def grade(self, evidence: Evidence) -> Grade:
        try:
            expected = self._from_task(evidence.task) if self.value is None else self.value
        except ValueError as error:
            return Grade("unknown", reason=str(error))
        return await self.compare(expected, self.text(evidence.trace), answer_span(evidence.trace))

    @abstractmethod
    async def compare(self, expected: Any, text: str, span_id: str | None) -> Grade: ...

    def fold(self, text: str, case: bool = True) -> str:
        """Without the differences that do not count."""
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
        if self.ignore_chars:
            text = text.translate(dict.fromkeys(map(ord, self.ignore_chars)))
        return text.casefold() if self.ignore_case and case else text
