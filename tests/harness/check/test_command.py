import gzip
import json
import re

import pytest

from assay.harness.check.api import check_suite
from assay.harness.event_loop import run_to_end
from assay.suites.suite import load_suite
from tests.support.project import ROOT, assay, assay_json, shared_data, write

EXAMPLES = sorted(ROOT.glob("examples/*/suite.yaml"))


def test_the_tau_bench_tasks_that_an_idle_agent_passes():
    path = shared_data("tau-bench") / "gpt-4o-airline.json.gz"
    tasks = {str(each["task_id"]): each["info"]["task"] for each in json.loads(gzip.decompress(path.read_bytes()))}
    expected = {
        id
        for id, task in tasks.items()
        if not (task["outputs"] or any(re.match("book|cancel|update|send", each["name"]) for each in task["actions"]))
    }
    assert len(expected) == 19
    assay("import", path)
    for target in (path, "latest"):
        findings = assay_json("check", target, code=1)["findings"]
        errors = {(each["code"], each["task"]) for each in findings if each["severity"] == "error"}
        assert errors == {("idle_passes", id) for id in expected}
    assert sum(each["code"] == "never_passes" for each in findings) == 14


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.parent.name)
def test_no_error_on_an_example(store, path):
    suite = load_suite(path)
    # Each task in a sandbox costs some twenty trials there, so one stands for all.
    only = [suite.tasks[0].id] if "workspace" in suite.environment else []
    checkup = run_to_end(check_suite(store, suite, only=only, judge=False))
    assert checkup.verdict == "pass", checkup.findings


def test_the_first_suite_passes_and_a_broken_one_says_why(tmp_path):
    assay("init", cwd=tmp_path)
    found = assay_json("check", cwd=tmp_path)["findings"]
    assert {each["code"] for each in found} == {"missing_coverage", "thin_coverage"}
    suite = tmp_path / "suite.yaml"
    suite.write_text(suite.read_text().replace("value: shipped", "value: shiped"))
    done = assay("check", cwd=tmp_path)
    assert done.returncode == 1
    assert all(text in done.stdout for text in ("error: reference_fails", "shipped-order", "shiped", "Fix:"))


def test_bad_input_and_permissions(tmp_path):
    suite = (
        "environment: {workspace: {folder: repo, network: true}}\ntask: {input: a, graders: {type: exact, value: b}}"
    )
    write(tmp_path, {"suite.yaml": suite, "repo/a": "", "typo.yaml": "taks: []"})
    for target, cause in (
        (".", "--allow-network"),
        ("typo.yaml", "did you mean"),
        ("no.yaml", "not exist"),
        ("abc", "no run"),
    ):
        done = assay("check", target, cwd=tmp_path)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
