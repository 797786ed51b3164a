"""Signs that a user was not helped: what they marked, what they said next, and leaving without a reply."""

import re
from functools import lru_cache
from typing import Literal

from assay.core.trace import Trace

Complaint = Literal["thumbs_down", "handover", "abandoned", "correction"]

_MARKS: dict[str, Complaint] = {"thumbs_down": "thumbs_down", "handover": "handover", "abandoned": "abandoned"}
_HANDOVER_TOOL = re.compile(
    r"(transfer|hand_?(off|over)|escalate|connect)\w*(human|person(?!a)|operator|live_?agent)"
    r"|human_?hand_?(off|over)|转人工",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"(?<!\bif )(?<!whether )\b(that|this|your answer|the answer)"
    r"(['’]?s| is| was| looks| seems) (still |just |all |completely |totally )?"
    r"(wrong|incorrect|not (right|correct|true|what i))"
    r"|\b(that|this) (isn|doesn|can)['’]?t (look |seem |be )?(right|correct|what i)"
    r"|\byou(['’]?re| are| got (it|that)) wrong|\byou misunderstood|\bnot what i (asked|meant|wanted)"
    r"|^\W*(no\W+)?(wrong|incorrect)( answer)?\s*([.,!]|$)"
    r"|你.{0,4}(?<!对)不对|你.{0,3}错了|答非所问|不是我(要|问|想要)的|(答案|回答|结果|数据)(不对|错了|有误|是错的)"
    r"|^\W*这?(不对|错了)([\W吧啊呀]|$)",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"[?？]\W*$")
_COURTESY = re.compile(
    r"anything else|something else|other questions|help you|would you like|还有|其他|帮", re.IGNORECASE
)


@lru_cache(maxsize=1024)
def _hands_over(tool: str) -> bool:
    return _HANDOVER_TOOL.search(tool) is not None


def corrects(text: str) -> bool:
    """Whether a user's message opens by rejecting the answer before it."""
    return _CORRECTION.search(text, 0, 120) is not None


def awaits_reply(answer: str) -> bool:
    """Whether the agent ended by asking for something that it needs, and not out of courtesy."""
    return _QUESTION.search(answer[-8:]) is not None and _COURTESY.search(answer[-80:]) is None


def complaint(trace: Trace) -> Complaint | None:
    """What the trace itself shows. What the user did in a later trace is found by `conversations`."""
    for each in trace.feedback:
        if each.kind in _MARKS:
            return _MARKS[each.kind]
    if any(call.succeeded and _hands_over(call.name) for call in trace.tool_calls):
        return "handover"
    later = [span.input for span in trace.spans if span.kind == "turn"][1:] or [
        span.prompt[-1].content
        for span in trace.model_calls[1:]
        if span.continues and span.prompt and span.prompt[-1].role == "user"
    ]
    return "correction" if any(isinstance(text, str) and corrects(text) for text in later) else None
