"""One attempt at a task, as the agent sees it: never the graders, the reference or the expected output."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any

from assay.core import threads
from assay.core.cached import cached_property
from assay.core.errors import ToolError
from assay.core.span import Attachment, Message
from assay.core.values import plain
from assay.tracing.recorder import Recorder, current_recorder, record

active_trial: ContextVar["Trial | None"] = ContextVar("trial", default=None)


@dataclass(slots=True)
class Tool:
    """`parameters` is a JSON Schema. `run` takes the arguments, and raises `ToolError` to refuse."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[Any]]


@dataclass(slots=True)
class Rich:
    """A tool's result with images, such as a screenshot."""

    value: Any
    attachments: tuple[Attachment, ...]


@dataclass(eq=False)
class Trial:
    """`id` is also the id of the trial's trace. `messages` are the earlier turns.

    `resources` hold what environment parts and agents keep for the trial, such as its sandbox, under their own keys.
    A fixture may also set attributes of its own. `context` is the agent's.
    """

    task_id: str
    index: int = 0
    recorder: Recorder = field(default_factory=Recorder)
    messages: list[Message] = field(default_factory=list)
    state: Any = None
    tools: dict[str, Tool] = field(default_factory=dict)
    resources: dict[Any, Any] = field(default_factory=dict)
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    context: Context = field(default_factory=copy_context)

    @property
    def id(self) -> str:
        return self.recorder.trace_id

    @cached_property
    def cleanup(self) -> AsyncExitStack:
        """Closed once the agent has stopped, before the environment is read."""
        return AsyncExitStack()

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        if current_recorder.get() is self.recorder:
            return await self.invoke(tool, arguments)
        # From a thread or task that serves many trials: the call is still this one's.
        return await asyncio.create_task(self.invoke(tool, arguments), context=self.context.copy())

    def call_sync(self, tool: str, /, **arguments: Any) -> Any:
        """For a synchronous agent, which runs in a thread."""
        if asyncio._get_running_loop() is self.loop:
            raise RuntimeError("in an async agent, use `await trial.call(...)`")
        return threads.helping(lambda: asyncio.run_coroutine_threadsafe(self.call(tool, **arguments), self.loop))

    async def invoke(self, tool: str, arguments: Any, call_id: str | None = None) -> Any:
        with record(tool, "tool", plain(arguments)) as span:
            span.call_id = call_id
            if tool not in self.tools:
                raise ToolError(f"there is no tool `{tool}`; the tools are: {', '.join(self.tools) or 'none'}")
            if not isinstance(arguments, dict):
                raise ToolError("the arguments are not a JSON object")
            result = await self.tools[tool].run(arguments)
            if isinstance(result, Rich):
                span.output, span.attachments = plain(result.value), result.attachments
            else:
                span.output = plain(result)
            return result


def current_trial() -> Trial:
    trial = active_trial.get()
    if trial is None:
        raise LookupError("no trial is running here")
    return trial
