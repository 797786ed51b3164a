"""A trial's tools as an MCP server. The address stands for the trial, so no session is kept."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from aiohttp import web

from assay.agents.loop import answer_call
from assay.agents.recording import invoke_for_model
from assay.core.errors import InputError, LimitExceeded, ProviderUnavailable, import_extra
from assay.core.span import ToolRequest
from assay.core.threads import in_thread
from assay.core.timer import excuse
from assay.environments.trial import Tool, Trial
from assay.models.apis.base import encoded

SERVER_NAME = "assay"


async def serve_tools(
    trial: Trial, tools: Sequence[Tool], headers: Mapping[str, str], body: bytes, fail: Callable[[BaseException], None]
) -> web.Response:
    """Answers one request. `fail` is told what the SDK would turn into a mere error message."""
    await _load_sdk()
    import httpx2
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    manager = StreamableHTTPSessionManager(_server(trial, tools, fail), json_response=True, stateless=True)
    request = httpx2.Request("POST", "http://127.0.0.1/mcp", headers=list(headers.items()), content=body)
    async with manager.run():
        response = await httpx2.ASGITransport(manager.handle_request).handle_async_request(request)
        return web.Response(body=await response.aread(), status=response.status_code, headers=response.headers)


async def _load_sdk() -> None:
    """Only an agent that comes for the tools pays for the import, and not out of its time."""
    started = time.monotonic()
    try:
        await in_thread(import_extra, "mcp", "mcp")
    except InputError as error:
        raise ProviderUnavailable(f"the agent asked for its tools over MCP. {error}") from error
    excuse(time.monotonic() - started)


def _server(trial: Trial, tools: Sequence[Tool], fail: Callable[[BaseException], None]) -> Any:
    from mcp import types
    from mcp.server.lowlevel import Server

    async def list_tools(context: Any, params: Any) -> Any:
        listed = [
            types.Tool(name=each.name, description=each.description, input_schema=each.parameters) for each in tools
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, params: Any) -> Any:
        try:
            result = await answer_call(
                ToolRequest(params.name, params.arguments or {}), partial(invoke_for_model, trial)
            )
        except (Exception, LimitExceeded) as error:
            fail(error)
            return types.CallToolResult(content=[types.TextContent(text="The trial has ended.")], is_error=True)
        images = [types.ImageContent(data=encoded(each), mime_type=each.media_type) for each in result.attachments]
        return types.CallToolResult(content=[types.TextContent(text=result.content), *images], is_error=result.is_error)

    server = Server(SERVER_NAME, on_list_tools=list_tools, on_call_tool=call_tool)
    server.middleware.clear()  # its spans would repeat the trial's own
    return server
