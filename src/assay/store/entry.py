"""A trace ready to be written. All of it is derived from the masked spans, as a reader will get them."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from assay.core.masking import may_hold_secrets
from assay.core.span import Span
from assay.core.trace import Trace
from assay.store import codec
from assay.store.summary import TraceSummary, summarize
from assay.store.words import searchable


class Entry(Struct):
    data: bytes
    summary: TraceSummary
    text: str

    @classmethod
    def of(cls, trace_id: str, data: bytes) -> "Entry":
        spans = codec.unpack(data, list[Span])
        return cls(data, summarize(Trace(trace_id, spans)), searchable(spans))


class Draft(Struct):
    """Most of the work towards an entry, so that two processes can share it."""

    spans: int
    json: bytes
    summary: TraceSummary
    text: str

    @classmethod
    def of(cls, trace_id: str, spans: Sequence[Span]) -> "Draft":
        """Their values must be plain JSON, which reads back as it is."""
        if may_hold_secrets(json := msgspec.json.encode(spans)):
            spans = codec.decode(json := codec.encode(spans), list[Span])
        return cls(len(spans), json, summarize(Trace(trace_id, spans)), searchable(spans))

    def finish(self) -> Entry:
        codec.decode(self.json, list[Span])  # what cannot be read back must not be stored
        return Entry(codec.compress(self.json), self.summary, self.text)
