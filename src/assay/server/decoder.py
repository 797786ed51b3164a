"""Decodes, masks and summarizes exports in a process of its own: half of the work, and it holds the GIL."""

import gc
import gzip
import io
import pickle
import signal
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from assay.core.errors import InfraError, InputError
from assay.core.personal import PersonalData
from assay.core.trace import Trace
from assay.store.entry import Draft
from assay.store.merging import compact
from assay.tracing.otlp import Rejected, each_trace, json_groups, protobuf_groups

Signal = Literal["traces", "logs"]

MAX_REQUEST_BYTES = 64 * 2**20
_TRACES_A_PIECE = 6
ENCODINGS: dict[str, Callable[[bytes], bytes]] = {
    "identity": lambda body: body,
    "gzip": lambda body: gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REQUEST_BYTES + 1),
    "deflate": lambda body: zlib.decompressobj().decompress(body, MAX_REQUEST_BYTES + 1),
}


class TooLarge(InputError):
    pass


class Export(NamedTuple):
    body: bytes
    signal: Signal
    is_json: bool = False
    encoding: str = "identity"


def drafts(traces: Iterable[Trace], personal: PersonalData | None, rejected: Rejected) -> Iterator[Draft]:
    for trace in traces:
        try:
            spans = compact(trace.received)
            yield Draft.of(trace.id, personal.mask_spans(spans) if personal else spans)
        except Exception as error:  # one trace must not cost the others
            rejected.add(len(trace.received), error)


class Decoder:
    """For one thread. The process ends with its input, so it never outlives the server."""

    def __init__(self, personal: PersonalData | None) -> None:
        self._personal = personal
        self._start()

    def _start(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pipesize=2**20)

    def decode(self, export: Export, rejected: Rejected) -> Iterator[Draft]:
        """Yields each trace while the process is at the next. It must be read to its end."""
        if self._process.poll() is not None:
            self.close()
            self._start()
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((export, self._personal), self._process.stdin)
            self._process.stdin.flush()
            while isinstance(answer := pickle.load(self._process.stdout), list):
                yield from answer
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.close()
            raise InfraError("the process that decodes requests ended, and will be started again") from error
        if isinstance(answer, InputError):
            raise answer
        rejected.add(answer.spans, answer.reason)

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _decode(export: Export, personal: PersonalData | None) -> Iterator[list[Draft] | Rejected]:
    try:
        body = ENCODINGS[export.encoding](export.body)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the body is not valid {export.encoding}: {error}") from error
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLarge(f"a request is at most {MAX_REQUEST_BYTES >> 20} MiB once decompressed")
    groups, rejected = json_groups(body) if export.is_json else protobuf_groups(body, export.signal), Rejected()
    drafted = drafts(each_trace(groups, rejected), personal, rejected)
    while piece := list(islice(drafted, _TRACES_A_PIECE)):
        yield piece
    yield rejected


def _answers(export: Export, personal: PersonalData | None) -> Iterator[object]:
    try:
        yield from _decode(export, personal)
    except InputError as error:
        yield error


def main() -> None:
    # These reach a whole process group, and the server still has requests to answer.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    gc.set_threshold(100_000)  # what decoding makes dies young
    sys.setrecursionlimit(400)  # so that whatever nesting passes here leaves every later reader room to spare
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), open(1, "wb") as answers:
        while True:
            for answer in _answers(*pickle.load(sys.stdin.buffer)):
                pickle.dump(answer, answers)
                answers.flush()
