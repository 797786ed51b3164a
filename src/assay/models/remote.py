"""A model behind a provider's HTTP API: where it is, which key goes there, and how a call is retried and priced."""

import os
import re
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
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
from assay.models import transport
from assay.models.apis.base import Api, Ask, Json
from assay.models.backoff import Backoff, Transient
from assay.models.base import Model, Reply, ToolSchema
from assay.models.failures import causes
from assay.models.prices import Price
from assay.models.wire import Answer, failure, read_answer
from assay.tracing.prices import priced

NO_KEY = "none"  # some servers insist on a key, whatever it is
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
    def headers(self, endpoint: Endpoint) -> dict[str, str]:
        """For every request. What names the user's account goes only to the provider's own address."""

    @property
    def name(self) -> str:
        return self.model.removeprefix(f"{self.type_name()}/")

    def prepare(self) -> None:
        if not self.name.strip():
            raise InputError(f"{self.model} names no model after the provider")
        # Both are slow the first time, and inside a trial they would count as the agent's time.
        transport.prepare(self.endpoint().url)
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

    @cached_property
    def _headers(self) -> dict[str, str]:
        return {"content-type": "application/json"} | self.headers(self._endpoint)

    async def _attempt(self, api: Api, content: bytes, headers: Mapping[str, str]) -> Answer:
        import aiohttp

        url, started_ns = _address(self._endpoint.url, api.path), time.time_ns()
        expecting(True)
        try:
            async with await transport.post(url, content, {**self._headers, **headers}, self.timeout) as response:
                if response.status >= 300:
                    raise self._refusal(response.status, response.headers, await transport.start_of(response))
                kind = response.headers.get("content-type", "")
                answer = await read_answer(self.model, api, kind, response.content.iter_any())
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise Transient(f"no answer from {self._endpoint.url}: {describe([*causes(error)][-1])}") from error
        finally:
            expecting(False)
        reply = answer.reply
        reply.started_ns, reply.usage = started_ns, reply.usage and self.with_cost(reply.usage, reply.model)
        return answer

    def _refusal(self, status: int, headers: Mapping[str, str], text: str) -> Exception:
        error = failure(self.model, status, headers, mask_text(text))
        if status in (401, 403) and self._endpoint.key == NO_KEY:
            return ProviderUnavailable(f"{error}. No key was sent: name its environment variable in `api_key_env`")
        return error
