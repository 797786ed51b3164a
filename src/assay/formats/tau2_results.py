"""A tau2-bench result file as a run."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from assay.core.grade import Grade
from assay.core.run import RunBundle
from assay.core.span import Event, Usage
from assay.core.times import time_ns
from assay.core.trace import Trace
from assay.core.values import as_text
from assay.formats.records import Json, LoggedRun, reward_grade
from assay.formats.tau_bench import expectations
from assay.tracing.messages import read_messages, read_reply
from assay.tracing.transcript import Transcript
from assay.tracing.usage import read_usage

_STOPS = {"max_steps": "max_turns", "too_many_errors": "max_errors", "timeout": "timeout", "agent_error": "crashed"}
_RENUMBERED = (
    "The file's simulations do not belong to the tasks whose ids they carry, so its tasks were left out: "
    "the rewards stand, but cannot be paired with another run's by task."
)


class _Simulation(Struct):
    task_id: str | int
    messages: list[Json] | None = None
    trial: int | None = None
    termination_reason: str = ""
    reward_info: Json | None = None


def recognises(record: Json) -> bool:
    return record.keys() >= {"info", "tasks", "simulations"}


def read(records: list[Json]) -> Iterator[RunBundle]:
    for record in records:
        info = record["info"]
        domain, agent = info["environment_info"]["domain_name"], info["agent_info"]
        tested = {"source": "tau2-bench", "agent": agent.get("implementation"), "model": agent.get("llm")}
        run = LoggedRun(f"tau2-bench-{domain}", record, tested, time_ns(record.get("timestamp")))
        simulations = msgspec.convert(record["simulations"], list[_Simulation], strict=False)
        if _renumbered(record["tasks"], simulations):
            run.notes = [_RENUMBERED]
        else:
            for task in record["tasks"]:
                run.add_task(_definition(task, domain))
        for simulation in simulations:
            task_id, index = str(simulation.task_id), simulation.trial or 0
            trace = _trace(run.trace_id(task_id, index), simulation.messages or [], agent.get("llm"))
            grade, stop = _judged(simulation)
            run.add_trial(task_id, index, trace, [grade], stop)
        yield run.bundle(len(record["tasks"]) * info.get("num_trials", 1))


def _renumbered(tasks: list[Json], simulations: list[_Simulation]) -> bool:
    """Whether a reward was given for actions that are not those of the task that it names."""
    actions = {str(task["id"]): (task.get("evaluation_criteria") or {}).get("actions") or [] for task in tasks}
    return any(
        check["action"]["action_id"] not in [action["action_id"] for action in actions.get(str(simulation.task_id), [])]
        for simulation in simulations
        for check in (simulation.reward_info or {}).get("action_checks") or []
    )


def _definition(task: Json, domain: str) -> Json:
    criteria = task.get("evaluation_criteria") or {}
    actions = [action for action in criteria.get("actions") or [] if action.get("requestor") != "user"]
    calls = [{"tool": action["name"], "params": action["arguments"]} for action in actions]
    # Other domains are judged by the state of the user's own device, which a transcript does not show.
    checkable = domain in ("airline", "retail")
    expected = expectations(calls, criteria.get("communicate_info") or []) if checkable else {"expected_tools": calls}
    return {"id": str(task["id"]), "input": task["user_scenario"]["instructions"], **expected}


def _judged(simulation: _Simulation) -> tuple[Grade, str | None]:
    info, ending = simulation.reward_info, simulation.termination_reason
    if info is None or ending == "infrastructure_error":
        reason = f"the benchmark gave no reward ({ending or 'no reason given'})"
        return Grade("error", reason=reason, grader="reward"), "infrastructure"
    parts = info.get("reward_breakdown") or {}
    failed = ", ".join(name for name, reward in parts.items() if reward < 1)
    reason = f"it ended with {ending}" if ending in _STOPS else failed and f"the benchmark's {failed} check failed"
    return reward_grade("reward", info["reward"], parts, reason), _STOPS.get(ending)


def _trace(trace_id: str, logged: list[Json], model: str | None) -> Trace:
    transcript = Transcript(trace_id, "conversation")
    for entry in (each for group in logged for each in group.get("tool_messages") or [group]):
        at = time_ns(entry.get("timestamp"))
        if entry.get("requestor") == "user" or (entry["role"] == "user" and entry.get("tool_calls")):
            # What the simulated user did with their own tools is not the agent's work.
            transcript.root.events += (Event("user_tool", at, {"message": as_text(entry)}),)
            continue
        raw = read_reply(entry.get("raw_data"))
        usage = replace(read_usage(entry.get("usage")) or Usage(), cost=entry.get("cost"))
        for message in read_messages(entry):
            if message.role == "assistant" and raw:
                message.reasoning = message.reasoning or raw.reasoning
            transcript.add(message, at, usage if usage.total_tokens else None, model)
    return transcript.trace()
