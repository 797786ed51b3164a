"""The providers known by name. All but Anthropic speak OpenAI's formats."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import ClassVar, Literal

from assay.core.span import Message
from assay.core.values import as_text
from assay.models.apis.base import Api, Ask, Json
from assay.models.apis.chat import Chat
from assay.models.apis.messages import Messages
from assay.models.apis.responses import Responses
from assay.models.remote import Endpoint, Provider, RemoteModel

_CHAT, _RESPONSES, _MESSAGES = Chat(), Responses(), Messages()
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt)")
_OPENAI_ACCOUNT = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}


def _listed_headers(variable: str) -> dict[str, str]:
    """A `Name: value` on each line, as the providers' SDKs read it."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").splitlines())
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


class Anthropic(RemoteModel):
    provider = Provider("https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", r"api\.anthropic\.com")

    @property
    def apis(self) -> Sequence[Api]:
        return (_MESSAGES,)

    def prepare(self) -> None:
        super().prepare()
        import_module("anthropic")  # it rewrites schemas, and importing it in mid-run would stall every trial

    def headers(self, endpoint: Endpoint) -> dict[str, str]:
        account = _listed_headers("ANTHROPIC_CUSTOM_HEADERS") if endpoint.own else {}
        return {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"} | account


class OpenAI(RemoteModel):
    provider = Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", r"(\w+\.)?api\.openai\.com")
    takes_schema: ClassVar[bool] = True

    api: Literal["chat", "responses"] = "chat"

    @property
    def apis(self) -> Sequence[Api]:
        return (_CHAT, _RESPONSES) if self.api == "chat" else (_RESPONSES, _CHAT)

    def headers(self, endpoint: Endpoint) -> dict[str, str]:
        headers = {"authorization": f"Bearer {endpoint.key}"}
        if endpoint.own and self.type_name() == "openai":
            headers |= {
                name: value for name, key in _OPENAI_ACCOUNT.items() if (value := os.environ.get(key, "").strip())
            }
            headers |= _listed_headers("OPENAI_CUSTOM_HEADERS")
        return headers

    def write(self, ask: Ask) -> Json:
        if ask.schema and not self.takes_schema:
            wish = Message("system", f"Answer with one JSON object that fits this schema:\n{as_text(ask.schema)}")
            body = super().write(replace(ask, messages=[wish, *ask.messages], schema=None))
            return body | {"response_format": {"type": "json_object"}}
        body = super().write(ask)
        if "max_tokens" in body and (isinstance(self, Azure) or _OPENAI_MODEL.match(self.name)):
            body["max_completion_tokens"] = body.pop("max_tokens")  # which other servers ignore without a word
        return body


class Azure(OpenAI):
    provider = Provider(
        None,
        "AZURE_OPENAI_ENDPOINT",
        "AZURE_OPENAI_API_KEY",
        r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com",
    )

    def endpoint(self) -> Endpoint:
        found = super().endpoint()
        return found if "/v1" in found.url else found._replace(url=f"{found.url.rstrip('/')}/openai/v1")


class DeepSeek(OpenAI):
    provider = Provider("https://api.deepseek.com", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", r"api\.deepseek\.com")
    takes_schema = False


class Qwen(OpenAI):
    provider = Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_BASE_URL",
        "DASHSCOPE_API_KEY",
        r"dashscope(-\w+)?\.aliyuncs\.com",
    )
    takes_schema = False


class Gemini(OpenAI):
    provider = Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_BASE_URL",
        "GEMINI_API_KEY",
        r"generativelanguage\.googleapis\.com",
    )


class Ollama(OpenAI):
    provider = Provider("http://127.0.0.1:11434/v1", "OLLAMA_BASE_URL", "OLLAMA_API_KEY", None)


class Vllm(OpenAI):
    provider = Provider("http://127.0.0.1:8000/v1", "VLLM_BASE_URL", "VLLM_API_KEY", None)
