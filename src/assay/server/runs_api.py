"""The JSON API for runs. Reports are imported on first use, so that the server starts quickly."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response
from msgspec import Struct

from assay.core.errors import InputError
from assay.core.grade import Verdict
from assay.core.run import Run, TrialResult
from assay.harness.listing import RunLine, list_run_lines
from assay.server.access import needs
from assay.server.routing import Limit, Offset, StoreOf, reply, returns
from assay.store import runs

router = APIRouter(prefix="/api/runs", tags=["runs"], dependencies=[needs("review")])


def _stored_run(store: StoreOf, run: str) -> Run:
    """An id, a unique prefix or `latest`. Never a file, as it may be on the command line."""
    try:
        return runs.find_run(store, run)
    except InputError as error:
        raise HTTPException(404, str(error)) from error


StoredRun = Annotated[Run, Depends(_stored_run)]


class RunList(Struct):
    runs: list[RunLine]


class TrialPage(Struct):
    total: int
    trials: list[TrialResult]


@router.get("", responses=returns(RunList))
def list_runs(store: StoreOf, suite: str | None = None, limit: Limit = 50) -> Response:
    """Newest first."""
    return reply(RunList(list_run_lines(store, suite, limit)))


@router.get("/{run}", responses=returns("assay.harness.report:Report"))
def get_report(store: StoreOf, found: StoredRun) -> Response:
    """The same report as `assay report --json`."""
    from assay.harness.report import build_report

    return reply(build_report(store, found))


@router.get("/{run}/trials", responses=returns(TrialPage))
def list_trials(
    store: StoreOf,
    found: StoredRun,
    task: str | None = None,
    verdict: Verdict | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Response:
    """In task order. Each names its trace."""
    return reply(TrialPage(*runs.page_of_results(store, found.id, task, verdict, limit, offset)))
