"""What a run records about itself: what was tested, on which tasks, and how it was judged."""

import secrets
import subprocess
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from assay.config.paths import FINGERPRINT, IDENTITY
from assay.core.run import Run, TaskRecord
from assay.core.values import digest, plain
from assay.graders.base import Grader
from assay.graders.logic import Combination
from assay.suites.suite import Suite
from assay.suites.task import Task

_GIVEN = ("input", "turns", "user", "environment", "context", "timeout", "max_turns", "max_tokens", "max_cost")
_JUDGED = ("graders", "scoring", "threshold", "expected_output", "expected_tools", "retrieval_context")
_NO_EFFECT_ON_TRIALS = {
    *("name", "description", "kind", "owner", "agent", "tasks", "matrix"),
    *("gate", "budget", "concurrency", "retries", "tracked_metrics"),
}


def _dump(model: BaseModel, context: str | None = None, **options: Any) -> dict[str, Any]:
    return model.model_dump(
        mode="json", by_alias=True, exclude_defaults=True, context=context, fallback=plain, **options
    )


def task_record(task: Task, suite: Suite | None = None) -> TaskRecord:
    definition = _dump(task)
    identity = _dump(task, IDENTITY) if task.graders or task.environment or task.user else definition
    given, judged = ({key: identity[key] for key in keys if key in identity} for keys in (_GIVEN, _JUDGED))
    for grader in (*task.graders, *(suite.graders if suite else ())):
        judged |= _also_read(grader, identity)
    return TaskRecord(task.id, digest(given), digest(judged), definition, task.intent, task.tags, task.held_out)


def _also_read(grader: Grader, task: dict[str, Any]) -> dict[str, Any]:
    """Keys that count only where a grader judges by them, so that relabelling a task does not make it another."""
    key = {"intent": "intent", "reference_state": "reference"}.get(grader.type_name())
    read = {key: task.get(key)} if key else {}
    if grader.uses_model:
        read["answer"] = None if "expected_output" in task else task.get("reference", {}).get("output")
        read["facts"] = task.get("metadata", {}).get("key_facts")
    for inner in grader.graders if isinstance(grader, Combination) else ():
        read |= _also_read(inner, task)
    return {key: value for key, value in read.items() if value is not None}


def suite_hash(suite: Suite, tasks: Sequence[Task]) -> str:
    """Covers all that could change a trial's result, but for the agent."""
    each = sorted(digest(_dump(task, FINGERPRINT)) for task in tasks)
    return digest([_dump(suite, FINGERPRINT, exclude=_NO_EFFECT_ON_TRIALS), each])


def agent_hash(suite: Suite) -> str:
    return suite.agent.fingerprint if suite.agent else ""


def new_run(suite: Suite, tasks: Sequence[Task]) -> Run:
    return Run(
        id=secrets.token_hex(6),
        suite=suite.name,
        started_ns=time.time_ns(),
        planned_trials=len(tasks) * suite.trials,
        suite_path=str(suite.path) if suite.path else None,
        suite_hash=suite_hash(suite, tasks),
        agent_hash=agent_hash(suite),
        tested={**(suite.agent.describe() if suite.agent else {"agent": "recorded"}), **_circumstances(suite)},
        settings=suite_settings(suite) | {"graders_used": _grader_versions(suite, tasks)},
        graders=_judges(suite, tasks),
    )


def suite_settings(suite: Suite) -> dict[str, Any]:
    return _dump(suite, exclude={"tasks", "matrix"}) | {"kind": suite.kind, "trials": suite.trials}


def _circumstances(suite: Suite) -> dict[str, Any]:
    found: dict[str, Any] = {"assay": version("assay"), **_git(suite.path.parent if suite.path else Path.cwd())}
    if suite.environment:
        found["environment"] = {name: part.fingerprint for name, part in suite.environment.items()}
    return found


def _git(folder: Path) -> dict[str, Any]:
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    commit = lines[0].decode().removeprefix("# branch.oid ")
    dirty = any(not line.startswith(b"#") for line in lines)
    return {} if commit == "(initial)" else {"git_commit": commit, "git_dirty": dirty}


def _grader_versions(suite: Suite, tasks: Sequence[Task]) -> dict[str, str]:
    """By name, a hash of the suite's graders and of the code behind any grader, so a comparison can name changes."""
    versions: dict[str, set[str]] = {}
    coded = (grader for task in tasks for grader in task.graders if hasattr(grader, "entry"))
    for grader in (*suite.graders, *coded):
        versions.setdefault(grader.label, set()).add(grader.fingerprint)
    if suite.judge:
        versions["judge"] = {suite.judge.fingerprint}
    return {label: digest(sorted(fingerprints)) for label, fingerprints in versions.items()}


def _judges(suite: Suite, tasks: Sequence[Task]) -> dict[str, dict[str, Any]]:
    judges = {id(each): each for owner in (*tasks, suite) for each in owner.graders if each.uses_model}
    if not judges:
        return {}
    from assay.graders.judges.description import describe_judges

    return describe_judges(list(judges.values()), suite.judge)
