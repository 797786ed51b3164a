"""Commits trials as they finish. Those that finish together share a commit, and commits share a flush to disk."""

import asyncio
from collections.abc import Callable
from functools import partial

from assay.core import threads
from assay.core.errors import InfraError
from assay.core.run import TrialRecord
from assay.store import runs
from assay.store.database import Store

_SECONDS_BETWEEN_FLUSHES = 0.05


class Saver:
    def __init__(self, store: Store, run_id: str, replacing: bool = False, savers: int | None = None) -> None:
        """Once all the `savers` wait, nothing else has work to do, and the write needs no thread."""
        self._store, self._savers = store, savers
        self._commit = partial(runs.save_trials, store, run_id, replacing=replacing, flush=False)
        self._waiting: list[tuple[TrialRecord, asyncio.Future[None], Callable[[], None]]] = []
        self._unflushed: list[Callable[[], None]] = []
        self._writing: asyncio.Task[None] | None = None
        self._flushing: asyncio.Task[None] | None = None

    def save(self, record: TrialRecord, on_disk: Callable[[], None] = lambda: None) -> asyncio.Future[None]:
        """Done once the trial would outlive the process. Cancelling the wait does not cancel the write."""
        saved: asyncio.Future[None] = asyncio.Future()
        self._waiting.append((record, saved, on_disk))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write())
        return saved

    async def drain(self) -> None:
        if self._writing:
            await self._writing
        if self._flushing:
            await self._flushing

    async def _write(self) -> None:
        while self._waiting:
            (records, futures, on_disk), self._waiting = zip(*self._waiting, strict=True), []
            failure = None
            try:
                self._commit(records) if len(records) == self._savers else await threads.in_thread(
                    self._commit, records
                )
                self._unflushed += on_disk
                if self._flushing and self._flushing.done():
                    self._flushing.result()  # a flush that failed ends the run
                    self._flushing = None
                self._flushing = self._flushing or asyncio.create_task(self._flush())
            except Exception as error:
                failure = error
            for saved in futures:
                if not saved.done():
                    saved.set_exception(failure) if failure else saved.set_result(None)

    async def _flush(self) -> None:
        while self._unflushed:
            committed, self._unflushed = self._unflushed, []
            try:
                await threads.in_thread(self._store.flush)
            except OSError as error:
                raise InfraError(f"the store {self._store.name} cannot be used: {error}") from error
            for on_disk in committed:
                on_disk()
            if len(self._unflushed) > 1:  # trials are coming faster than the disk answers
                await asyncio.sleep(_SECONDS_BETWEEN_FLUSHES)
