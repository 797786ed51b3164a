import csv
import json

import pytest

from assay.core.span import Span
from assay.core.trace import Trace
from assay.formats.exporting import frame
from assay.harness.records import task_record
from assay.store import runs
from assay.store.traces import add_spans
from assay.suites.sources import load_entry
from tests.support.project import assay, assay_json, shared_data
from tests.support.traces import simple_trace

TAU = "tau-bench/gpt-4o-airline.json.gz"


def test_tau_bench_gives_the_published_figures_and_regrades_to_them(store, tmp_path):
    imported = assay_json("import", shared_data(TAU))
    assert (imported["traces"], imported["new_runs"]) == (200, 1)
    report = assay_json("report")
    assert [round(report["pass_hat_k"][k], 3) for k in "1234"] == [0.420, 0.273, 0.220, 0.200]

    regraded = assay_json("regrade", imported["run"])["run"]
    pairs = zip(runs.iter_results(store, imported["run"]), runs.iter_results(store, regraded), strict=True)
    assert sum(reward.verdict == ours.verdict for reward, ours in pairs) >= 197

    written = assay_json("export", imported["run"][:6], cwd=tmp_path)
    elsewhere = assay_json("report", written["to"], "--store", "other", cwd=tmp_path)
    assert (elsewhere["run"], elsewhere["by_task"]) == (report["run"], report["by_task"])

    trials = frame(imported["run"])
    assert (len(trials), trials["score.reward"].mean(), trials["tool_calls"].sum()) == (200, 0.42, 1164)
    stored = {task.id: task.hash for task in runs.iter_tasks(store, imported["run"])}
    assert stored == {task.id: task_record(task).hash for task in load_entry(str(shared_data(TAU)))}


def test_two_imported_runs_compare_by_task():
    names = "airline_claude-sonnet-4-5.json.gz", "airline_gpt-oss-120b.json.gz"
    imported = assay_json("import", *(shared_data(f"tau2-results/{name}") for name in names))
    comparison = assay_json("compare", *imported["runs"], code=1)
    assert (comparison["verdict"], comparison["difference"]["value"]) == ("worse", pytest.approx(-0.34))


def test_plain_traces_have_no_run_and_a_bad_file_exits_2():
    example = shared_data("traces-otlp-spec-example/trace.json")
    done = assay("import", example, shared_data("atif/conformance/v1/invalid"))
    assert done.returncode == 2 and "non-sequential-step-id.json" in done.stderr
    imported = assay_json("import", example)
    assert (imported["run"], imported["traces"], imported["spans"], imported["new_spans"]) == (None, 1, 1, 1)
    assert "stored already" in assay("import", example).stdout


def test_csv_cells_never_run_as_formulas(store, tmp_path):
    texts = ["=1+1", " @SUM(A1)", "-2", "\t+x", '你好, "friend"\nbye']
    add_spans(store, [simple_trace(f"t{n}", input=text) for n, text in enumerate(texts)])
    assay_json("export", "--output", tmp_path / "new" / "traces.csv")
    with (tmp_path / "new" / "traces.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["input"] for row in csv.DictReader(file)] == [*(f"'{text}" for text in texts[:4]), texts[4]]


def test_filters_choose_the_traces(store):
    add_spans(store, [simple_trace("a", intent="refund"), simple_trace("b", intent="track")])
    done = assay("export", "--intent", "refund", "-o", "-")
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["a"]
    assert list(frame(intent="track")["id"]) == ["b"]


def test_with_no_run_the_formats_for_traces_are_offered(store, tmp_path):
    done = assay("export", cwd=tmp_path)
    assert done.returncode == 2 and "--format" in done.stderr


def test_tokens_that_were_not_measured_are_not_exported_as_zero(store, tmp_path):
    add_spans(store, [simple_trace("counted"), Trace("bare", [Span("root", "agent")])])
    assay_json("export", "--output", tmp_path / "traces.csv")
    with (tmp_path / "traces.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["id"]: row["input_tokens"] for row in csv.DictReader(file)} == {"counted": "100", "bare": ""}
