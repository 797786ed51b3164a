"""The live monitor. One server at a time leads, and reads the traces in order; all of them work off the queue."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from assay.core.clients import close_clients
from assay.core.errors import InfraError, InputError
from assay.monitor.live.courtesy import Courtesy
from assay.monitor.live.intake import Intake
from assay.monitor.live.watching import Watching
from assay.monitor.live.worker import Worker
from assay.monitor.loading import load_settings
from assay.monitor.settings import Settings
from assay.store.database import Store

_ASIDE_SECONDS, _IDLE_SECONDS, _RETRY_SECONDS = 0.02, 0.25, 2
Part = Callable[[Store, Settings, threading.Event], Awaitable[None]]


async def _lead(courtesy: Courtesy, store: Store, settings: Settings, stop: threading.Event) -> None:
    with store.exclusive("monitor") as leading:
        if leading:
            intake, watching = Intake(store, settings), Watching(store, settings)
            while not stop.is_set():
                if courtesy.steps_aside:
                    await asyncio.sleep(_ASIDE_SECONDS)
                    continue
                busy = any([await intake.step(), watching.step()])
                if not intake.is_behind:
                    courtesy.caught_up()
                await asyncio.sleep(0 if busy else _IDLE_SECONDS)


async def _work(store: Store, settings: Settings, stop: threading.Event) -> None:
    worker = Worker(store, settings)
    try:
        while not stop.is_set():
            if not await worker.step():
                await asyncio.sleep(_IDLE_SECONDS)
    finally:
        await worker.close()
        await close_clients()


def _keep_running(part: Part, store: Store, settings: Settings, stop: threading.Event) -> None:
    """After a failure a part starts again from what is in the store, so nothing is lost or counted twice."""

    async def run() -> None:
        await part(store, settings, stop)

    while not stop.is_set():
        try:
            asyncio.run(run())
        except (InfraError, InputError) as error:
            logging.getLogger("assay").warning("the monitor will try again: %s", error)
        except Exception:
            logging.getLogger("assay").exception("the monitor will try again")
        stop.wait(_RETRY_SECONDS)


def main() -> None:
    """Runs until standard input closes, as it does however the server ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)  # ingest comes first
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    stop, settings = threading.Event(), load_settings(Path(sys.argv[1]) if sys.argv[1:] else None)
    courtesy = Courtesy()
    gc.freeze()
    gc.set_threshold(20_000)
    with Store() as store:
        threads = [
            threading.Thread(target=_keep_running, args=(part, store, settings, stop), daemon=True)
            for part in (partial(_lead, courtesy), _work)
        ]
        for thread in threads:
            thread.start()
        while sys.stdin.buffer.read(1):
            courtesy.ask()
        stop.set()
        for thread in threads:
            thread.join(4)


if __name__ == "__main__":
    main()
