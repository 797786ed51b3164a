"""Runs an agent on one task in a fresh environment. Nothing here grades."""

import asyncio
import contextvars
import itertools
import secrets
import traceback
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from assay.agents.base import Agent, User
from assay.core.errors import InfraError, LimitExceeded, ProviderUnavailable, describe
from assay.core.outcome import Outcome
from assay.core.span import Message
from assay.core.timer import SILENT, Timer, current_timer
from assay.core.trace import OPAQUE, Trace
from assay.core.values import as_text, plain
from assay.environments.trial import Trial, active_trial
from assay.harness.clock import Clock
from assay.harness.limits import Guard
from assay.harness.setup import Setup
from assay.models.failures import is_outage
from assay.store.database import Store
from assay.tracing.recorder import current_recorder, record

CRASHED = "crashed"
INFRASTRUCTURE = "infrastructure"
UNAVAILABLE = "provider_unavailable"
_SECONDS_TO_STOP = 1.0
_TRACEBACK_FRAMES = 20
_ID_STARTS = itertools.count(secrets.randbits(32))


@dataclass(slots=True)
class Attempt:
    """`stop` and `reason` are set unless the agent simply answered."""

    trace: Trace
    outcome: Outcome = field(default_factory=Outcome)
    stop: str | None = None
    reason: str = ""

    @property
    def broken(self) -> bool:
        return self.stop in (INFRASTRUCTURE, UNAVAILABLE)


async def attempt(setup: Setup, agent: Agent, index: int, clock: Clock, store: Store | None) -> Attempt:
    guard, outcome = Guard(setup), Outcome()
    trial = Trial(setup.task.id, index, guard.recorder(), resources={"store": store}, loop=guard.loop)
    trial.recorder.trace_id = _neighbouring_id(trial.id)
    if agent.opaque:
        trial.recorder.labels[OPAQUE] = "true"
    outer, token = trial.context, active_trial.set(trial)
    work = partial(_supervise, setup, agent, trial, guard, clock)
    try:
        error = await (_in_environment(setup, trial, outcome, work) if setup.environment else work())
    except Exception as broke:
        error = broke if isinstance(broke, InfraError) else InfraError(f"the environment broke: {describe(broke)}")
    finally:
        active_trial.reset(token)
    if setup.user:
        setup.user.account(trial, outcome)
    if not trial.recorder.spans:
        trial.recorder.spans.append(record(setup.task.id, "task", setup.task.input).span)
    trace = trial.recorder.finish()
    if error is None:  # these refer back to the trial; a stopped agent's thread may still need them
        trial.context, trial.tools = outer, {}
    error = error or (guard.check(trace) if guard.limited else None)
    return Attempt(trace, outcome) if error is None else Attempt(trace, outcome, *_blame(error))


async def _in_environment(
    setup: Setup, trial: Trial, outcome: Outcome, work: Callable[[], Awaitable[BaseException | None]]
) -> BaseException | None:
    async with AsyncExitStack() as stack:
        for part in sorted(setup.environment.values(), key=lambda part: part.order):
            await stack.enter_async_context(part.open(trial, outcome))
        return await work()


def _neighbouring_id(random_id: str) -> str:
    """Trials that are committed together then share pages of the store's indexes, so far less is written."""
    return f"{next(_ID_STARTS) % 2**32:08x}{random_id[8:]}"


async def _supervise(setup: Setup, agent: Agent, trial: Trial, guard: Guard, clock: Clock) -> BaseException | None:
    """Returns what stopped the agent. One that will not stop is left behind."""
    agent, timer = agent.for_task(setup.task), Timer(setup.timeout, guard.trip)
    clock.start(timer)
    task = trial.loop.create_task(_drive(setup, agent, trial, timer, guard))
    try:
        await guard.stopped
    finally:
        clock.timers.discard(timer)
        exceeded = guard.exceeded
        try:
            if not task.done():
                guard.trip(LimitExceeded("stopped", "the trial is over"))
                task.cancel()
                await asyncio.wait([task], timeout=_SECONDS_TO_STOP)
        finally:
            if "cleanup" in vars(trial):
                await trial.cleanup.aclose()
    return exceeded or task.result()


async def _drive(setup: Setup, agent: Agent, trial: Trial, timer: Timer, guard: Guard) -> BaseException | None:
    current_recorder.set(trial.recorder)
    current_timer.set(timer)
    trial.resources["off_the_clock"] = timer.paused
    task, user = setup.task, setup.user if agent.converses else None
    scripted = () if user and user.opens else (task.input, *task.turns)
    recording = record(task.id, "task", task.input if scripted else None)
    try:
        with recording as root:
            root.output, trial.context = "", contextvars.copy_context()
            if not task.turns and user is None:
                root.output = _answer(await agent.reply(plain(task.input), trial))
                return None
            for message in scripted:
                root.output = await _turn(agent, message, trial)
            while user and (said := await _user_speaks(user, trial, timer)) is not None:
                root.input = root.input if trial.messages else said
                root.output = await _turn(agent, said, trial)
        return None
    except BaseException as error:  # even `sys.exit()` is the agent's failure, and not the end of the run
        if not isinstance(error, LimitExceeded | asyncio.CancelledError):
            lines = traceback.format_exception(error, limit=-_TRACEBACK_FRAMES)
            recording.span.attributes["exception.stacktrace"] = plain("".join(lines))
        return error
    finally:
        guard.finish()


def _answer(value: Any) -> Any:
    return "" if value is None else value.decode(errors="replace") if isinstance(value, bytes) else plain(value)


async def _turn(agent: Agent, message: Any, trial: Trial) -> Any:
    with record("turn", "turn", message) as turn:
        turn.output = _answer(await agent.reply(plain(message), trial))
    trial.messages += [Message("user", as_text(message)), Message("assistant", as_text(turn.output))]
    return turn.output


async def _user_speaks(user: User, trial: Trial, timer: Timer) -> str | None:
    """A simulated user's time, spans and faults are not the agent's."""
    token = current_recorder.set(None)
    try:
        async with asyncio.timeout(max(timer.limit, 600)):
            with timer.paused():
                return await user.speak(trial)
    except InfraError:
        raise
    except Exception as error:
        raise InfraError(f"the simulated user broke: {describe(error)}") from error
    finally:
        current_recorder.reset(token)


def _blame(error: BaseException) -> tuple[str, str]:
    if isinstance(error, LimitExceeded):
        return INFRASTRUCTURE if error.limit == SILENT else error.limit, str(error)
    if infrastructure := _infrastructure_in(error):
        stop = UNAVAILABLE if isinstance(infrastructure, ProviderUnavailable) else INFRASTRUCTURE
        return stop, plain(str(infrastructure) or describe(infrastructure))
    if is_outage(error):
        return INFRASTRUCTURE, plain(f"the agent's provider failed: {describe(error)}")
    return CRASHED, plain(f"the agent raised {describe(error)}")


def _infrastructure_in(error: BaseException | None) -> InfraError | None:
    """Frameworks wrap what a tool raises."""
    if error is None or isinstance(error, InfraError):
        return error
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__]
    return next(filter(None, map(_infrastructure_in, inner)), None)
