"""A desktop under Xvfb. The screen, its programs and the keyboard all live in the trial's sandbox."""

import asyncio
import struct
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from assay.core.errors import InfraError, ToolError
from assay.core.outcome import Outcome
from assay.core.span import Attachment
from assay.core.threads import in_thread
from assay.environments import workspace_tools
from assay.environments.base import Environment
from assay.environments.sandbox.docker import Docker
from assay.environments.sandbox.process import MB, Result
from assay.environments.tools import FunctionTool
from assay.environments.trial import Rich, Trial
from assay.environments.workspace_session import sandbox_of, session_of

_ENV = {"DISPLAY": ":1", "LC_ALL": "C.UTF-8"}
_FRAME = "/tmp/screen/Xvfb_screen0"
# The workspace is the home folder, so that the settings which programs save are among the stored changes.
_START = """for name in Xvfb xdotool; do command -v $name || { echo "$name is not installed" >&2; exit 1; }; done
mkdir -p /tmp/screen
Xvfb :1 -screen 0 "$0"x24 -fbdir /tmp/screen -nolisten tcp -noreset >/tmp/screen/log 2>&1 &
until xdotool getmouselocation >/dev/null 2>&1; do kill -0 $! || { cat /tmp/screen/log >&2; exit 1; }; sleep 0.05; done
(HOME=$PWD XDG_CACHE_HOME=/tmp/cache sh -c "$1" || touch /tmp/screen/failed) >/tmp/screen/log 2>&1 &
until xdotool search --onlyvisible --name . >/dev/null 2>&1; do
  [ ! -e /tmp/screen/failed ] || { cat /tmp/screen/log >&2; exit 1; }; sleep 0.05
done"""
# On a loaded machine a still screen is not enough: the program may be waiting for its turn on a processor.
_SETTLE = f"""busy() {{ for task in /proc/[0-9]*/task/*/stat; do
  read -r line <"$task" && case $line in "$$ "*) ;; *") "[RD]" "*) return 0;; esac
done 2>/dev/null; return 1; }}
for _ in $(seq 20); do
  before=$(cksum <{_FRAME}); sleep 0.15; busy || [ "$before" != "$(cksum <{_FRAME})" ] || break
done"""
_BUTTONS = {"left": 1, "middle": 2, "right": 3, "up": 4, "down": 5}

Pixel = Annotated[int, Field(ge=0, le=4096)]


class Desktop(Environment):
    """`start` is a shell command that opens a window within `timeout` seconds. `shell` keeps the workspace's tools."""

    shorthand = "start"
    order = 45  # after the workspace
    needs_workspace = True

    start: str
    size: tuple[Annotated[Pixel, Field(ge=64)], Annotated[Pixel, Field(ge=64)]] = (1024, 768)
    timeout: PositiveFloat = 60
    shell: bool = False

    @asynccontextmanager
    async def open(self, trial: Trial, outcome: Outcome) -> AsyncIterator[None]:
        workspace = session_of(trial).workspace
        # X also listens on an abstract socket, which belongs to the network and not to the file system.
        if not workspace.kind.isolated or (workspace.network and workspace.kind is not Docker):
            raise InfraError(
                "a desktop needs a sandbox with a network of its own, or keys could reach the host's screen"
            )
        for tool in () if self.shell else workspace_tools.TOOLS:
            if trial.tools[tool.name].parameters is tool.schema:  # and not the user's own of that name
                del trial.tools[tool.name]
        screen = trial.resources[_Screen] = _Screen(self, trial)
        trial.tools.update({tool.name: tool.bound_to(trial) for tool in _TOOLS})
        yield
        if screen.problem:  # even if the agent swallowed the error
            raise screen.problem


class _Screen:
    """Starts at its first use, as the sandbox does."""

    def __init__(self, desktop: Desktop, trial: Trial) -> None:
        self.desktop, self._trial = desktop, trial
        self.problem: InfraError | None = None
        self._started, self._turn = False, asyncio.Lock()

    async def run(self, script: str, *arguments: object, stdin: bytes = b"") -> Result:
        sandbox = await sandbox_of(self._trial)
        async with self._turn:
            if not self._started:
                self._started = True
                command = ["sh", "-c", f"{_START}\n{_SETTLE}", "{}x{}".format(*self.desktop.size), self.desktop.start]
                with self._trial.resources.get("off_the_clock", nullcontext)():
                    started = await sandbox.run(command, env=_ENV, timeout=self.desktop.timeout)
                if not started.ok:
                    self.problem = InfraError(f"the desktop opened no window: its start {started.failure}")
            if self.problem:
                raise self.problem
            command = ["sh", "-c", script, "sh", *map(str, arguments)]
            return await sandbox.run(command, env=_ENV, stdin=stdin, max_output=80 * MB)


async def _act(trial: Trial, *words: object, stdin: bytes = b"") -> str:
    """Returns once the screen has stopped changing."""
    result = await trial.resources[_Screen].run(f'xdotool "$@" || exit\n{_SETTLE}', *words, stdin=stdin)
    if not result.ok or b"No such key name" in result.stderr:
        raise ToolError(f"xdotool {result.failure}")
    return "done"


def _move(trial: Trial, x: int, y: int) -> tuple[object, ...]:
    width, height = trial.resources[_Screen].desktop.size
    if x >= width or y >= height:
        raise ToolError(f"that is off the screen, which is {width} by {height}")
    return "mousemove", x, y


async def desktop_screenshot(trial: Trial) -> Rich:
    """A picture of the whole screen. Its pixels are the mouse's coordinates, from the top left."""
    screen = trial.resources[_Screen]
    frame = await screen.run(f"cat {_FRAME}")
    if not frame.ok:
        raise InfraError(f"reading the screen {frame.failure}")
    width, height = screen.desktop.size
    picture = await in_thread(_png, frame.stdout[-4 * width * height :], width, height)
    return Rich({"width": width, "height": height}, (Attachment("image/png", picture),))


async def desktop_click(
    trial: Trial, x: Pixel, y: Pixel, button: Literal["left", "middle", "right"] = "left", times: Literal[1, 2, 3] = 1
) -> str:
    """Moves the mouse and clicks. `times` is 2 for a double click."""
    return await _act(trial, *_move(trial, x, y), "click", "--repeat", times, "--delay", 50, _BUTTONS[button])


async def desktop_drag(trial: Trial, x: Pixel, y: Pixel, to_x: Pixel, to_y: Pixel) -> str:
    """Drags from one point to another with the left button."""
    return await _act(trial, *_move(trial, x, y), "mousedown", 1, *_move(trial, to_x, to_y), "sleep", 0.1, "mouseup", 1)


async def desktop_scroll(
    trial: Trial, x: Pixel, y: Pixel, direction: Literal["up", "down"], steps: Annotated[int, Field(ge=1, le=50)] = 3
) -> str:
    """Turns the mouse wheel over a point."""
    return await _act(trial, *_move(trial, x, y), "click", "--repeat", steps, "--delay", 20, _BUTTONS[direction])


async def desktop_type(trial: Trial, text: Annotated[str, Field(max_length=10_000)]) -> str:
    """Types text into the window that has the focus."""
    # A character that is not on the keyboard is mapped to a key for a moment, and the program needs time to see that.
    return await _act(trial, "type", "--delay", 12 if text.isascii() else 200, "--file", "-", stdin=text.encode())


async def desktop_key(trial: Trial, key: Annotated[str, Field(pattern=r"^\w+(\+\w+)*$")]) -> str:
    """Presses a key or a chord, by X names: Return, Tab, BackSpace, ctrl+s."""
    return await _act(trial, "key", key)


def _png(pixels: bytes, width: int, height: int) -> bytes:
    """Xvfb's frame ends with the pixels, four bytes each: blue, green, red and one unused."""
    rgb = bytearray(3 * width * height)
    rgb[0::3], rgb[1::3], rgb[2::3] = pixels[2::4], pixels[1::4], pixels[0::4]
    rows = b"".join(b"\0" + rgb[at : at + 3 * width] for at in range(0, len(rgb), 3 * width))
    chunks = (b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


_TOOLS = [
    FunctionTool(function)
    for function in (desktop_screenshot, desktop_click, desktop_drag, desktop_scroll, desktop_type, desktop_key)
]
