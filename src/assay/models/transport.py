"""HTTP to a provider, with the proxy and the certificates that its SDK would use. aiohttp is imported when needed."""

import os
import ssl
from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from assay.core.clients import shared

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

_ERROR_BYTES = 2**20


def prepare(url: str) -> None:
    import_module("aiohttp")
    _trust(url)


def _trust(url: str) -> ssl.SSLContext | bool:
    return urlsplit(url).scheme != "https" or _certificates(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@cache
def _certificates(*variables: str | None) -> ssl.SSLContext:
    """Python's own default lacks the system's certificates on macOS."""
    import httpx2

    return httpx2.create_ssl_context()


def _session(url: str, silence: float) -> "ClientSession":
    from urllib.request import getproxies, proxy_bypass

    import aiohttp

    # aiohttp's `trust_env` would look this up in a thread for every call, and send passwords from `.netrc` too.
    parts, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=5),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=min(silence, 30), sock_read=silence),
        proxy=None if not proxy or proxy_bypass(parts.netloc) else proxy if "://" in proxy else f"http://{proxy}",
    )


async def post(url: str, content: bytes, headers: Mapping[str, str], silence: float) -> "ClientResponse":
    """A redirect is not followed: it would carry the key to an address that nobody chose."""
    import aiohttp

    session = shared((_session, url, silence), partial(_session, url, silence))
    send = partial(session.post, url, data=content, headers=headers, ssl=_trust(url), allow_redirects=False)
    try:
        return await send()
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError):
        # Most likely a kept connection that the server has closed since, as llama.cpp does after each stream.
        return await send()


async def start_of(response: "ClientResponse") -> str:
    body = b""
    while len(body) < _ERROR_BYTES and (chunk := await response.content.readany()):
        body += chunk
    return body.decode(errors="replace")
