"""Turns a production trace into a task of a suite."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct

from assay.config.yaml_files import dump_yaml
from assay.core.errors import InputError
from assay.core.personal import PersonalData
from assay.core.span import Span
from assay.core.times import moment
from assay.core.trace import Trace
from assay.core.values import as_text, digest
from assay.monitor.drafting import draft_graders
from assay.monitor.feedback import complaint
from assay.monitor.inbox import take_out
from assay.monitor.records import load_observations
from assay.store.database import Store
from assay.store.listing import TraceFilter, iter_traces
from assay.store.runs import list_runs
from assay.suites.editing import add_task_file
from assay.suites.suite import Suite, load_suite
from assay.tracing.conventions import own

FOLDER = "promoted"
_TRIALS_READ = 300
CAUTION = (
    'Only `trial.call` and `@assay.observe(kind="tool")` tools are replayed. '
    "Any other tool, and any unrecorded call, runs for real."
)
_HEADER = f"""\
# Promoted from production, with personal data masked.
# {CAUTION}
# The graders are drafts, so check them:
"""


class Promoted(Struct):
    """`why` gives the reason for each drafted grader, and then anything else to check."""

    task: str
    trace: str
    file: str
    graders: list[dict[str, Any]]
    why: list[str]


class TaskFile(Struct):
    task: dict[str, Any]
    why: list[str]

    @property
    def text(self) -> str:
        notes = ("".join(each if each.isprintable() else " " for each in line) for line in self.why)
        return _HEADER + "".join(f"# - {note}\n" for note in notes) + dump_yaml({"task": self.task})


def draft_task(
    store: Store,
    trace: Trace,
    personal: PersonalData | None = None,
    suite: Suite | None = None,
    task_id: str | None = None,
) -> TaskFile:
    personal = personal or PersonalData()
    first, *later = _user_turns(trace)
    with store.read() as connection:
        seen = load_observations(connection, [trace.id]).get(trace.id)
    drafts = draft_graders(
        store, trace, bool(complaint(trace) or (seen and seen.complaint)), bool(suite and suite.judge)
    )
    why = [why for _, why in drafts]
    texts = {key: each for key, each in first.items() if isinstance(each, str)} if isinstance(first, dict) else {}
    if texts and suite and suite.tasks and all(isinstance(each.input, str) for each in suite.tasks):
        # Given all of a function's arguments as its message, this suite's agent would fail for the wrong reason.
        first = texts[key := max(texts, key=lambda key: (not texts[key].isascii(), " " in texts[key], len(texts[key])))]
        why.append(f"The suite's inputs are texts, so of the agent's arguments this keeps only `{key}`.")
    if live := _would_run_for_real(store, trace, suite):
        why.append(
            f"This task is a draft, and is in no run: the suite's agent would call {', '.join(live)} for real, with "
            'this customer\'s request. Add `@assay.observe(kind="tool")` or accept that, then remove `draft: true`.'
        )
    calls = [
        {"tool": call.name}
        | ({"params": call.arguments} if isinstance(call.arguments, dict) else {})
        | ({"result": call.result} if call.error is None else {"error": call.error})
        for call in trace.tool_calls
        # A source that keeps no content has a call's name and nothing to replay.
        if call.executed and (call.result is not None or call.error is not None or call.arguments is not None)
    ]
    content = {
        "input": first,
        "turns": later,
        "intent": seen.intent if seen else trace.intent,
        "coverage": "failure",
        "tags": ["promoted"],
        "environment": {"replay": {"unrecorded": "live", "calls": calls}} if calls else None,
        "graders": [grader for grader, _ in drafts],
        "draft": bool(live),
    }
    origin = {"trace": trace.id, "agent": trace.labels.get("agent"), "at": moment(trace.start_ns).isoformat()}
    task = {
        "id": task_id or _task_id(trace, personal),
        **personal.mask({key: value for key, value in content.items() if value}),
        "metadata": {key: value for key, value in origin.items() if value},
    }
    return TaskFile(task, personal.mask(why))


def _would_run_for_real(store: Store, trace: Trace, suite: Suite | None) -> list[str]:
    """The trace's tools that are out of a replay's reach, going by how the agent made calls in the suite's last run."""
    runs = list_runs(store, suite.name, limit=1) if suite else []
    trials = list(islice(iter_traces(store, TraceFilter(run=runs[0].id)), _TRIALS_READ)) if runs else []
    called = {call.name for each in trials for call in each.tool_calls if call.executed}
    reached = {span.name for each in trials for span in each.spans if _is_ours(span)}
    if called <= reached:
        return []
    reached |= {span.name for span in trace.spans if _is_ours(span)} - called
    return sorted({call.name for call in trace.tool_calls if call.executed} - reached)


def _is_ours(span: Span) -> bool:
    """Whether it is a call that went through Assay. A framework's own span has its convention's attributes."""
    return span.kind == "tool" and (not span.attributes or own.KIND in span.attributes)


def _task_id(trace: Trace, personal: PersonalData) -> str:
    name = re.sub(r"\W+", "-", personal.mask(trace.intent or "trace").lower()).strip("-")[:40]
    return f"{name or 'trace'}-{digest(trace.id.encode())[:8]}"


def _user_turns(trace: Trace) -> list[Any]:
    turns = [span.input for span in trace.spans if span.kind == "turn" and span.input is not None]
    said = [message.content for message in trace.messages if message.role == "user"]
    root = trace.root
    # An observed function's one argument is the message itself.
    given = root.input if root and root.kind != "model" else None
    if isinstance(given, dict) and len(given) == 1:
        (given,) = given.values()
    if given is not None and not turns and len(said) <= 1:
        said = [given]
    found = turns or said or [trace.input if root is None or root.kind == "model" else None]
    if found[0] in ("", None):
        raise InputError(f"the trace {trace.id} has no input, so it cannot become a task; is content being recorded?")
    return [found[0], *(as_text(each) for each in found[1:])]


def promote(
    store: Store, trace: Trace, location: str | Path, personal: PersonalData | None = None, task_id: str | None = None
) -> Promoted:
    """Writes the task beside the suite, and names its folder in the suite if that does not take it in already."""
    suite = load_suite(location)
    assert suite.path
    if known := next((each for each in suite.tasks if (each.metadata or {}).get("trace") == trace.id), None):
        raise InputError(f"the trace {trace.id} has been promoted already: {known.place}")
    draft = draft_task(store, trace, personal, suite, task_id)
    task = draft.task
    if any(each.id == task["id"] for each in suite.tasks):
        raise InputError(f"there is already a task `{task['id']}`; give another with --id")
    path = add_task_file(suite.path, FOLDER, task["id"], draft.text)
    take_out(store, [trace.id], "promoted")
    return Promoted(task["id"], trace.id, str(path), task["graders"], draft.why)
