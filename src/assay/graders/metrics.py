"""A trial's metrics, as parts and wholes that a report pools. One that cannot be measured is left out."""

from collections.abc import Sequence

from assay.core.calls import ToolCall
from assay.core.difference import NO_RULES, Rules, canonical
from assay.core.grade import Grade
from assay.core.pairing import pair
from assay.core.task import Task
from assay.graders.base import Evidence, Grader
from assay.graders.call_patterns import CallPattern, pair_by_name, states_params, with_right_params
from assay.graders.components import pooled_metrics
from assay.graders.intent import same_intent, stated_intent
from assay.graders.tool_calls import ToolCalls

Ratios = dict[str, tuple[float, float]]


def trial_ratios(evidence: Evidence, graders: Sequence[Grader], grades: Sequence[Grade]) -> Ratios:
    """A grader's own metric replaces the one of the same name that is counted here."""
    trace, task = evidence.trace, evidence.task
    ratios: Ratios = {}
    if trace.calls_visible:
        calls = trace.tool_calls
        checks = [grader for grader in graders if isinstance(grader, ToolCalls) and not grader.component]
        if (expected := _expected_calls(task, checks)) is not None:
            ratios = _accuracy(expected, calls, checks[0].rules if checks else NO_RULES)
            needed = len(task.reference.calls if task and task.reference and task.reference.calls else expected)
            ratios["step_efficiency"] = min(needed, len(calls)), len(calls)
        ratios["redundant_step_rate"] = _repeats(calls), len(calls)
    if task and task.intent and (stated := stated_intent(trace)) is not None:
        ratios["intent_accuracy"] = int(same_intent(stated, task.intent)), 1
    ratios |= pooled_metrics(grades)
    return {name: ratio for name, ratio in ratios.items() if ratio[1]}


def _expected_calls(task: Task | None, checks: list[ToolCalls]) -> Sequence[CallPattern] | None:
    if task and task.expected_tools is not None:
        return CallPattern.literally(task.expected_tools)
    required = None
    for check in checks:
        if (required := check.required) is not None:
            break
    if task and task.reference and task.reference.calls and not (required and all(map(_states_all, required))):
        return CallPattern.literally(task.reference.calls)
    return required


def _states_all(entry: CallPattern) -> bool:
    """Such an entry knows every accepted value, and a reference only one."""
    return entry.params is not None and isinstance(entry.params.pattern, dict) and "$exact" in entry.params.pattern


def _accuracy(expected: Sequence[CallPattern], calls: list[ToolCall], rules: Rules) -> Ratios:
    correct = len(pair_by_name(expected, calls))
    ratios: Ratios = {"tool_selection_accuracy": (correct, len(calls))}
    if not expected or states_params(expected):
        by_params = with_right_params(expected, calls, rules)
        ratios["parameter_accuracy"] = len(pair(by_params)), len(calls)
        both = zip(expected, by_params, strict=True)
        correct = len(pair([[at for at in places if entry.names(calls[at])] for entry, places in both]))
    ratios["fully_correct_accuracy"], ratios["tool_recall"] = (correct, len(calls)), (correct, len(expected))
    return ratios


def _repeats(calls: list[ToolCall]) -> int:
    """Calls that told the agent nothing new: the tool, the arguments and the result were all seen before."""
    if len({(call.name, call.result if type(call.result) is str else None) for call in calls}) == len(calls):
        return 0
    return len(calls) - len({canonical([call.name, call.arguments, call.result, call.error]) for call in calls})
