"""Ordinary mistakes end in a message and exit code 2."""

import gc
import json
import shlex
import subprocess
import sys

import pytest

from assay import InputError, Suite
from assay.cli.main import main
from assay.config.kinds import kind_names
from assay.graders.base import Grader
from assay.monitor.loading import load_settings
from assay.monitor.settings import Settings
from assay.suites.sources import Source
from assay.suites.suite import load_suite
from assay.suites.task import Task
from tests.support.full_store import fill
from tests.support.mistakes import ODD_VALUES
from tests.support.project import ASSAY, write

NO_SUCH_THING = """
run {}
check {}
matrix {}
report {}
show {}
regrade {}
compare {}
leaderboard {} latest
arena {} latest
calibrate {} --human a --judge b
calibrate --grader {}
labels import {}
labels sample {}
import {}
export {}
traces --run {}
traces --since {}
backtest {}
alerts show {}
monitor coverage {}
promote mine --to {}
store delete --run {}
store prune --older-than {}
tokens revoke {}
graduate {} --to folder
synthesize {}
export --to {}
"""
OTHERS = """
init junk.txt
runs --store junk.txt
runs --limit 99999999999999999999
run ~draft.csv
run --trials -1
export --output junk.txt/out.csv
export --output out.xlsx
export --to ''
export --to http://[
export --to http://127.0.0.1:port
export --to http://me:password@127.0.0.1:0
serve --port 0 --mask a{99999999999}
report --html junk.txt/out.html
labels sample --output junk.txt/out.csv
store backup junk.txt
calibrate t.csv --human a --judge b --threshold nan
calibrate t.csv --human a --judge b --encoding nope
"""


def test_every_mistaken_command_gets_a_message(store, tmp_path, monkeypatch, capfd):
    fill(store)
    monkeypatch.chdir(write(tmp_path, {"junk.txt": "\0junk", "folder/.keep": "", "t.csv": "a,b\n1,0.5\n0,0.2"}))
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    lines = "".join(NO_SUCH_THING.replace("{}", name) for name in ("missing", "folder", "junk.txt")) + OTHERS
    for line in filter(None, lines.splitlines()):
        monkeypatch.setattr(sys, "argv", ["assay", *shlex.split(line)])
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 2 and "error" in capfd.readouterr().err.lower(), line


def test_an_export_to_a_closed_pipe_ends_quietly(store):
    fill(store)
    with subprocess.Popen([*ASSAY, "export", "-o", "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def keys(model):
    return [field.alias or name for name, field in model.model_fields.items()]


def test_any_value_under_any_key_is_taken_or_refused_with_its_file(tmp_path):
    path = write(tmp_path, {"t.csv": "input\na"}) / "suite.yaml"
    for odd in ODD_VALUES:
        graders = [{"type": name, key: odd} for name in kind_names("grader") for key in keys(Grader.find(name))]
        suites = [
            *({key: odd} for key in keys(Suite)),
            *({"tasks": [{"input": "a", key: odd}]} for key in keys(Task)),
            *({"tasks": [{"file": "t.csv", key: odd}]} for key in keys(Source)),
            *({"graders": [grader]} for grader in graders if grader.keys().isdisjoint(keys(Grader))),
        ]
        for load, documents in ((load_suite, suites), (load_settings, [{key: odd} for key in keys(Settings)])):
            for document in documents:
                path.write_text(json.dumps(document))
                try:
                    load(path)
                except InputError as error:
                    assert str(tmp_path) in str(error), document
