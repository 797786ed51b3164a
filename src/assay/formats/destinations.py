"""The services that traces can be forwarded to, set up from the variables that their own SDKs read."""

import base64
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from assay.config.credentials import web_address
from assay.core.errors import InputError
from assay.core.grade import Grade
from assay.core.span import Span
from assay.core.values import as_text, digest
from assay.formats.records import Json

NamedGrades = dict[str, Grade]
Scores = Callable[[list[tuple[str, NamedGrades]]], list[tuple[str, Json]]]
_HEADER = re.compile(r" *([\w.-]+) *= *([ -~]*?) *", re.ASCII)


@dataclass
class Destination:
    """Only some services read grades from spans: `scores` gives the requests, by path, that the others need."""

    url: str
    traces_path: str = ""
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    resource: Json = field(default_factory=dict)
    attributes: Callable[[Span, NamedGrades], Json] = lambda span, grades: {}
    scores: Scores = lambda traces: []

    def __post_init__(self) -> None:
        self.url = self.url.strip().rstrip("/").removesuffix(self.traces_path)
        try:
            web_address(self.url)
        except ValueError as error:
            raise InputError(f"cannot forward there: {error}") from error


def _setting(*names: str, default: str | None = None) -> str:
    found = next((os.environ[name].strip() for name in names if os.environ.get(name)), default)
    if found is None:
        raise InputError(f"forwarding there needs the environment variable {names[0]}")
    if not (found.isascii() and found.isprintable()):
        raise InputError(f"{names[0]} holds a character that cannot be sent in a header")
    return found


def _langfuse() -> Destination:
    keys = f"{_setting('LANGFUSE_PUBLIC_KEY')}:{_setting('LANGFUSE_SECRET_KEY')}"
    return Destination(
        _setting("LANGFUSE_BASE_URL", "LANGFUSE_HOST", default="https://cloud.langfuse.com"),
        "/api/public/otel/v1/traces",
        {"Authorization": f"Basic {base64.b64encode(keys.encode()).decode()}", "x-langfuse-ingestion-version": "4"},
        scores=lambda traces: [
            ("/api/public/scores", _langfuse_score(trace_id, name, grade))
            for trace_id, grades in traces
            for name, grade in grades.items()
            if grade.scored
        ],
    )


def _langfuse_score(trace_id: str, name: str, grade: Grade) -> Json:
    """With an id, a score that is sent again replaces the first."""
    comment = f"{grade.verdict}: {grade.reason}" if grade.reason else grade.verdict
    return {"id": digest([trace_id, name]), "traceId": trace_id, "name": name, "value": grade.score, "comment": comment}


_OPENINFERENCE_KINDS = {
    "model": "LLM",
    "tool": "TOOL",
    "agent": "AGENT",
    "task": "AGENT",
    "retrieval": "RETRIEVER",
    "embedding": "EMBEDDING",
}


def _phoenix() -> Destination:
    key = _setting("PHOENIX_API_KEY", default="")
    project = _setting("PHOENIX_PROJECT", "PHOENIX_PROJECT_NAME", default="")
    return Destination(
        _setting("PHOENIX_COLLECTOR_ENDPOINT", default="http://localhost:6006"),
        "/v1/traces",
        {"Authorization": f"Bearer {key}"} if key else {},
        {"openinference.project.name": project} if project else {},
        lambda span, _: {"openinference.span.kind": _OPENINFERENCE_KINDS.get(span.kind, "CHAIN")},
        _phoenix_annotations,
    )


def _phoenix_annotations(traces: list[tuple[str, NamedGrades]]) -> list[tuple[str, Json]]:
    annotations = [
        {
            "trace_id": trace_id,
            "name": name,
            "annotator_kind": "LLM" if grade.usage else "CODE",
            "result": {"label": grade.verdict, "score": grade.score, "explanation": grade.reason or None},
        }
        for trace_id, grades in traces
        for name, grade in grades.items()
    ]
    # Queued, since a request that waits for its write is refused until the trace itself has been written.
    return [("/v1/trace_annotations?sync=false", {"data": annotations})] if annotations else []


def _langsmith() -> Destination:
    return Destination(
        _setting("LANGSMITH_ENDPOINT", default="https://api.smith.langchain.com"),
        "/otel/v1/traces",
        {
            "x-api-key": _setting("LANGSMITH_API_KEY"),
            "Langsmith-Project": _setting("LANGSMITH_PROJECT", default="default"),
        },
        attributes=lambda _, grades: {
            f"langsmith.metadata.{column}.{name}": value
            for name, grade in grades.items()
            for column, value in (("verdict", grade.verdict), ("score", grade.score))
        },
    )


def _braintrust() -> Destination:
    def scores(_: Span, grades: NamedGrades) -> Json:
        scored = {name: grade.score for name, grade in grades.items() if grade.scored}
        return {"braintrust.scores": as_text(scored)} if scored else {}

    return Destination(
        _setting("BRAINTRUST_API_URL", default="https://api.braintrust.dev"),
        "/otel/v1/traces",
        {"Authorization": f"Bearer {_setting('BRAINTRUST_API_KEY')}", "x-bt-parent": _setting("BRAINTRUST_PARENT")},
        attributes=scores,
    )


_SERVICES = {"langfuse": _langfuse, "phoenix": _phoenix, "langsmith": _langsmith, "braintrust": _braintrust}


def find_destination(name: str) -> Destination:
    """A service's name, or the address of any OTLP/HTTP receiver."""
    if name.lower() in _SERVICES:
        return _SERVICES[name.lower()]()
    if "://" not in name:
        raise InputError(f"cannot forward to `{name}`: name one of {', '.join(_SERVICES)}, or give an OTLP address")
    # Not OpenTelemetry's own variable, whose key is meant for whichever receiver the application uses.
    pairs = [unquote(each) for each in _setting("ASSAY_FORWARD_HEADERS", default="").split(",") if each.strip()]
    headers = [_HEADER.fullmatch(each) for each in pairs]
    if not all(headers):
        raise InputError("ASSAY_FORWARD_HEADERS should look like name=value,name=value, in ASCII")
    return Destination(name, "/v1/traces", {each[1]: each[2] for each in headers if each})
