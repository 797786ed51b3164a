"""tau-bench: a result file is a run, and it or a list of the benchmark's tasks can be a suite's tasks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from assay.config.tables import read_table
from assay.core.errors import InputError
from assay.core.grade import Grade
from assay.core.matching import literal_fields
from assay.core.run import RunBundle
from assay.formats.records import Json, LoggedRun, reward_grade
from assay.formats.task_format import TaskFormat
from assay.tracing.messages import read_messages
from assay.tracing.transcript import transcript_trace

_CHANGES_THE_DATABASE = {
    "airline": (
        "book_reservation",
        "cancel_reservation",
        "send_certificate",
        "update_reservation_baggages",
        "update_reservation_flights",
        "update_reservation_passengers",
    ),
    "retail": (
        "cancel_pending_order",
        "exchange_delivered_order_items",
        "modify_pending_order_address",
        "modify_pending_order_items",
        "modify_pending_order_payment",
        "modify_user_address",
        "return_delivered_order_items",
    ),
}
_WRITES = [tool for tools in _CHANGES_THE_DATABASE.values() for tool in tools]


class _Action(Struct):
    name: str
    kwargs: Json = {}


class _Task(Struct):
    instruction: str
    actions: list[_Action]
    outputs: list[str] = []
    user_id: str | None = None


class _Info(Struct):
    task: _Task | None = None
    reward_info: Json | msgspec.UnsetType | None = msgspec.UNSET
    error: str | None = None


class _Result(Struct):
    task_id: int | str
    reward: float
    info: _Info
    traj: list[Json]
    trial: int | None = None


def told(outputs: Sequence[str]) -> Json:
    loosely = {"within": "replies", "ignore_case": True, "ignore_chars": ",", "whole_numbers": False}
    return {"type": "contains", "value": list(outputs), **loosely}


def expectations(calls: Sequence[Json], outputs: Sequence[str]) -> Json:
    """The benchmark's check, from a transcript alone: exactly the expected changes, and each fact told to the user."""
    changes = [{**call, "params": literal_fields(call["params"])} for call in calls if call["tool"] in _WRITES]
    graders: list[Json] = [{"type": "tool_calls", "required": changes, "only": _WRITES}]
    if outputs:
        graders.append(told(outputs))
    reference = {"calls": list(calls), "output": " ".join(outputs)}
    return {"expected_tools": list(calls), "reference": reference, "graders": graders}


def _definition(task_id: str, task: _Task) -> Json:
    calls = [{"tool": action.name, "params": action.kwargs} for action in task.actions]
    metadata = {"user_id": task.user_id}
    return {"id": task_id, "input": task.instruction, **expectations(calls, task.outputs), "metadata": metadata}


def recognises(record: Json) -> bool:
    return record.keys() >= {"task_id", "reward", "traj"}


def read(records: list[Json]) -> Iterator[RunBundle]:
    results = msgspec.convert(records, list[_Result], strict=False)
    tasks = {str(result.task_id): result.info.task for result in results if result.info.task}
    tools = {action.name for task in tasks.values() for action in task.actions}
    domains = [domain for domain, writes in _CHANGES_THE_DATABASE.items() if tools.intersection(writes)]
    run = LoggedRun("-".join(["tau-bench", *domains]), records, {"source": "tau-bench"})
    for task_id, task in tasks.items():
        run.add_task(_definition(task_id, task))
    seen: Counter[str] = Counter()
    for result in results:
        task_id = str(result.task_id)
        index = seen[task_id] if result.trial is None else result.trial
        seen[task_id] += 1
        messages = read_messages(result.traj)
        for message in messages:
            message.is_error |= message.role == "tool" and message.content.startswith("Error")
        grade, stop = _judged(result)
        run.add_trial(task_id, index, transcript_trace(run.trace_id(task_id, index), messages), [grade], stop)
    yield run.bundle()


def _judged(result: _Result) -> tuple[Grade, str | None]:
    info = result.info
    if info.error is not None:
        return Grade("error", reason=f"the benchmark's runner raised: {info.error}", grader="reward"), "infrastructure"
    if info.reward_info is None and not result.reward:  # its checker runs only if the conversation ends in time
        return reward_grade("reward", 0, reason="the conversation reached the benchmark's step limit"), "max_turns"
    checks = info.reward_info.get("info") if isinstance(info.reward_info, dict) else None
    details = checks if isinstance(checks, dict) else {}
    faults = {"r_actions": "the database did not end as expected", "r_outputs": "an expected fact was not said"}
    reason = "" if result.reward else next((text for key, text in faults.items() if details.get(key) == 0), "")
    return reward_grade("reward", result.reward, details, reason), None


class TauBench(TaskFormat):
    """`input` is the customer's brief, which the benchmark gives to a simulated user."""

    @classmethod
    def recognises(cls, path: Path, first_record: dict[str, Any] | None) -> bool:
        record = first_record or {}
        return recognises(record) or record.keys() >= {"instruction", "actions", "user_id"}

    def tasks(self) -> Iterator[Json]:
        found: dict[str, Json] = {}
        for position, row in enumerate(read_table(self.file).rows):
            try:
                result = msgspec.convert(row.values, _Result, strict=False) if "traj" in row.values else None
                task = result.info.task if result else msgspec.convert(row.values, _Task)
            except msgspec.ValidationError as error:
                raise InputError(f"{row.place}: {error}") from error
            task_id = str(result.task_id if result else row.values.get("task_id", position))
            if task and task_id not in found:
                found[task_id] = _definition(task_id, task)
        return iter(found.values())
