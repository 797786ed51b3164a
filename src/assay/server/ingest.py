"""From an export request to a commit. Requests that wait together share one."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

from assay.core.errors import InfraError, InputError
from assay.core.personal import PersonalData
from assay.core.trace import Trace
from assay.server.decoder import MAX_REQUEST_BYTES, Decoder, Export, drafts
from assay.store import codec
from assay.store.database import Store
from assay.store.entry import Draft, Entry
from assay.store.traces import add_entries, append_entries, index_appended, pages
from assay.tracing.otlp import Rejected

# A sender gives up after 10 seconds by default, and it must hear "try again" before then.
WAIT_SECONDS = 4
_MAX_HELD_BYTES = MAX_REQUEST_BYTES + 8 * 2**20
_WRITERS = 2  # one merges or indexes while the other commits
_TRACES_A_COMMIT = 2000
_BYTES_A_COMMIT = 2**20
_WORTH_TWO_COMMITS = 100  # spans
_ALONE_AFTER = 4  # requests in a row that met no other

_log = logging.getLogger("assay")


@dataclass
class _Job:
    export: Export | None
    entries: list[Entry] = field(default_factory=list)
    spans: int = 0
    rejected: Rejected = field(default_factory=Rejected)
    done: Future[Rejected] = field(default_factory=Future)
    queued_at: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.done.set_running_or_notify_cancel()  # so that a sender who leaves cannot cancel it

    def take(self, traces: Iterable[Draft]) -> None:
        for draft in traces:
            try:
                self.entries.append(draft.finish())
                self.spans += draft.spans
            except Exception as error:  # one trace must not cost the others
                self.rejected.add(draft.spans, error)


class Ingest:
    """A request is answered once its spans are on disk. Otherwise it ends in `InputError`, or `InfraError` to retry."""

    def __init__(self, store: Store, personal: PersonalData | None = None) -> None:
        self.counts = Counter(spans_accepted=0, spans_rejected=0, requests_refused=0)
        self._store, self._personal = store, personal
        self._received: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._decoded: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._held_bytes = self._requests = self._alone_for = 0
        self._last_fault = ""

    def __enter__(self) -> Self:
        self._threads = [
            threading.Thread(target=self._keep_decoding, args=[Decoder(self._personal)], name="assay-decode"),
            *(threading.Thread(target=self._keep_writing, name="assay-write") for _ in range(_WRITERS)),
        ]
        for thread in self._threads:
            thread.daemon = True
            thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._received.put(None)
        for thread in self._threads:
            thread.join()

    @contextmanager
    def memory(self) -> Iterator[Callable[[int], None]]:
        """Yields a function by which one request claims room for its bytes, until the block ends."""
        claimed = 0

        def claim(size: int) -> None:
            nonlocal claimed
            with self._lock:
                if self._held_bytes + size > _MAX_HELD_BYTES:
                    self.counts["requests_refused"] += 1
                    raise InfraError("the server is taking in all that it can")
                self._held_bytes, claimed = self._held_bytes + size, claimed + size

        with self._lock:
            self._requests, self._alone_for = self._requests + 1, 0 if self._requests else self._alone_for + 1
        try:
            yield claim
        finally:
            with self._lock:
                self._held_bytes, self._requests = self._held_bytes - claimed, self._requests - 1

    def is_swamped(self) -> bool:
        """One request is decoded while another is written, so a third has to wait."""
        return self._requests > 2

    def submit(self, export: Export) -> Future[Rejected]:
        self._received.put(job := _Job(export))
        return job.done

    def add(self, trace: Trace) -> Future[Rejected]:
        job = _Job(None)
        job.take(drafts([trace], self._personal, job.rejected))
        self._decoded.put(job)
        return job.done

    def _keep_decoding(self, decoder: Decoder) -> None:
        with closing(decoder):
            while job := self._received.get():
                export, job.export = job.export, None
                if export and self._in_time(job):
                    try:
                        job.take(decoder.decode(export, job.rejected))
                        job.queued_at = time.monotonic()  # decoding is no waiting: it would take as long on a retry
                        self._decoded.put(job)
                    except InputError as error:
                        job.done.set_exception(error)
                    except Exception as error:  # the sender must always be answered
                        self._refuse(job, error)
        self._decoded.put(None)

    def _keep_writing(self) -> None:
        while batch := self._next_batch():
            self._commit([job for job in batch if self._in_time(job)])

    def _next_batch(self) -> list[_Job]:
        """Waits for one job, and takes those that are waiting with it. Empty at the end."""
        batch: list[_Job] = []
        size = 0
        with suppress(queue.Empty):
            while size < _BYTES_A_COMMIT:
                if (job := self._decoded.get(block=not batch)) is None:
                    self._decoded.put(None)
                    break
                batch.append(job)
                size += sum(codec.size(entry.data) for entry in job.entries)
        return batch

    def _in_time(self, job: _Job) -> bool:
        waited = time.monotonic() - job.queued_at
        if waited > WAIT_SECONDS:
            self._refuse(job, InfraError("the server is behind with its work"))
        return waited <= WAIT_SECONDS

    def _should_answer_first(self, batch: list[_Job]) -> bool:
        """A lone sender can send its next request while this one is indexed. That takes a second commit.

        Lists wait for the index, so it must not be left for later where there may be no room for it.
        """
        alone = self._alone_for >= _ALONE_AFTER
        return alone and batch[0].spans >= _WORTH_TWO_COMMITS and not self._store.backend.is_nearly_full()

    def _commit(self, batch: list[_Job]) -> None:
        commits = list(pages((entry for job in batch for entry in job.entries), _TRACES_A_COMMIT))
        try:
            answer_first = self._should_answer_first(batch)
            for entries in commits:
                append_entries(self._store, entries) if answer_first else add_entries(self._store, entries, defer=True)
        except Exception as error:  # the senders must always be answered
            if is_ours := not isinstance(error, InfraError):
                _log.exception("spans could not be stored")
            for job in batch:
                if is_ours and len(batch) > 1:  # one request alone may be the cause
                    self._commit([job])
                else:
                    self._refuse(job, error)
        else:
            for job in batch:
                with self._lock:
                    self._last_fault = ""
                    self.counts.update(spans_accepted=job.spans, spans_rejected=job.rejected.spans)
                job.done.set_result(job.rejected)
            with suppress(Exception):  # the chore that indexes whatever is left tries again, and says why it fails
                for entries in commits if answer_first else ():
                    index_appended(self._store, entries)

    def _refuse(self, job: _Job, error: Exception) -> None:
        with self._lock:
            self.counts["requests_refused"] += 1
            if str(error) != self._last_fault:
                self._last_fault = str(error)
                _log.warning("senders are being asked to retry: %s", error)
        job.done.set_exception(InfraError(str(error)))
