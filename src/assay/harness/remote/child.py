"""A trial process. It loads the suite afresh, runs what it is sent, and ends when its input does."""

import asyncio
import contextlib
import os
import threading
from queue import SimpleQueue
from typing import IO

import msgspec

from assay.core import threads
from assay.core.errors import InfraError, InputError
from assay.environments.sandbox.permissions import allowing
from assay.harness import records
from assay.harness.event_loop import run_to_end
from assay.harness.options import Options
from assay.harness.remote.messages import Done, Job, Pause, Refused, Start, line
from assay.harness.setup import prepare
from assay.harness.trials import local_trials
from assay.models import backoff
from assay.store.database import Store
from assay.suites.suite import Suite, load_suite
from assay.suites.task import Task


def _load(job: Job, options: Options) -> tuple[Suite, dict[str, Task]]:
    suite = options.applied_to(load_suite(job.suite_path))
    wanted = set(job.tasks)
    tasks = [task for task in suite.tasks if task.id in wanted]
    prepare(suite, tasks, suite.agent)
    if (records.agent_hash(suite), records.suite_hash(suite, tasks)) != (job.agent_hash, job.suite_hash):
        raise InputError("its copy of the agent or the suite is not the one that this run began with")
    return suite, {task.id: task for task in tasks}


def _listen(inbox: IO[bytes], starts: SimpleQueue[Start | None]) -> None:
    """In a thread, so that a pause takes hold before the trials that were sent ahead of it while the suite loaded."""
    try:
        for data in inbox:
            match msgspec.json.decode(data, type=Start | Pause):
                case Pause(endpoint, seconds):
                    backoff.pause(endpoint, seconds)
                case start:
                    starts.put(start)
    finally:
        starts.put(None)


async def _serve(
    job: Job, suite: Suite, tasks: dict[str, Task], starts: SimpleQueue[Start | None], outbox: IO[bytes]
) -> None:
    def send(message: Done | Pause) -> None:
        outbox.write(line(message))
        outbox.flush()

    async def run(start: Start) -> None:
        send(Done.of(await trials.run(tasks[start.task], start.index)))

    backoff.on_pause.set(lambda endpoint, seconds: send(Pause(endpoint, seconds)))
    async with local_trials(suite, Store(job.store) if job.store else None) as trials, asyncio.TaskGroup() as group:
        while start := await threads.in_thread(starts.get):
            group.create_task(run(start))
        raise asyncio.CancelledError  # the run is over, so trials still under way are only cleaned up


def main() -> None:
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    job = msgspec.json.decode(inbox.readline(), type=Job)
    starts: SimpleQueue[Start | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, starts), daemon=True).start()
    options = Options(**job.options)
    with allowing(options.allow_network, options.allow_env), contextlib.suppress(KeyboardInterrupt):
        try:
            suite, tasks = _load(job, options)
        except (InputError, InfraError) as error:
            outbox.write(line(Refused(str(error))))
            outbox.flush()
        else:
            run_to_end(_serve(job, suite, tasks, starts, outbox))
    os._exit(0)  # without waiting for an agent's threads


if __name__ == "__main__":
    main()
