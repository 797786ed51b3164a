"""A group of pages as an application of its own."""

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import State
from starlette.exceptions import HTTPException

from assay.core.errors import InfraError, InputError
from assay.server.app import NO_TELEMETRY, explain
from assay.server.pages.rendering import FOLDER, url
from assay.server.pages.visit import Visit, go


def create_site(state: State, router: APIRouter) -> FastAPI:
    site = FastAPI(openapi_url=None, telemetry=NO_TELEMETRY)
    site.state = state
    for kind in (HTTPException, RequestValidationError, InputError, InfraError):
        site.add_exception_handler(kind, _show_error)
    site.include_router(router)
    site.mount("/static", StaticFiles(directory=FOLDER / "static"))
    return site


def _show_error(request: Request, error: Exception) -> Response:
    visit = Visit(request, getattr(request.state, "caller", None))
    status, message, _ = explain(error)
    if status == 401:
        return go(url("/signin", next=visit.here() if request.method == "GET" else "/"))
    return visit.show("error", status, status=status, message=message)
