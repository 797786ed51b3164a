"""Trial processes on this machine, for agents that need more than one core."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from assay.core import threads
from assay.harness.remote.messages import Done, Job, Pause, Start
from assay.harness.remote.process import TrialProcess

Send = Callable[[Start], Awaitable[Done]]


@asynccontextmanager
async def process_pool(job: Job, size: int) -> AsyncIterator[Send]:
    def share(pause: Pause) -> None:
        paused_until[pause.endpoint] = max(paused_until.get(pause.endpoint, 0), time.monotonic() + pause.seconds)
        for process in processes:
            process.send(pause)

    async def send(start: Start) -> Done:
        at = min(range(size), key=lambda index: processes[index].load)
        if processes[at].ended:
            processes[at] = TrialProcess(job, share)
            for endpoint, until in list(paused_until.items()):
                processes[at].send(Pause(endpoint, until - time.monotonic()))
        return await asyncio.wrap_future(processes[at].run(start))

    processes: list[TrialProcess] = []
    paused_until: dict[str, float] = {}
    try:
        processes += [TrialProcess(job, share) for _ in range(size)]
        yield send
    finally:
        await asyncio.gather(*(threads.in_thread(process.close) for process in processes))
