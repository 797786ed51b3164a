"""The published images cannot be pulled here, so an image of the same shape is built."""

import json
import subprocess

import pytest

import assay
from assay.suites.suite import load_suite
from tests.support.coding import run_suite
from tests.support.project import write


def instance(**fields):
    new_file = "--- /dev/null\n+++ b/tests/test_calc.py\n@@ -0,0 +1,3 @@\n"
    return {
        "instance_id": "Acme__calc-1",
        "repo": "acme/calc",
        "problem_statement": "add subtracts",
        "patch": "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n"
        "-def add(a, b): return a - b\n+def add(a, b): return a + b\n",
        "test_patch": new_file + "+import calc\n+def test_add(): assert calc.add(1, 1) == 2\n+def test_zero(): pass\n",
        "FAIL_TO_PASS": '["tests/test_calc.py::test_add"]',
        "PASS_TO_PASS": ["tests/test_calc.py::test_zero", "[100%]"],
        **fields,
    }


def test_an_instance_runs_in_its_image_without_the_future_commits(tmp_path, docker):
    dockerfile = f"""
        FROM {docker}
        WORKDIR /testbed
        RUN git config --global user.email a@localhost && git config --global user.name a && git init -q \\
         && echo 'def add(a, b): return a - b' > calc.py && git add . && git commit -qm bug \\
         && git checkout -qb future && sed -i s/-/+/ calc.py && git commit -qam fix && git checkout -q -
        """
    write(tmp_path, {"image/Dockerfile": dockerfile, "set.jsonl": json.dumps(instance())})
    subprocess.run(["docker", "build", "-qt", "localhost/acme_1776_calc-1", tmp_path / "image"], check=True)
    suite = {"tasks": {"file": "set.jsonl", "image": "localhost/{id}"}}
    (solved,) = run_suite(tmp_path, suite, agent="reference").values()
    assert solved.result.verdict == "pass" and list(solved.outcome.files) == ["calc.py"]
    (cheated,) = run_suite(tmp_path, suite, agent={"type": "cheat", "strategy": "read_history"}).values()
    assert [each.verdict for each in cheated.grades[0].assertions] == ["fail", "pass"]


@pytest.mark.parametrize(
    ("repo", "runner", "test", "printed"),
    [
        (
            "django/django",
            "tests/runtests.py",
            "test_add (test_calc.Sums)",
            "{} ... ok\ntest_no (test_calc.Sums) ... FAIL",
        ),
        ("sympy/sympy", "bin/test", "test_add", "{} ok\ntest_no F"),
    ],
)
def test_runners_of_their_own(tmp_path, bubblewrap, repo, runner, test, printed):
    record = instance(repo=repo, FAIL_TO_PASS=[test, test.replace("add", "no")], PASS_TO_PASS=[])
    (task,) = load_suite(write(tmp_path, {"set.jsonl": json.dumps(record)}) / "set.jsonl").tasks
    assert task.environment["workspace"].image == "swebench/sweb.eval.x86_64.acme_1776_calc-1:latest"
    workspace = {"files": {runner: f"#!/usr/bin/env python\nprint({printed.format(test)!r})"}}
    suite = {"environment": {"workspace": workspace}, "task": {"input": "a", "graders": task.graders[0].settings()}}
    (trial,) = run_suite(tmp_path, suite, agent="idle").values()
    assert [each.verdict for each in trial.grades[0].assertions] == ["pass", "fail"]


def test_a_bad_record_is_named(tmp_path):
    write(tmp_path, {"set.jsonl": f"{json.dumps(instance())}\n{json.dumps(instance(FAIL_TO_PASS='[oops'))}"})
    with pytest.raises(assay.InputError, match=r"set\.jsonl:2: FAIL_TO_PASS"):
        load_suite(tmp_path / "set.jsonl")


def test_an_instance_that_needs_no_fix_is_refused(tmp_path):
    write(tmp_path, {"set.jsonl": json.dumps(instance(FAIL_TO_PASS="[]"))})
    with pytest.raises(assay.InputError, match=r"set\.jsonl:1: FAIL_TO_PASS"):
        load_suite(tmp_path / "set.jsonl")
