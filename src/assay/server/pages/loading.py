"""Loads each group of pages on first use, so that a server stays small and no page waits for the others' imports."""

from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import State
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

# Each module in `routes`, with the first segments of its paths. `account` answers all the rest.
GROUPS = {
    "account": (),
    "alerts": ("alerts",),
    "compare": ("compare", "leaderboard"),
    "home": ("", "static"),
    "production": ("traces", "conversations", "signals", "tools", "monitor", "experiments", "inbox"),
    "review": ("review",),
    "runs": ("runs", "verdicts"),
    "suites": ("suites", "health", "promote", "task"),
    "transcripts": ("traces/", "steps", "spans", "attachments", "raw", "findings"),
}


def group_of(path: str) -> str:
    first, slash, _ = path[1:].partition("/")
    return next((name for key in (first + slash, first) for name, keys in GROUPS.items() if key in keys), "account")


class Pages:
    """Answers whatever no other route does."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._sites: dict[str, ASGIApp] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(("/api/", "/v1/")):
            raise HTTPException(404)
        if (group := group_of(scope["path"])) not in self._sites:
            self._sites[group] = await run_in_threadpool(self._load, group)
        await self._sites[group]({key: value for key, value in scope.items() if key != "router"}, receive, send)

    def _load(self, group: str) -> ASGIApp:
        from assay.server.pages.site import create_site

        return create_site(self._state, import_module(f"assay.server.pages.routes.{group}").router)
