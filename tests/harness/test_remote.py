import json
import subprocess
import time

import pytest

from assay.store import runs
from tests.support.cluster import dask_cluster
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.project import ASSAY, assay, assay_json, write

AGENT = """
    import os, pathlib, time
    from words import ANSWER

    def agent(message, trial):
        with open(os.environ["STARTED"], "a") as log:
            log.write(f"{trial.task_id} {os.getpid()} {pathlib.Path(__file__).with_name('.env').exists()}\\n")
        if message == os.environ.get("DIE_AT"):
            os._exit(7)
        time.sleep(0.02)
        return ANSWER

    def wrong(message):
        return "no"
    """


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("STARTED", str(tmp_path / "started"))
    (tmp_path / "started").touch()
    files = {
        "suite.yaml": "agent: agent.py:agent\ngraders: [{type: exact, value: ok}]\ntasks: tasks.csv",
        "agent.py": AGENT,
        "words.py": "ANSWER = 'ok'",
        "tasks.csv": "id,input\n" + "".join(f"t{n},q{n}\n" for n in range(300)),
        ".env": "KEY=stays-here",
    }
    return write(tmp_path / "project", files)


def started(project):
    return [line.split() for line in (project.parent / "started").read_text().splitlines()]


def test_workers_share_the_trials_and_one_that_dies_is_replaced(project):
    options = ["--workers", 2, "--limit", 30, "--concurrency", 2]
    report = assay_json("run", *options, cwd=project, env={"DIE_AT": "q20"}, code=3)
    assert (report["trials"]["pass"], report["trials"]["error"]) == (29, 1)
    assert "ended with status 7" in report["by_task"][20]["failures"][0]["reason"]
    assert len({process for _, process, _ in started(project)[:20]}) == 2


@pytest.fixture(scope="module")
def idle_cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask") / "cluster", threads=1) as (address, _):
        yield address


@pytest.fixture(params=["--workers", "--cluster"])
def two_workers(request):
    return [request.param, 2 if request.param == "--workers" else request.getfixturevalue("idle_cluster")]


CALLS_UNTIL_HELD = """
    import asyncio, os, pathlib
    from assay.core.errors import ProviderUnavailable
    from assay.core.span import Message
    from assay.models.base import build_model

    used = False

    async def agent(message, model_settings, folder):
        global used
        if used:
            os._exit(7)
        used, calls = True, 0
        log = pathlib.Path(folder, str(os.getpid()))
        log.touch()
        while len(os.listdir(folder)) < 2:
            await asyncio.sleep(0.01)
        try:
            while await build_model(model_settings).complete([Message("user", message)]):
                calls += 1
        except ProviderUnavailable:
            log.write_text(f"{message} {calls}")
            return "held"
    """


def test_a_providers_request_to_wait_holds_in_every_worker_and_in_those_that_start_later(two_workers, tmp_path):
    """The wait is past `max_wait`, so whoever has heard of it gives up. A process dies at its second trial."""
    (logs := tmp_path / "logs").mkdir()
    with ModelServer([*["ok"] * 6, Fail(429, headers={"Retry-After": "3600"}), "ok"]) as server:
        options = {"model_settings": server.model(), "folder": str(logs)}
        suite = {
            "agent": {"type": "python", "entry": "agent.py:agent", "options": options},
            "tasks": [{"input": name} for name in ("first", "second", "late", "later")],
            "graders": [{"type": "exact", "value": "held"}],
        } | {"timeout": 30, "retries": 5, "concurrency": 2}
        project = write(tmp_path / "project", {"suite.yaml": json.dumps(suite), "agent.py": CALLS_UNTIL_HELD})
        assert assay_json("run", *two_workers, cwd=project)["trials"]["pass"] == 4
    calls = dict(log.read_text().split() for log in logs.iterdir())
    assert (len(calls), calls["late"], calls["later"]) == (4, "0", "0")


def test_the_budget_is_one_for_all_workers_and_a_resume_goes_on_from_it(two_workers, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    grader = f"import os\ndef note(trace):\n    return bool(open(f'{logs}/{{os.getpid()}}', 'w'))"
    with ModelServer([Say("ok", usage=(100, 0))]) as server:
        suite = {
            "agent": {"model": server.model(price={"input": 10_000, "output": 0})},
            "tasks": [{"input": "go", "graders": [{"type": "python", "entry": "note.py:note"}]}],
        } | {"trials": 100, "concurrency": 8}
        project = write(tmp_path / "project", {"suite.yaml": json.dumps(suite), "note.py": grader})
        report = assay_json("run", *two_workers, "--budget", 20, cwd=project, code=3)
        assert (len(server.requests), report["trials"]["pass"], report["cost"]["agent"]) == (20, 20, 20)
        assert len(list(logs.iterdir())) == 2
        report = assay_json("run", *two_workers, "--resume", report["run"], "--budget", 25, cwd=project, code=3)
        assert (len(server.requests), report["trials"]["pass"], report["cost"]["agent"]) == (25, 25, 25)

        unpriced = suite | {"agent": {"model": server.model()}}
        write(project, {"suite.yaml": json.dumps(unpriced)})
        refused = assay("run", *two_workers, "--budget", 20, cwd=project)
        assert (refused.returncode, len(server.requests)) == (2, 25)
        assert "no known price" in refused.stderr


def test_a_cluster_survives_a_killed_worker_and_a_killed_client(project, store):
    def wait_for(count):
        while len(started(project)) < count:
            assert client.poll() is None
            time.sleep(0.01)

    with dask_cluster(project.parent / "cluster") as (address, workers):
        with subprocess.Popen([*ASSAY, "run", "--cluster", address], cwd=project) as client:
            wait_for(60)
            workers[0].kill()
            wait_for(150)
            client.kill()
        (run,) = runs.list_runs(store)
        kept = {result.task_id: result.trace_id for result in runs.iter_results(store, run.id)}
        before = len(started(project))
        report = assay_json("run", "--resume", run.id, "--cluster", address, cwd=project)
        assert report["trials"] == {"total": 300, "pass": 300, "fail": 0, "unknown": 0, "error": 0}
        assert len(kept) >= 130
        assert kept.items() <= {each.task_id: each.trace_id for each in runs.iter_results(store, run.id)}.items()
        assert kept.keys().isdisjoint(task for task, _, _ in started(project)[before:])
        assert {has_keys for _, _, has_keys in started(project)} == {"False"}

        write(project, {"words.py": "ANSWER = 'edited'"})
        edited = assay_json("run", "--cluster", address, "--against", run.id, cwd=project, code=1)
        assert (edited["status"], edited["trials"]["pass"]) == ("stopped_early", 0)
        other = assay_json("run", "--cluster", address, "--limit", 1, "--agent", "agent.py:wrong", cwd=project, code=1)
        assert '"no"' in other["by_task"][0]["failures"][0]["reason"]

        write(
            project.parent,
            {
                "outside.py": "agent = str",
                "project/suite.yaml": (project / "suite.yaml").read_text().replace("agent.py", "../outside.py"),
            },
        )
        assert "a worker could not load the suite" in assay("run", "--cluster", address, cwd=project).stderr
