"""An agent that is a Python function, called once for each user turn."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

from assay.agents.base import Agent
from assay.config.paths import Entry, File
from assay.core import threads
from assay.core.errors import InputError
from assay.core.values import as_text
from assay.environments.trial import Trial


class PythonAgent(Agent):
    """`options` are passed as keyword arguments. `model`, `scaffold` and `prompts` are recorded as tested."""

    entry: Entry
    options: dict[str, Any] = {}
    model: str | None = None
    scaffold: str = "python"
    prompts: list[File] = []

    @cached_property
    def _call(self) -> tuple[Callable[..., Any], str | None]:
        """The function, and the name of the parameter that takes the trial."""
        function = self.entry.load()
        try:
            signature = inspect.signature(function)
            trial = next((name for name, each in [*signature.parameters.items()][1:] if self._takes_trial(each)), None)
            signature.bind("", **self.options, **({trial: None} if trial else {}))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the agent {self.entry.label} must be a function of (message) or (message, trial): {error}"
            ) from error
        return function, trial

    def _takes_trial(self, parameter: inspect.Parameter) -> bool:
        if parameter.name == "trial" or "Trial" in str(parameter.annotation):
            return True
        needed = parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        return needed and parameter.name not in self.options

    def prepare(self) -> None:
        _ = self._call

    async def reply(self, message: Any, trial: Trial) -> Any:
        function, trial_name = self._call
        keywords = {**self.options, trial_name: trial} if trial_name else self.options
        answer = await threads.call(function, message, **keywords)
        if isinstance(answer, str):
            return answer
        if inspect.isasyncgen(answer):
            return "".join([as_text(chunk) async for chunk in answer])
        if inspect.isgenerator(answer):
            return await threads.in_thread("".join, map(as_text, answer))
        return answer

    def describe(self) -> dict[str, Any]:
        described: dict[str, Any] = {"agent": self.entry.label, "scaffold": self.scaffold}
        prompts = {path.name: path.read_text(encoding="utf-8", errors="replace") for path in self.prompts}
        optional = {"model": self.model or self.options.get("model"), "options": self.options, "prompts": prompts}
        return described | {key: value for key, value in optional.items() if value}
