"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from assay.core.span import Message
from assay.core.values import json_or_text
from assay.models.apis.base import Api, Ask, Json, encoded, object_arguments
from assay.models.base import Signed, Stop

_DEFAULT_MAX_TOKENS = 16_000  # the API has no default
_STOPS: dict[str, Stop] = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "refusal"}


class Messages(Api):
    path = "/v1/messages"

    def write(self, ask: Ask) -> Json:
        from anthropic import transform_schema

        spoken = [message for message in ask.messages if message.role != "system"]
        sides = groupby(spoken, lambda message: "assistant" if message.role == "assistant" else "user")
        tools = [
            {"name": each.name, "description": each.description, "input_schema": each.parameters} for each in ask.tools
        ]
        output: Json = {"effort": ask.effort} if ask.effort else {}
        if ask.schema:
            output["format"] = {"type": "json_schema", "schema": transform_schema(ask.schema)}
        return {
            "system": "\n\n".join(message.content for message in ask.messages if message.role == "system") or None,
            "messages": [
                {"role": role, "content": [block for message in run for block in _blocks(message)]}
                for role, run in sides
            ],
            "tools": tools or None,
            "max_tokens": ask.max_tokens or _DEFAULT_MAX_TOKENS,
            "thinking": ask.effort and {"type": "adaptive", "display": "summarized"},
            "output_config": output or None,
        }

    def has_token(self, event: Json) -> bool:
        return event.get("type") == "content_block_delta"

    def assemble(self, events: Sequence[Json]) -> Json | None:
        response: Json = {}
        blocks: dict[int, Json] = {}
        pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        for event in events:
            match event.get("type"):
                case "message_start":
                    response = dict(event["message"])
                case "content_block_start":
                    blocks[event["index"]] = dict(event["content_block"])
                case "content_block_delta":
                    for key in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                        pieces[event["index"], key].append(event["delta"][key])
                case "message_delta":
                    counts = {key: value for key, value in (event.get("usage") or {}).items() if value is not None}
                    response |= {**event["delta"], "usage": (response.get("usage") or {}) | counts}
        for (index, key), texts in pieces.items():
            text = "".join(texts)
            block = blocks[index]
            block |= {"input": json_or_text(text) if text else {}} if key == "partial_json" else {key: text}
        return {**response, "content": list(blocks.values())} if response.get("stop_reason") else None

    def said(self, response: Json) -> Json:
        return {"role": "assistant", "content": response["content"]}

    def cut_short(self, response: Json) -> Stop | None:
        return _STOPS.get(response.get("stop_reason") or "")


def _blocks(message: Message) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": message.content}] if message.content.strip() else []
    for attachment in message.attachments:
        kind = "image" if attachment.media_type.startswith("image/") else "document"
        source = {"type": "base64", "media_type": attachment.media_type, "data": encoded(attachment)}
        blocks.append({"type": kind, "source": source})
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "is_error": message.is_error}
        return [{**result, "content": blocks if message.attachments else message.content}]
    for call in message.tool_calls:
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": object_arguments(call)})
    if isinstance(message, Signed) and message.native:
        blocks[:0] = [block for block in message.native["content"] if block["type"].endswith("thinking")]
    return blocks or [{"type": "text", "text": "(empty)"}]  # the API refuses an empty message
