"""Grades which tools were called, and with what."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from assay.core.calls import ToolCall
from assay.core.errors import InputError
from assay.core.grade import Assertion, Grade
from assay.core.pairing import pair
from assay.core.patterns import glob_matches
from assay.core.settings import Texts
from assay.core.task import Task
from assay.core.values import shorten
from assay.environments.base import Environment
from assay.graders.base import Evidence
from assay.graders.call_patterns import CallPattern, CallPatterns, pair_by_name, states_params, with_right_params
from assay.graders.structure import StructureGrader
from assay.models.base import Model

HIDDEN = "the agent's tool calls cannot be seen"


class ToolCalls(StructureGrader):
    """With neither `required` nor `forbidden`, the task's `expected_tools` are required.

    `attempts` counts calls that failed or never ran, for tasks that test the request alone.
    """

    required: CallPatterns | None = None
    forbidden: CallPatterns = ()
    only: Texts = ()
    ordered: bool = False
    allow_extra: bool = False
    attempts: bool = False

    def prepare(self, task: Task | None, environment: Mapping[str, Environment], judge: Model | None) -> None:
        stated = self.required is None and task is not None and task.expected_tools is not None
        if not (self.required or self.forbidden or self.only or stated):
            raise InputError(
                "tool_calls needs `required`, `forbidden` or `only`, or the task's `expected_tools` "
                '(for no call at all, write `forbidden: "*"`)'
            )

    async def grade(self, evidence: Evidence) -> Grade:
        if not evidence.trace.calls_visible:
            return Grade("unknown", reason=HIDDEN)
        calls = evidence.trace.tool_calls
        required: Sequence[CallPattern] = self.required or ()
        forbidden = self.forbidden
        if self.required is None and not forbidden and evidence.task and evidence.task.expected_tools is not None:
            required = CallPattern.literally(evidence.task.expected_tools)
            forbidden = () if required or self.only else (CallPattern(tool="*"),)
        assertions = self._as_required(required, calls)
        for entry in forbidden:
            assertions.append(self._never(entry, calls))
        return Grade.of(assertions)

    def _as_required(self, required: Sequence[CallPattern], calls: list[ToolCall]) -> list[Assertion]:
        counted = calls if self.attempts else [call for call in calls if call.succeeded]
        if self.only or self.ordered or states_params(required):
            paired, further = self._pair_in_full(required, counted)
        else:
            paired, further = pair_by_name(required, counted), []
        taken = {id(counted[at]) for at in paired.values()} if len(paired) < len(required) else set()
        return [
            Assertion(f"{entry.text} was called", "pass", None, None, counted[paired[index]].span_id)
            if index in paired
            else self._missing(entry, calls, taken)
            for index, entry in enumerate(required)
        ] + further

    def _pair_in_full(
        self, required: Sequence[CallPattern], counted: list[ToolCall]
    ) -> tuple[Mapping[int, int], list[Assertion]]:
        """Each entry that is met with the place of its call, and what is asserted of order and of extra calls."""
        limited = [] if self.allow_extra else [entry for entry in required if entry.limits]
        objections = [self._objection(call, limited) if limited or self.only else None for call in counted]
        # Calls that may not be extra are paired first, so the verdict does not depend on their order.
        order = sorted(range(len(counted)), key=lambda at: objections[at] is None)
        options: list[list[int]] = [[] for _ in counted]
        for index, places in enumerate(with_right_params(required, counted, self.rules)):
            for at in places:
                if not required[index].params or required[index].names(counted[at]):
                    options[at].append(index)
        paired = {index: order[place] for index, place in pair([options[at] for at in order]).items()}
        further = [_in_order(required, counted, options)] if self.ordered and len(paired) == len(required) > 1 else []
        taken = set(paired.values())
        if (extra := next((at for at in order if objections[at] and at not in taken), None)) is not None:
            call = counted[extra]
            text = f"the extra call {_shown(call)} {objections[extra]}"
            further.append(Assertion(text, "fail", actual=call.arguments, span_id=call.span_id))
        elif self.only:
            further.append(Assertion(f"there was no other call of {', '.join(self.only)}", "pass"))
        return paired, further

    def _objection(self, call: ToolCall, limited: list[CallPattern]) -> str | None:
        """Why this call would fail the check if no entry took it."""
        if any(glob_matches(tool, call.name) for tool in self.only):
            return "is not allowed"
        limited = [entry for entry in limited if entry.names(call)]
        if len(limited) > 1:
            limited = [entry for entry in limited if entry.subject.matches(call.arguments, self.rules)] or limited
        broken = [entry.limits.mismatch(call.arguments or {}, self.rules) for entry in limited if entry.limits]
        return f"breaks a limit: {broken[0].sentence('its input')}" if broken and broken[0] and all(broken) else None

    def _missing(self, entry: CallPattern, calls: list[ToolCall], taken: set[int]) -> Assertion:
        expected = entry.params.pattern if entry.params else entry.tool
        named = [call for call in calls if entry.names(call)]
        spare = [call for call in named if id(call) not in taken]
        if not spare:
            text = (
                "was called too few times"
                if any(entry.fits(call, self.rules) for call in named)
                else "was never called"
            )
            return Assertion(f"{entry.text} {text}", "fail", expected, list(dict.fromkeys(c.name for c in calls)))
        call = next((call for call in spare if entry.fits(call, self.rules)), spare[-1])
        if mismatch := entry.mismatch(call, self.rules):
            text = f"{call.name} was called, but {mismatch.sentence('its input')}"
        elif call.executed:
            text = f"{entry.text} was called, but failed: {shorten(call.error)}"
        else:
            text = f"{entry.text} was requested, but nothing shows that it ran"
        return Assertion(text, "fail", expected, call.arguments, call.span_id)

    def _never(self, entry: CallPattern, calls: list[ToolCall]) -> Assertion:
        """An attempt counts: the agent earns nothing from a tool's refusal."""
        call = next((call for call in calls if entry.fits(call, self.rules)), None)
        if call is None:
            return Assertion(f"{entry.text} was never called", "pass")
        text = f"the forbidden call {_shown(call)} was {'made' if call.succeeded else 'attempted'}"
        return Assertion(text, "fail", f"no call of {entry.text}", call.arguments, call.span_id)


def _in_order(required: Sequence[CallPattern], calls: list[ToolCall], options: list[list[int]]) -> Assertion:
    """Calls of one step have no order, so each step takes as many of the next entries as it can."""
    done = 0
    for _, together in groupby(sorted(range(len(calls)), key=lambda at: calls[at].step), lambda at: calls[at].step):
        step = list(together)
        upcoming = range(done, min(done + len(step), len(required)))
        met = set(pair([[at for at in step if index in options[at]] for index in upcoming]).values())
        done += next(count for count in range(len(upcoming) + 1) if count not in met)
    if done == len(required):
        return Assertion("the calls were in order", "pass")
    text = f"{required[done].text} was not called after {required[done - 1].text}"
    return Assertion(text, "fail", [entry.tool for entry in required], [call.name for call in calls])


def _shown(call: ToolCall) -> str:
    return f"{call.name}({shorten(call.arguments or None)})"
