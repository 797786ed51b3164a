"""OpenAI's chat completions, which most other providers copy."""

from collections.abc import Iterator, Sequence
from typing import Any

from assay.core.span import Attachment, Message
from assay.core.values import as_text
from assay.models.apis.base import Api, Ask, Json, data_url, named_schema, object_arguments
from assay.models.base import Signed, Stop

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")
_SENT_BACK = ("reasoning_content", "reasoning_details", "extra_content")  # by DeepSeek, OpenRouter and Gemini


class Chat(Api):
    path = "/chat/completions"

    def write(self, ask: Ask) -> Json:
        tools = [
            {"name": each.name, "description": each.description, "parameters": each.parameters} for each in ask.tools
        ]
        return {
            "messages": list(_messages(ask.messages)),
            "tools": [{"type": "function", "function": tool} for tool in tools] or None,
            "response_format": ask.schema and {"type": "json_schema", "json_schema": named_schema(ask.schema)},
            "max_tokens": ask.max_tokens,
            "reasoning_effort": ask.effort,
            "stream_options": {"include_usage": True} if ask.stream else None,
        }

    def has_token(self, event: Json) -> bool:
        deltas = (choice.get("delta") or {} for choice in event.get("choices") or ())
        return any(delta.get(key) for delta in deltas for key in (*_TEXTS, "tool_calls"))

    def assemble(self, events: Sequence[Json]) -> Json | None:
        choices = [choice for event in events for choice in event.get("choices") or () if not choice.get("index")]
        finish = _last(choices, "finish_reason")
        if not (finish or (choices and _last(events, "done"))):
            return None
        deltas = [choice.get("delta") or {} for choice in choices]
        message: Json = {
            key: "".join([as_text(delta[key]) for delta in deltas if key in delta]) or None for key in _TEXTS
        }
        message["tool_calls"] = _calls([part for delta in deltas for part in delta.get("tool_calls") or ()])
        message["reasoning_details"] = [part for delta in deltas for part in delta.get("reasoning_details") or ()]
        message |= {"role": "assistant", "extra_content": _last(deltas, "extra_content")}
        choice = {"message": message, "finish_reason": finish}
        return {"choices": [choice], "model": _last(events, "model"), "usage": _last(events, "usage")}

    def said(self, response: Json) -> Json:
        return {"role": "assistant", "content": None, **response["choices"][0]["message"]}

    def cut_short(self, response: Json) -> Stop | None:
        choice = response["choices"][0]
        if choice.get("finish_reason") == "content_filter" or choice["message"].get("refusal"):
            return "refusal"
        return "length" if choice.get("finish_reason") == "length" else None


def _last(parts: Sequence[Json], key: str) -> Any:
    for part in reversed(parts):
        if value := part.get(key):
            return value
    return None


def _calls(parts: Sequence[Json]) -> list[Json]:
    """Gemini streams each call whole, with no index or always the same one."""
    calls: list[list[Json]] = []
    by_index: dict[int | None, list[Json]] = {}
    for part in parts:
        index = part.get("index")
        known, named = by_index.get(index), (part.get("function") or {}).get("name")
        if known is None or (named and (not part.get("id") or part["id"] != known[0].get("id"))):
            calls.append(known := [])
            by_index[index] = known
        known.append(part)
    return [_call(call) for call in calls]


def _call(parts: Sequence[Json]) -> Json:
    functions = [part.get("function") or {} for part in parts]
    arguments = "".join(as_text(function.get("arguments")) for function in functions)
    function = {"name": _last(functions, "name"), "arguments": arguments}
    return {"id": _last(parts, "id"), "function": function, "extra_content": _last(parts, "extra_content")}


def _messages(messages: Sequence[Message]) -> Iterator[Json]:
    """A tool's result cannot hold images, so they follow the step's last result as the user's."""
    images: list[Attachment] = []
    for index, message in enumerate(messages, 1):
        if message.role == "assistant":
            yield _assistant(message)
        elif message.role != "tool":
            yield {"role": message.role, "content": _content(message.content, message.attachments)}
        else:
            yield {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
            images += message.attachments
            if images and (index == len(messages) or messages[index].role != "tool"):
                yield {"role": "user", "content": _content("The tools returned these images.", images)}
                images = []


def _content(text: str, images: Sequence[Attachment]) -> str | list[Json]:
    parts = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return [{"type": "text", "text": text}, *parts] if parts else text


def _assistant(message: Message) -> Json:
    native = message.native if isinstance(message, Signed) and isinstance(message.native, dict) else {}
    written: Json = {"role": "assistant", "content": message.content, **_sent_back(native)}
    if message.tool_calls:
        natives = native.get("tool_calls") or [{}] * len(message.tool_calls)
        written["content"] = message.content or None
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": as_text(object_arguments(call))},
                **_sent_back(as_given),
            }
            for call, as_given in zip(message.tool_calls, natives, strict=True)
        ]
    return written


def _sent_back(native: Json) -> Json:
    return {key: native[key] for key in _SENT_BACK if native.get(key)}
