import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from scipy.stats import binom

from assay.suites.suite import load_suite
from tests.support.project import ASSAY, ROOT, assay, assay_json, shared_data, write

KEY = "sk-proj-" + "Zx81kQ7p" * 5


def project(folder, body, **files):
    suite = "agent: agent.py:agent\nretries: 0\ntasks: [{id: only, input: hi, graders: [{type: exact, value: ok}]}]"
    return write(
        folder, {"suite.yaml": suite, "agent.py": f"import assay, os\ndef agent(message):\n    {body}", **files}
    )


def test_init_writes_a_suite_that_passes_and_bears_noise(tmp_path):
    assert assay("init", cwd=tmp_path).returncode == 0
    assert assay("run", "suite.yaml", cwd=tmp_path).stdout.startswith("PASS")
    assert "would be overwritten" in assay("init", cwd=tmp_path).stderr
    (condition,) = load_suite(tmp_path).gate.conditions()
    for trials in (20, 200):
        assert binom.cdf(condition.limit * trials - 1, trials, 0.99) < 0.001


def test_the_support_example_passes_its_gate_with_known_weaknesses():
    report = assay_json("run", ROOT / "examples/support")
    assert (report["tasks"], report["trials"]["fail"], report["by_tag"]["hard"]["pass_rate"]["value"]) == (24, 16, 0)
    assert report["metrics"]["intent_accuracy"]["value"] == pytest.approx(22 / 24)
    assert assay_json("run", ROOT / "examples/support", "--agent", "reference")["pass_rate"]["value"] == 1
    assert assay_json("run", ROOT / "examples/support", "--agent", "idle", code=1)["pass_rate"]["value"] == 0


@pytest.mark.parametrize(
    ("body", "code"), [("return 'ok'", 0), ("return 'no'", 1), ("(", 2), ("raise assay.InfraError", 3)]
)
def test_exit_codes(tmp_path, body, code):
    assert assay("run", cwd=project(tmp_path, body)).returncode == code


def test_an_agent_that_changes_folder_and_answers_in_bytes(tmp_path):
    assert assay("run", cwd=project(tmp_path, "return b'ok'")).returncode == 0
    assay("export", "latest", "-o", "base.assay", cwd=tmp_path)
    project(tmp_path, "return 'ok'\nos.chdir('inner')", **{"inner/data": ""})
    assert assay("run", "--against", "base.assay", "--junit", "out.xml", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out.xml").exists()
    assert assay_json("report", "latest", cwd=tmp_path)["comparison"]["tasks"] == 1


def test_json_is_alone_on_standard_output(tmp_path):
    project(
        tmp_path, "print('noise'); os.system('echo more'); __import__('atexit').register(print, 'late'); return 'ok'"
    )
    report = assay_json("run", cwd=tmp_path)
    assert (
        report["by_task"][0].items()
        >= {"id": "only", "pass": 1, "fail": 0, "unknown": 0, "error": 0, "score": 1}.items()
    )
    assert "does not exist" in assay_json("run", "missing.yaml", code=2)["error"]


def test_a_hung_agent_and_its_threads_do_not_hold_up_the_exit(tmp_path):
    project(tmp_path, "import time, concurrent.futures as f; f.ThreadPoolExecutor().submit(time.sleep, 600).result()")
    done = assay("run", "--timeout", 0.2, cwd=tmp_path, timeout=60)
    assert (done.returncode, "passed the timeout" in done.stdout) == (1, True)


def test_secrets_reach_no_store_or_report_and_text_stays_text(tmp_path):
    project(tmp_path, f"raise ValueError('{KEY} \\x1b[2J <img src=x> [red]a|b[/] @everyone')")
    shown = assay("run", "--markdown", "out/r.md", "--junit", "out/r.xml", cwd=tmp_path).stdout
    transcript = assay("show", "only").stdout
    markdown, xml = ((tmp_path / "out" / name).read_text() for name in ("r.md", "r.xml"))
    for text in (shown, transcript, markdown, xml, json.dumps(assay_json("show", "only"))):
        assert "ValueError" in text
        assert KEY not in text
        assert "\x1b" not in text
    assert "[red]a|b[/]" in shown
    assert not any(live in markdown for live in ("<img", "a|b", "@everyone"))
    assert ElementTree.fromstring(xml).find("testsuite/testcase[@name='only']/failure") is not None
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / ".assay").rglob("*") if path.is_file())


def test_a_run_records_what_was_tested(tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-C", project(tmp_path, "return 'ok'")]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *arguments], check=True)
    tested = assay_json("run", cwd=tmp_path)["tested"]
    assert tested["git_commit"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (tested["agent"], tested["scaffold"], tested["git_dirty"]) == ("agent.py:agent", "python", False)


def test_a_run_file_is_a_baseline_in_another_store(tmp_path):
    assay("run", cwd=project(tmp_path, "return 'ok'"))
    assay("export", "latest", "-o", "baseline.assay", cwd=tmp_path)
    report = assay_json("run", "--against", "baseline.assay", "--store", "other", cwd=tmp_path)
    assert report["comparison"]["verdict"] == "undecided"
    assert assay_json("report", "latest", "--store", "other", cwd=tmp_path)["run"] == report["run"]


def test_tau_bench_gives_its_published_figures_and_our_graders_agree(store):
    from assay.store import runs

    imported = assay_json("import", shared_data("tau-bench/gpt-4o-airline.json.gz"))["run"]
    report = assay_json("report", imported)
    assert [round(report["pass_hat_k"][k], 3) for k in "1234"] == [0.420, 0.273, 0.220, 0.200]
    regraded = assay_json("regrade", imported)["run"]
    pairs = zip(runs.iter_results(store, imported), runs.iter_results(store, regraded), strict=True)
    assert sum(theirs.verdict == ours.verdict for theirs, ours in pairs) >= 197


@pytest.mark.parametrize(
    "code", ["import assay; assay.observe", "from assay.cli.main import build_app; build_app(None)"]
)
def test_start_up_loads_nothing_heavy(code):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert set(loaded.split()).isdisjoint({"pydantic", "sqlalchemy", "numpy", "fastapi", "opentelemetry", "openai"})


@pytest.mark.parametrize(("answer", "code"), [("'ok'", 0), ("'no'", 1), ("assay.InfraError", 3)])
@pytest.mark.parametrize("output", ["--json", "--all", "--junit=-"])
def test_a_reader_that_has_gone_changes_neither_the_verdict_nor_the_files(tmp_path, answer, code, output):
    project(tmp_path, f"print('thinking', flush=True); {'raise' if code == 3 else 'return'} {answer}")
    command = [*ASSAY, "run", "--markdown", "r.md", output]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert (process.returncode, (tmp_path / "r.md").exists()) == (code, True)


def test_the_list_of_traces_marks_trials_and_claims_no_tokens(tmp_path):
    run = assay_json("run", cwd=project(tmp_path, "return 'ok'"))["run"]
    header, _, row = assay("traces", cwd=tmp_path).stdout.splitlines()[:3]
    assert f"run {run[:8]}" in row and row[header.index("tokens") :].startswith(" " * len("tokens"))
