"""OTLP over HTTP."""

import asyncio
import io
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from assay.core.errors import InfraError
from assay.core.values import plain
from assay.server.access import needs
from assay.server.decoder import ENCODINGS, Export, Signal
from assay.server.ingest import Ingest
from assay.tracing.otlp import Rejected

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_UPLOAD_SECONDS = 60
_LEAST_CLAIM = 32 * 2**10  # a waiting request takes room even if it is empty
_BODY: dict[str, Any] = {"requestBody": {"content": {_PROTOBUF: {}, _JSON: {}}}}

router = APIRouter(prefix="/v1", tags=["OTLP"], dependencies=[needs("ingest")])


@router.post("/traces", openapi_extra=_BODY)
async def export_traces(request: Request) -> Response:
    """Answers 200 only once the spans are on disk."""
    return await _export(request, "traces")


@router.post("/logs", openapi_extra=_BODY)
async def export_logs(request: Request) -> Response:
    """Records that carry a model's messages join their span. Others are accepted and not kept."""
    return await _export(request, "logs")


async def _export(request: Request, signal: Signal) -> Response:
    media_type = _media_type(request)
    encoding = request.headers.get("content-encoding", "").strip().lower() or "identity"
    if media_type not in (_JSON, _PROTOBUF):
        raise HTTPException(415, f"the Content-Type must be {_PROTOBUF} or {_JSON}")
    if encoding not in ENCODINGS:
        raise HTTPException(415, f"the Content-Encoding must be one of {', '.join(ENCODINGS)}")
    ingest: Ingest = request.app.state.ingest
    with ingest.memory() as claim:
        claim(_LEAST_CLAIM)
        export = Export(await _read(request, claim), signal, media_type == _JSON, encoding)
        rejected = await asyncio.wrap_future(ingest.submit(export))
    return _in_kind(request, export_response(signal, rejected))


async def _read(request: Request, claim: Callable[[int], None]) -> bytes:
    body = io.BytesIO()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                claim(body.write(chunk))
    except TimeoutError:
        raise InfraError(f"the request took over {_UPLOAD_SECONDS} seconds to arrive") from None
    return body.getvalue()


def export_response(signal: Signal, rejected: Rejected) -> Message:
    kind = ExportTraceServiceResponse if signal == "traces" else ExportLogsServiceResponse
    count = "rejected_spans" if signal == "traces" else "rejected_log_records"
    partial: Any = {count: rejected.spans, "error_message": plain(rejected.reason)} if rejected.spans else None
    return kind(partial_success=partial)


def failure(request: Request, status: int, text: str) -> Response:
    return _in_kind(request, Status(message=text), status)


def _in_kind(request: Request, message: Message, status: int = 200) -> Response:
    if _media_type(request) == _PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=_PROTOBUF)
    return Response(MessageToJson(message, indent=None), status, media_type=_JSON)


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()
