"""A model behind a provider's HTTP API: where it is, which key goes there, and how a call is retried and priced."""

import os
import re
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import urlsplit

import msgspec
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from assay.config.credentials import Url, Variable, secret, web_address
from assay.config.paths import FINGERPRINT, IDENTITY
from assay.core.clients import shared
from assay.core.errors import InputError, ProviderUnavailable, describe
from assay.core.masking import mask_text
from assay.core.span import Message, Usage
from assay.core.timer import expecting
from assay.models.apis.base import Api, Ask, Json
from assay.models.backoff import Backoff, Transient
from assay.models.base import Model, Reply, ToolSchema
from assay.models.failures import causes
from assay.models.prices import Price
from assay.models.wire import Answer, failure, read_answer
from assay.tracing.prices import priced

NO_KEY = "none"  # the SDKs insist on a key
_NOT_BEHAVIOUR = ("api_key_env", "stream", "timeout", "retries", "max_wait")


class Provider(NamedTuple):
    """`hosts` is a pattern of where its key may go unasked. Users' own servers have none, and need no key."""

    url: str | None
    url_variable: str
    key_variable: str
    hosts: str | None


class Endpoint(NamedTuple):
    """`own` is whether the address is the provider's, by its host or by the user's environment."""

    url: str
    key: str
    own: bool


@cache
def _address(base: str, path: str) -> str:
    """The SDK would join the two again for every call."""
    parts = urlsplit(base)
    folder = parts.path.rstrip("/")
    return parts._replace(path=(folder.removesuffix("/v1") if path.startswith("/v1/") else folder) + path).geturl()


class RemoteModel(Model):
    """`options` are added to each request's body. `timeout` is the longest silence of one attempt, in seconds."""

    provider: ClassVar[Provider]

    base_url: Url | None = None
    api_key_env: Variable | None = None
    reasoning: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    stream: bool = True
    options: dict[str, Any] = Field(default_factory=dict)
    price: Price | None = None
    timeout: PositiveFloat = 600
    retries: NonNegativeInt = 6
    max_wait: NonNegativeFloat = 300

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """More patience or another key makes no other agent or judge, so a run resumes and a calibration stands."""
        settings: dict[str, Any] = Model._with_type(self, dump, info)
        left_out = _NOT_BEHAVIOUR if info.context in (FINGERPRINT, IDENTITY) else ()
        return {key: value for key, value in settings.items() if key not in left_out}

    @property
    @abstractmethod
    def apis(self) -> Sequence[Api]:
        """The formats that the provider speaks. Assay's own calls use the first."""

    @abstractmethod
    def sdk(self) -> Any:
        """Imports the provider's package."""

    @abstractmethod
    def connect(self, **settings: Any) -> Any:
        """The SDK's client."""

    @property
    def name(self) -> str:
        return self.model.removeprefix(f"{self.type_name()}/")

    def prepare(self) -> None:
        if not self.name.strip():
            raise InputError(f"{self.model} names no model after the provider")
        self.endpoint()
        # Both imports are slow, and inside a trial they would count as the agent's time.
        self.sdk()
        self.with_cost(Usage())

    def endpoint(self) -> Endpoint:
        provider = self.provider
        from_variable = os.environ.get(provider.url_variable, "").strip()
        url = self.base_url or from_variable or provider.url
        if not url:
            raise InputError(f"{self.model} needs `base_url` or the environment variable {provider.url_variable}")
        try:
            parts = urlsplit(web_address(url))
        except ValueError as error:
            raise InputError(f"{provider.url_variable}: {error}") from None
        official = parts.scheme == "https" and bool(re.fullmatch(provider.hosts or "", parts.hostname or ""))
        own = official or provider.hosts is None or parts[:2] == urlsplit(from_variable)[:2]
        keyed = self.api_key_env or official or (own and os.environ.get(provider.key_variable, "").strip())
        return Endpoint(url, secret(self.api_key_env or provider.key_variable, self.model) if keyed else NO_KEY, own)

    def with_cost(self, usage: Usage, version: str = "") -> Usage:
        """The version that answered is tried second, since an Azure deployment has a name of the user's own."""
        if self.price:
            return self.price.apply(usage)
        return priced(priced(usage, self.name, self.type_name()), version, self.type_name())

    async def complete(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), schema: dict[str, Any] | None = None
    ) -> Reply:
        body = self.write(Ask(messages, tools, schema, self.max_tokens, self.reasoning, self.stream))
        return (await self.send(self.apis[0], body | {"stream": self.stream or None})).reply

    def write(self, ask: Ask) -> Json:
        return self.apis[0].write(ask)

    async def send(self, api: Api, body: Json, headers: Mapping[str, str] | None = None) -> Answer:
        """Sends a body in the provider's own form, to this model whichever it names."""
        warmth = {} if self.temperature is None else {"temperature": self.temperature}
        body = {**body, **warmth, **self.options, "model": self.name}
        content = msgspec.json.encode({key: value for key, value in body.items() if value is not None})
        backoff = shared((Backoff, self._endpoint.url, self.name), lambda: Backoff(self.model))
        return await backoff.run(lambda: self._attempt(api, content, headers or {}), self.retries, self.max_wait)

    @cached_property
    def _endpoint(self) -> Endpoint:
        return self.endpoint()

    def _client(self) -> Any:
        import httpx2

        # A redirect would carry the key to an address that nobody chose.
        http = self.sdk().DefaultAioHttpClient(follow_redirects=False, limits=httpx2.Limits(max_connections=0))
        url, key, own = self._endpoint
        timeout = httpx2.Timeout(self.timeout, connect=min(self.timeout, 30))
        client = self.connect(base_url=url, api_key=key, http_client=http, max_retries=0, timeout=timeout)
        if not own or self.type_name() != self.sdk().__name__:
            # The SDK has read its maker's account headers from the environment, and offers no way to decline.
            client._custom_headers, client.organization, client.project = {}, None, None
        client.platform_headers = dict  # they describe the user's machine, and take time in every call
        return client

    async def _attempt(self, api: Api, content: bytes, headers: Mapping[str, str]) -> Answer:
        import aiohttp
        import httpx2

        sdk, started_ns = self.sdk(), time.time_ns()
        expecting(True)
        try:
            response = await self._post(api.path, content, headers)
            try:
                kind = response.headers.get("content-type", "")
                answer = await read_answer(self.model, api, kind, response.aiter_bytes())
            finally:
                await response.aclose()
        except sdk.APIStatusError as error:
            raise self._refusal(error.response) from None
        except (sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise Transient(f"no answer from {self._endpoint.url}: {describe([*causes(error)][-1])}") from error
        finally:
            expecting(False)
        reply = answer.reply
        reply.started_ns, reply.usage = started_ns, reply.usage and self.with_cost(reply.usage, reply.model)
        return answer

    async def _post(self, path: str, content: bytes, headers: Mapping[str, str]) -> Any:
        """The bare response skips the SDK's typed objects, which cost more than all the rest of a call."""
        import aiohttp
        import httpx2

        client = shared((type(self), self._endpoint, self.timeout), self._client)
        post = partial(
            client.post, _address(self._endpoint.url, path), content=content, cast_to=httpx2.Response, stream=True
        )
        try:
            return await post(options={"headers": headers})
        except self.sdk().APIConnectionError as error:
            hung_up = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError)
            if not any(isinstance(cause, hung_up) for cause in causes(error)):
                raise
        # Most likely a kept connection that the server has closed since, as llama.cpp does after each stream.
        return await post(options={"headers": headers})

    def _refusal(self, response: Any) -> Exception:
        error = failure(self.model, response.status_code, response.headers, mask_text(response.text))
        if response.status_code in (401, 403) and self._endpoint.key == NO_KEY:
            return ProviderUnavailable(f"{error}. No key was sent: name its environment variable in `api_key_env`")
        return error
