"""Starts the listeners and the background work, and stops them in order."""

import gc
import importlib.util
import logging
import signal
import socket
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from assay.core.errors import InputError, import_extra
from assay.core.personal import PersonalData
from assay.monitor.process import running
from assay.server.access import Access
from assay.server.app import create_app
from assay.server.chores import chores
from assay.server.ingest import WAIT_SECONDS, Ingest
from assay.store.database import Store

HTTP_PORT, GRPC_PORT = 4318, 4317

_log = logging.getLogger("assay")


@dataclass
class Settings:
    """Without a `grpc_port`, gRPC takes its usual one if HTTP does and the extra is installed."""

    store: str | None = None
    host: str = "127.0.0.1"
    port: int = HTTP_PORT
    grpc_port: int | None = None
    monitor: bool = True
    monitor_file: Path | None = None
    suites: tuple[Path, ...] = ()
    forward: tuple[str, ...] = ()
    retain_seconds: float | None = None
    personal: PersonalData | None = None


def serve(settings: Settings, say: Callable[[str], None]) -> None:
    """Runs until SIGINT or SIGTERM, and then answers the requests that it has begun."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # FastAPI hides this one itself, but not safely among threads.
    warnings.filterwarnings("ignore", "The 'alias' attribute with value")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        store = stack.enter_context(Store(settings.store, wait=WAIT_SECONDS))
        access = Access(store, settings.host)
        listener = stack.enter_context(_listen(settings.host, settings.port))
        address, port = listener.getsockname()[:2]
        host = f"[{address}]" if ":" in address else address
        _start_services(stack, store, ingest := Ingest(store, settings.personal), settings)
        stack.enter_context(ingest)
        grpc_port = _start_grpc(stack, ingest, access, host, settings)
        config = uvicorn.Config(
            create_app(store, access, ingest, settings.suites),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_keep_alive=75,  # longer than a proxy's or an exporter's pause between requests
            timeout_graceful_shutdown=3 * WAIT_SECONDS,
        )
        _tune_interpreter()
        say(f"Assay is at http://{host}:{port}" + (f", and takes gRPC at {host}:{grpc_port}" if grpc_port else ""))
        say(f"Store: {store.name}. " + ("Tokens are needed." if access.needs_tokens else "This machine only."))
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}:{port}: {cause}; see --host and --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _start_services(stack: ExitStack, store: Store, ingest: Ingest, settings: Settings) -> None:
    if settings.monitor:
        stack.enter_context(running(store.location, settings.monitor_file, ingest.is_swamped))
    if settings.forward:
        from assay.formats.destinations import find_destination
        from assay.formats.forwarding import forwarding

        for destination in [find_destination(name) for name in settings.forward]:
            stack.enter_context(forwarding(store, destination))
    stack.enter_context(chores(store, settings.retain_seconds))


def _start_grpc(stack: ExitStack, ingest: Ingest, access: Access, host: str, settings: Settings) -> int | None:
    asked = settings.grpc_port is not None
    if not asked and not (settings.port == HTTP_PORT and importlib.util.find_spec("grpc")):
        return None
    import_extra("grpc", "grpc")
    from assay.server.otlp_grpc import receiving

    try:
        return stack.enter_context(receiving(ingest, access, host, settings.grpc_port or 0 if asked else GRPC_PORT))
    except InputError as error:
        if asked:
            raise
        _log.warning("%s", error)
        return None


def _tune_interpreter() -> None:
    # Ingest makes many objects that all die young, so looking for cycles among them is wasted.
    gc.freeze()
    gc.set_threshold(100_000)
    # A thread that returns from the database or the network waits this long for one that is busy.
    sys.setswitchinterval(0.0001)
