"""Messages from attributes. Each model span repeats the history, so a message seen before is not read again."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from assay.core.span import Attachment, Message, Role
from assay.core.values import as_text
from assay.tracing.layout import Flattened, Shape
from assay.tracing.message_parts import tool_request
from assay.tracing.messages import continues_reply, find_messages, join_reply, read_messages, read_role

Seen = dict[Any, list[Message]]
"""The messages read so far in one trace or file."""

_PARTS_AS_TEXT = ('[{"type"', '[{"function"')  # as OpenLLMetry and Koog write them
_ROLE_AND_TEXT = ((-1, "role"), (-1, "text"))
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode = msgspec.json.Decoder().decode


class _Text(Struct, tag="text", forbid_unknown_fields=True):
    content: str


class _Call(Struct, tag="tool_call", forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1)]
    arguments: Any = None
    id: str | None = None


class _Result(Struct, tag="tool_call_response", forbid_unknown_fields=True):
    response: str
    id: str | None = None


class _Standard(Struct, forbid_unknown_fields=True):
    role: Role
    parts: tuple[_Text | _Call | _Result]
    finish_reason: str | None = None


_decode_standard = msgspec.json.Decoder(_Standard).decode


def _standard(item: bytes) -> list[Message]:
    """A short cut for most of what is ingested: one part, just as the GenAI conventions spell it."""
    try:
        message = _decode_standard(item)
    except msgspec.ValidationError:
        return []
    role, part = message.role, message.parts[0]
    if type(part) is _Text and role != "tool":
        return [Message(role, part.content)]
    if type(part) is _Call and role == "assistant":
        return [Message(role, "", None, (tool_request(part.name, part.arguments, part.id),))]
    return [Message("tool", part.response, tool_call_id=part.id or None)] if type(part) is _Result else []


def _any_message(item: bytes, role: Role) -> list[Message]:
    decoded = _decode(item)
    return find_messages(decoded, role) if isinstance(decoded, dict) and "role" in decoded else []


def from_json(value: Any, role: Role, seen: Seen) -> list[Message]:
    messages: list[Message] = []
    try:
        for item in map(bytes, _split(value)):
            known = seen.get(item)
            if known is None:
                if not (known := _standard(item) or _any_message(item, role)):
                    return read_messages(value, role)
                seen[item] = known
            messages += known
    except (TypeError, ValueError, RecursionError):  # structured already, or no list
        return read_messages(value, role)
    return messages


def from_flattened(attributes: dict[str, Any], flattened: Flattened, role: Role, seen: Seen) -> list[Message]:
    """Takes the messages' attributes out."""
    messages: list[Message] = []
    take = attributes.pop
    for keys, shape in flattened:
        identity = (shape, *map(take, keys))
        try:
            known = seen.get(identity)
        except TypeError:  # a structured value
            known = seen.get(identity := (shape, *map(as_text, identity[1:])))
        if known is None:
            known = seen[identity] = _assemble(shape, identity[1:], role)
        if messages and continues_reply(messages[-1], known[0], not known[0].content):
            known = [join_reply([messages.pop(), known[0]]) or known[0], *known[1:]]
        messages += known
    return messages


def _assemble(shape: Shape, values: tuple[Any, ...], default: Role) -> list[Message]:
    if shape == _ROLE_AND_TEXT and type(text := values[1]) is str and not text.startswith(_PARTS_AS_TEXT):
        return [Message(read_role(values[0], default), text)]
    said = dict(zip(shape, values, strict=True))
    role = read_role(said.get((-1, "role")), default)
    texts, thoughts, calls = [], [], []
    attachments: tuple[Attachment, ...] = ()
    for (index, leaf), value in said.items():
        if leaf == "text" and said.get((index, "part_type")) != "reasoning":
            texts.append(as_text(value))
        elif leaf in ("text", "reasoning"):
            thoughts.append(as_text(value))
        elif leaf == "call":
            calls.append(tool_request(value, said.get((index, "arguments")), said.get((index, "call_id"))))
        elif leaf == "image":
            image = read_messages([{"type": "image", "url": value}])[0]
            attachments += image.attachments
            texts += [image.content] if image.content else []
    if len(texts) > 1 and (-1, "text") in said and texts[0] in ("".join(texts[1:]), "\n".join(texts[1:])):
        del texts[1:]  # given both whole and in parts
    message = Message(role, "\n".join(texts), "\n".join(thoughts) or None, tuple(calls), attachments=attachments)
    result_of = said.get((-1, "result_of"))
    if role == "tool" or (result_of and not calls):
        message.role, message.tool_call_id = "tool", as_text(result_of) or None
        message.name = as_text(said.get((-1, "name"))) or None
    elif message.content.startswith(_PARTS_AS_TEXT):
        *results, whole = read_messages(message.content, role)
        return [*results, replace(whole, tool_calls=message.tool_calls or whole.tool_calls)]
    return [message]
