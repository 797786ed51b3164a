"""Trials on Dask. Each worker keeps a trial process for the run, so no run sees another's imported code."""

import asyncio
import secrets
import tempfile
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from assay.core.errors import InfraError, InputError, describe, import_extra
from assay.harness.remote import shipping
from assay.harness.remote.messages import Done, Job, Pause, Start, line
from assay.harness.remote.pool import Send
from assay.harness.remote.process import TrialProcess

_SECONDS_TO_CONNECT = 15
_SECONDS_FOR_A_WORKER = 120
_SECONDS_IDLE = 60


@asynccontextmanager
async def cluster(job: Job, address: str) -> AsyncIterator[Send]:
    dask = import_extra("distributed", "cluster")
    folder, session = Path(job.suite_path).parent, secrets.token_hex(8)
    archive = shipping.pack(folder)
    try:
        client = await dask.Client(address, asynchronous=True, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        await client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler with a worker answers at {address}: {error}") from error
    # As a task's result, it can be sent again if the worker that held it dies.
    shipped = client.submit(tuple, [line(job), archive], key=f"assay-suite-{session}")

    async def share(event: tuple[float, bytes]) -> None:
        await client.run(_pause, session, event[1], on_error="ignore")

    async def send(start: Start) -> Done:
        future = client.submit(_run, session, shipped, start.task, start.index, pure=False)
        try:
            return msgspec.json.decode(await future, type=Done)
        except (dask.KilledWorker, dask.client.FutureCancelledError, OSError) as error:
            raise InfraError(f"the cluster lost the trial: {describe(error)}") from error

    client.subscribe_topic(session, share)
    try:
        yield send
    finally:
        with suppress(OSError):
            await asyncio.wait_for(client.run(_close, session, on_error="ignore"), _SECONDS_TO_CONNECT)
        await client.close()


class _Session:
    """A run's presence on one worker. It ends by itself once idle, since its run may have been killed."""

    def __init__(self, name: str, job: bytes, archive: bytes) -> None:
        from distributed import get_worker

        self.name, self.worker, self.used = name, get_worker(), time.monotonic()
        self.folder = tempfile.TemporaryDirectory(prefix="assay-", dir=self.worker.local_directory)
        shipping.unpack(archive, Path(self.folder.name))
        # Every path in the job that lay in the suite's folder now lies in this one.
        home = str(Path(msgspec.json.decode(job, type=Job).suite_path).parent)
        old, new = (msgspec.json.encode(f"{path}/")[:-1] for path in (home, self.folder.name))
        self.job = msgspec.json.decode(job.replace(old, new), type=Job)
        self.process, self.informed = self.spawn(), False
        threading.Thread(target=self._end_when_idle, daemon=True).start()

    def spawn(self) -> TrialProcess:
        return TrialProcess(
            self.job, lambda pause: self.worker.log_event(self.name, line(pause)), Path(self.folder.name)
        )

    def catch_up(self) -> None:
        """A new process must hear of the pauses that were asked for before it began. The scheduler has kept them."""
        from distributed import get_client

        for asked_at, data in get_client().get_events(self.name):
            pause = msgspec.json.decode(data, type=Pause)
            age = time.time() + self.worker.scheduler_delay - asked_at
            self.process.send(Pause(pause.endpoint, pause.seconds - age))
        self.informed = True

    def _end_when_idle(self) -> None:
        while True:
            time.sleep(_SECONDS_IDLE / 10)
            if _sessions.get(self.name) is not self:
                return
            if self.process.load:
                self.used = time.monotonic()
            elif time.monotonic() - self.used > _SECONDS_IDLE:
                _close(self.name)

    def close(self) -> None:
        self.process.close()
        self.folder.cleanup()


_sessions: dict[str, _Session] = {}
_lock = threading.Lock()


def _run(name: str, shipped: tuple[bytes, bytes], task: str, index: int) -> bytes:
    with _lock:
        session = _sessions[name] = _sessions.get(name) or _Session(name, *shipped)
        if session.process.ended:
            session.process, session.informed = session.spawn(), False
        if not session.informed:
            session.catch_up()
        session.used = time.monotonic()
        done = session.process.run(Start(task, index))
    return line(done.result())


def _pause(name: str, pause: bytes) -> None:
    if session := _sessions.get(name):
        session.process.send(msgspec.json.decode(pause, type=Pause))


def _close(name: str) -> None:
    with _lock:
        session = _sessions.pop(name, None)
    if session:
        threading.Thread(target=session.close).start()
