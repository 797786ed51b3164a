"""The providers known by name. All but Anthropic are reached through OpenAI's SDK."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from assay.core.span import Message
from assay.core.values import as_text
from assay.models.apis.base import Api, Ask, Json
from assay.models.apis.chat import Chat
from assay.models.apis.messages import Messages
from assay.models.apis.responses import Responses
from assay.models.remote import Endpoint, Provider, RemoteModel

_CHAT, _RESPONSES, _MESSAGES = Chat(), Responses(), Messages()
_OPENAI_MODEL = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt)")


class Anthropic(RemoteModel):
    provider = Provider("https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", r"api\.anthropic\.com")

    @property
    def apis(self) -> Sequence[Api]:
        return (_MESSAGES,)

    def sdk(self) -> Any:
        import anthropic

        return anthropic

    def connect(self, **settings: Any) -> Any:
        # The SDK's own spans would count each call twice, and a judge's calls as the agent's.
        return self.sdk().AsyncAnthropic(**settings, open_telemetry=False)


class OpenAI(RemoteModel):
    provider = Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", r"(\w+\.)?api\.openai\.com")
    takes_schema: ClassVar[bool] = True

    api: Literal["chat", "responses"] = "chat"

    @property
    def apis(self) -> Sequence[Api]:
        return (_CHAT, _RESPONSES) if self.api == "chat" else (_RESPONSES, _CHAT)

    def sdk(self) -> Any:
        import openai

        return openai

    def connect(self, **settings: Any) -> Any:
        return self.sdk().AsyncOpenAI(**settings)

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
