"""SWE-bench instances, from JSON Lines. Each runs in the image that the benchmark publishes for it."""

import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat

from assay.formats.task_format import TaskFormat

_Ids = Annotated[list[str], BeforeValidator(lambda ids: json.loads(ids) if isinstance(ids, str) else ids)]
_CONDA = "/opt/miniconda3/envs/testbed"
_PATH = f"{_CONDA}/bin:/opt/miniconda3/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_TEST_FILE = re.compile(r"^\+\+\+ b/(\S+\.py)\s", re.MULTILINE)


class _Instance(BaseModel):
    instance_id: str
    repo: str
    problem_statement: str = Field(min_length=1)
    patch: str
    test_patch: str
    FAIL_TO_PASS: _Ids = Field(min_length=1)  # with none, doing nothing would pass
    PASS_TO_PASS: _Ids
    base_commit: str | None = None


class SweBench(TaskFormat):
    """In `image`, `{id}` is the instance's id as the published images spell it, and `{instance_id}` the id itself."""

    image: str = "swebench/sweb.eval.x86_64.{id}:latest"
    workdir: str = "/testbed"
    timeout: PositiveFloat = 1800

    @classmethod
    def recognises(cls, path: Path, first_record: dict[str, Any] | None) -> bool:
        return {"instance_id", "FAIL_TO_PASS"} <= (first_record or {}).keys()

    def tasks(self) -> Iterator[dict[str, Any]]:
        for each in self.records(_Instance):
            spelled = each.instance_id.lower().replace("__", "_1776_")
            workspace = {
                "image": self.image.replace("{id}", spelled).replace("{instance_id}", each.instance_id),
                "workdir": self.workdir,
                "build_timeout": 1800,
                "env": {"PATH": _PATH, "CONDA_PREFIX": _CONDA, "LANG": "C.UTF-8", "PYTHONIOENCODING": "utf-8"},
            }
            yield {
                "id": each.instance_id,
                "input": each.problem_statement,
                "tags": [each.repo],
                "metadata": {"base_commit": each.base_commit},
                "environment": {"workspace": workspace},
                "reference": {"files": {".fix.diff": f"{each.patch}\n"}, "run": "git apply .fix.diff && rm .fix.diff"},
                "graders": [{"type": "deterministic_tests", "timeout": self.timeout, **_tests(each)}],
            }


def _tests(instance: _Instance) -> dict[str, Any]:
    """Django and SymPy have runners of their own, and their tests are named as those print them."""
    files, still = _TEST_FILE.findall(instance.test_patch), instance.PASS_TO_PASS
    runner: dict[str, str] = {}
    if instance.repo == "django/django":
        modules = [file.removeprefix("tests/").removesuffix(".py").replace("/", ".") for file in files]
        command = f"python tests/runtests.py --verbosity 2 --settings=test_sqlite --parallel 1 {shlex.join(modules)}"
        runner = {"command": command, "passed": r"^(?P<test>.+?) \.\.\. +(?:ok|OK)$"}
    elif instance.repo == "sympy/sympy":
        runner = {"command": f"bin/test -C --verbose {shlex.join(files)}", "passed": r"^(?P<test>test_\S+) ok\b"}
    else:
        still = [name for name in still if "::" in name]  # the lists were cut from logs, and hold scraps such as [100%]
    named = {"required": instance.FAIL_TO_PASS, "still_pass": still}
    return {key: [{"id": name} for name in ids] for key, ids in named.items()} | runner | {"patch": instance.test_patch}
