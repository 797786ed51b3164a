"""What a list shows of a trace without loading its spans."""

import math

from msgspec import Struct

from assay.core.trace import Trace
from assay.core.values import digest, plain

PREVIEW = 500
BINS_A_DOUBLING = 8
UNTIMED = -1000
LAST_NS = 2**63 - 1
_LABEL = 256
_MOST = 10**10  # of tokens or dollars in a trace, so that no sum overflows


class TraceSummary(Struct):
    """`seq` rises whenever a trace changes, and `changed_ns` is the clock time of that.

    `run_id` is empty in production.
    `failed` says that the root ended in an error, and `failed_steps` how many other spans did.
    `cost` is None if unpriced. An `input` or `output` longer than `PREVIEW` is cut there, and ends in an ellipsis.
    """

    seq: int
    id: str
    run_id: str
    changed_ns: int
    start_ns: int
    end_ns: int
    latency_bin: int
    has_root: bool
    failed: bool
    spans: int
    model_calls: int
    tool_calls: int
    failed_steps: int
    negative_feedback: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    name: str | None
    agent: str | None
    intent: str | None
    model: str | None
    version: str | None
    variant: str | None
    conversation: str | None
    user: str | None
    input: str = ""
    output: str = ""

    @property
    def seconds(self) -> float:
        return (self.end_ns - self.start_ns) / 1e9


def summarize(trace: Trace) -> TraceSummary:
    root, usage, labels = trace.root, trace.usage, trace.labels
    start_ns = _within(trace.start_ns, LAST_NS)
    end_ns = max(_within(trace.end_ns, LAST_NS), start_ns)
    failed = root is not None and root.error is not None
    return TraceSummary(
        seq=0,
        id=trace.id,
        run_id="",
        changed_ns=0,
        start_ns=start_ns,
        end_ns=end_ns,
        latency_bin=round(math.log2(end_ns - start_ns) * BINS_A_DOUBLING) if end_ns > start_ns else UNTIMED,
        has_root=root is not None,
        failed=failed,
        spans=len(trace.spans),
        model_calls=len(trace.model_calls),
        tool_calls=len(trace.tool_calls),
        failed_steps=len([span for span in trace.spans if span.error is not None]) - failed,
        negative_feedback=sum(each.kind == "thumbs_down" for each in trace.feedback),
        input_tokens=_within(usage.input_tokens, _MOST),
        output_tokens=_within(usage.output_tokens, _MOST),
        cost=None if usage.cost is None else min(max(usage.cost, 0), _MOST),
        name=label_text(root.name if root else None),
        agent=label_text(labels.get("agent")),
        intent=label_text(labels.get("intent")),
        model=label_text(next((span.model for span in reversed(trace.model_calls) if span.model), None)),
        version=label_text(labels.get("version")),
        variant=label_text(labels.get("variant")),
        conversation=label_text(labels.get("conversation")),
        user=label_text(labels.get("user")),
        input=_cut(trace.input, PREVIEW),
        output=_cut(trace.output, PREVIEW),
    )


def label_text(label: str | None) -> str | None:
    """A label as its column holds it: short enough for an index, yet unlike any other label."""
    if not label:
        return None
    if len(label) <= _LABEL and label.isprintable():
        return label
    if len(text := plain(label)) > _LABEL:
        text = f"{text[: _LABEL - 33]}…{digest(text)}"
    return _cut(text, _LABEL)


def _cut(text: str, length: int) -> str:
    return (text if len(text) <= length else text[:length] + "…").replace("\0", "\u2400")


def _within(number: int, most: int) -> int:
    return min(max(number, 0), most)
