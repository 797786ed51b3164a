import shutil
import struct
import zlib

import pytest

import assay
from tests.support import project
from tests.support.coding import trials_of
from tests.support.project import ROOT, needs

NOTES = ROOT / "examples/computer_use/notes"
TYPED = "--help; $(touch x) 牛奶"


@pytest.fixture(autouse=True)
def _screen():
    needs(shutil.which("Xvfb") and shutil.which("xdotool"), "Xvfb is not installed: scripts/setup/desktop.sh")


def run(agent, desktop, graders=({"type": "file_check", "path": "notes.py"},), **workspace):
    environment = {"workspace": {"folder": NOTES, **workspace}, "desktop": desktop}
    task = {"id": "one", "input": "Go", "graders": graders}
    return trials_of(assay.run(assay.Suite(agent=agent, environment=environment, tasks=[task], retries=0)))["one"]


def corner(png):
    assert struct.unpack(">2I", png[16:24]) == (640, 400)
    return zlib.decompress(png[png.index(b"IDAT") + 4 :])[1:4].hex()


def test_mouse_and_keyboard_change_the_screen_the_settings_and_the_database(either_sandbox):
    async def agent(message, trial):
        assert all(name.startswith("desktop_") for name in trial.tools)
        await trial.call("desktop_screenshot")
        await trial.call("desktop_click", x=200, y=35)
        await trial.call("desktop_type", text="wrong")
        await trial.call("desktop_drag", x=300, y=35, to_x=21, to_y=35)
        await trial.call("desktop_type", text=TYPED)
        await trial.call("desktop_key", key="Return")
        await trial.call("desktop_scroll", x=200, y=200, direction="down")
        for tool, arguments in (("desktop_click", {"x": 640, "y": 0}), ("desktop_key", {"key": "Nothing"})):
            with pytest.raises(assay.ToolError):
                await trial.invoke(tool, arguments)
        await trial.call("desktop_click", x=530, y=85)
        await trial.call("desktop_screenshot")

    graders = [
        {"type": "data_check", "path": "notes.db", "query": "select text from notes", "expect": [{"text": TYPED}]},
        {"type": "data_check", "path": "settings.json", "expect": {"theme": "dark"}},
    ]
    trial = run(agent, {"start": "python notes.py", "size": [640, 400]}, graders, sandbox=either_sandbox)
    assert trial.result.verdict == "pass", trial.result.reason
    assert "notes.db-wal" in trial.outcome.files
    assert [corner(each.data) for span in trial.trace.spans for each in span.attachments] == ["ffffff", "203040"]


@pytest.mark.parametrize(
    ("desktop", "workspace", "reason"),
    [
        ("echo no licence; false", {}, "no licence"),
        ({"start": "sleep 60", "timeout": 2}, {}, "time limit"),
        ("true", {"sandbox": "host"}, "host's screen"),
    ],
)
def test_a_desktop_that_cannot_start_is_an_error(bubblewrap, desktop, workspace, reason):
    async def agent(message, trial):
        with pytest.raises(assay.InfraError):
            await trial.call("desktop_screenshot")

    result = run(agent, desktop, **workspace).result
    assert result.verdict == "error"
    assert reason in result.reason


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_desktop_without_a_workspace_is_refused_before_any_trial(command, tmp_path):
    suite = "agent: idle\nenvironment: {desktop: xterm}\ntasks: [{input: Go, graders: [{type: exact, value: done}]}]"
    done = project.assay(command, cwd=project.write(tmp_path, {"suite.yaml": suite}))
    assert done.returncode == 2
    assert "a desktop environment works in a sandbox; set `environment: {workspace: FOLDER}`" in done.stderr
