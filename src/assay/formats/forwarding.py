"""Sends stored traces, with their grades, to another OTLP service. They were masked when they were stored."""

import gzip
import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from urllib.parse import urlsplit

import msgspec
import urllib3
from google.protobuf.message import DecodeError
from msgspec.structs import replace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from assay.core.errors import InfraError, InputError
from assay.core.grade import Grade
from assay.core.trace import Trace
from assay.core.values import digest, shorten
from assay.formats.destinations import Destination, NamedGrades, find_destination
from assay.formats.exporting import Exported, matching, with_grades, with_run_id
from assay.formats.otlp_writer import export_request
from assay.formats.records import Graded, hex_id
from assay.formats.rows import named_grades
from assay.store.bookmarks import bookmark, move_bookmark
from assay.store.database import Store
from assay.store.listing import TraceFilter, changed_since

_log = logging.getLogger("assay")
_BATCH_BYTES = 2 * 2**20
_BATCH_TRACES = 100
_PASSING_FAULTS = (429, 502, 503, 504)
_RETRY = urllib3.Retry(
    4,
    allowed_methods=None,
    status_forcelist=_PASSING_FAULTS,
    backoff_factor=0.5,
    raise_on_status=False,
    retry_after_max=60,
)


class Refused(InputError):
    """The service will never take these traces."""


class Forwarder:
    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self.host = urlsplit(destination.url).hostname or ""
        self._pool = urllib3.PoolManager(headers=destination.headers, retries=_RETRY, timeout=30)

    def send(self, traces: Iterable[Graded]) -> int:
        """Returns how many it sent."""
        count, size, request = 0, 0, ExportTraceServiceRequest()
        grades: list[tuple[str, NamedGrades]] = []
        for graded in traces:
            named = _with_verdict(graded)
            one = export_request([self._dressed(graded, named)])
            request.MergeFrom(one)
            grades.append((hex_id(graded.trace.id, 32), named))
            count, size = count + 1, size + one.ByteSize()
            if size > _BATCH_BYTES or len(grades) == _BATCH_TRACES:
                self._send_batch(request, grades)
                size, request, grades = 0, ExportTraceServiceRequest(), []
        if grades:
            self._send_batch(request, grades)
        return count

    def _dressed(self, graded: Graded, named: NamedGrades) -> Graded:
        """A log without times is dated now, since no service shows a trace from 1970."""
        spans, now, top = [], time.time_ns(), graded.top
        for position, span in enumerate((*graded.trace.spans, *graded.trace.notes)):
            more = self.destination.attributes(span, named if span is top else {})
            span = replace(span, attributes=span.attributes | more, resource=span.resource | self.destination.resource)
            if not graded.trace.end_ns:
                span.start_ns = span.end_ns = now + position * 1000
            spans.append(span)
        return Graded(Trace(graded.trace.id, spans), list(named.values()))

    def _send_batch(self, request: ExportTraceServiceRequest, grades: list[tuple[str, NamedGrades]]) -> None:
        headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
        answer = self._post(self.destination.traces_path, gzip.compress(request.SerializeToString(), 3), headers)
        for path, body in self.destination.scores(grades):
            self._post(path, msgspec.json.encode(body), {"Content-Type": "application/json"})
        try:
            partial = ExportTraceServiceResponse.FromString(answer).partial_success
        except DecodeError:  # Langfuse answers in JSON
            return
        if partial.rejected_spans:
            raise Refused(f"{self.host} rejected {partial.rejected_spans} spans: {shorten(partial.error_message)}")

    def _post(self, path: str, body: bytes, headers: dict[str, str]) -> bytes:
        """A redirect is not followed: it would carry the key to another host."""
        url = self.destination.url + path
        try:
            answer = self._pool.request("POST", url, body, headers=self.destination.headers | headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise InfraError(f"{self.host} cannot be reached: {getattr(error, 'reason', error)}") from error
        if answer.status < 300 and answer.data.lstrip().startswith(b"<"):
            raise InputError(f"{self.host} answered with a web page, so it took no traces; give its OTLP address")
        if answer.status < 300:
            return answer.data
        fault = InfraError if answer.status == 429 or answer.status >= 500 else InputError
        said = shorten(answer.data[:1000].decode(errors="replace"), 200)
        raise (Refused if answer.status in (400, 413, 422) else fault)(f"{self.host} answered {answer.status}: {said}")


def _with_verdict(graded: Graded) -> NamedGrades:
    result = graded.result
    trial = [Grade(result.verdict, result.score, result.reason, grader="trial")] if result else []
    return named_grades([*graded.grades, *trial])


def forward(store: Store, where: TraceFilter, to: str) -> Exported:
    forwarder, where = Forwarder(find_destination(to)), with_run_id(store, where)
    return Exported(where.run, forwarder.send(matching(store, where)), "otlp", forwarder.host)


def forward_settled(store: Store, forwarder: Forwarder, quiet_seconds: float) -> int:
    """Sends the next production traces that have not changed for a while. Returns how many it dealt with.

    The store keeps the place, so nothing is lost while either side is down. Only one server sends at a time.
    """
    name = _bookmark_name(forwarder)
    with store.exclusive(name) as held:
        changed = changed_since(store, bookmark(store, name), _BATCH_TRACES) if held else []
        settled = list(takewhile(lambda each: time.time_ns() - each.changed_ns >= quiet_seconds * 1e9, changed))
        try:
            forwarder.send(with_grades(store, settled))
        except Refused:  # one bad trace must not hold up the others, or be lost with them
            for graded in with_grades(store, settled):
                try:
                    forwarder.send([graded])
                except Refused as error:
                    _log.warning("trace %s was not forwarded: %s", graded.trace.id, error)
        if settled:
            move_bookmark(store, name, settled[-1].seq)
    return len(settled)


def _bookmark_name(forwarder: Forwarder) -> str:
    return f"forward-{digest(forwarder.destination.url)[:12]}"


@contextmanager
def forwarding(store: Store, destination: Destination, quiet_seconds: float = 60) -> Iterator[None]:
    """Forwards in the background all that arrives from the first use on. The quiet period lets grades catch up."""
    forwarder, stop = Forwarder(destination), threading.Event()
    bookmark(store, _bookmark_name(forwarder))

    def work() -> None:
        pause = 0.0
        while not stop.wait(pause):
            try:
                pause = 0 if forward_settled(store, forwarder, quiet_seconds) else min(1, quiet_seconds + 0.05)
            except Exception as error:  # the server goes on, and so will this
                pause = min(2 * pause + 1, 60)
                _log.warning("forwarding waits %d s: %s", pause, error)

    thread = threading.Thread(target=work, name="assay-forward", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)
