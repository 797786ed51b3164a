"""OTLP over gRPC."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc
from fastapi import HTTPException

from assay.core.errors import InfraError, InputError
from assay.core.masking import mask_text
from assay.server.access import Access, permit
from assay.server.decoder import MAX_REQUEST_BYTES, Export, Signal
from assay.server.ingest import WAIT_SECONDS, Ingest
from assay.server.otlp import export_response

_SERVICES: dict[Signal, str] = {
    "traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "logs": "opentelemetry.proto.collector.logs.v1.LogsService",
}
# gRPC shares a port that is in use unless told not to, and spans would then go to either listener.
_OPTIONS = [("grpc.max_receive_message_length", MAX_REQUEST_BYTES), ("grpc.so_reuseport", 0)]
_DENIED = {401: grpc.StatusCode.UNAUTHENTICATED, 403: grpc.StatusCode.PERMISSION_DENIED}


def _export(ingest: Ingest, access: Access, signal: Signal, body: bytes, context: grpc.ServicerContext) -> bytes:
    try:
        if access.stale:
            access.refresh()
        authorization = str(dict(context.invocation_metadata()).get("authorization", ""))
        permit(access.identify(authorization.partition(" ")[2]), "ingest")
        with ingest.memory() as claim:
            claim(len(body))
            rejected = ingest.submit(Export(body, signal)).result()
    except HTTPException as error:
        context.abort(_DENIED[error.status_code], error.detail)
    except InputError as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, mask_text(str(error)))
    except InfraError as error:
        context.abort(grpc.StatusCode.UNAVAILABLE, mask_text(str(error)))
    return export_response(signal, rejected).SerializeToString()


@contextmanager
def receiving(ingest: Ingest, access: Access, host: str, port: int) -> Iterator[int]:
    """Yields the port. `host` is as a URL holds it."""
    handlers = [
        grpc.method_handlers_generic_handler(
            service, {"Export": grpc.unary_unary_rpc_method_handler(partial(_export, ingest, access, signal))}
        )
        for signal, service in _SERVICES.items()
    ]
    server = grpc.server(ThreadPoolExecutor(8, "assay-grpc"), handlers, options=_OPTIONS)
    try:
        bound = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError as error:
        raise InputError(f"cannot listen for gRPC on {host}:{port}; choose another with --grpc-port") from error
    server.start()
    try:
        yield bound
    finally:
        server.stop(2 * WAIT_SECONDS).wait()
