"""Plain JSON values: what traces hold, and how they are hashed and shown."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec

_AS_IS = frozenset({bool, int, type(None)})


def _fields_or_text(value: Any) -> Any:
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):  # a database row
        return dict(value)
    return str(value)


_encoder = msgspec.json.Encoder(enc_hook=_fields_or_text, decimal_format="number")
_canonical = msgspec.json.Encoder(enc_hook=_fields_or_text, decimal_format="number", order="deterministic")


def plain(value: Any) -> Any:
    """A deep copy made of JSON types only, so a grader sees the same value before and after storage."""
    kind = type(value)
    if kind in _AS_IS or (kind is str and value.isascii()):
        return value
    try:
        return msgspec.json.decode(_encoder.encode(value))
    except RecursionError:
        return repr(value)
    except (TypeError, ValueError):  # a key that JSON cannot hold, or half a surrogate pair
        if isinstance(value, Mapping):
            return {plain(str(key)): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        return str(value).encode(errors="replace").decode()


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else msgspec.json.format(_encoder.encode(value), indent=0).decode()


def json_or_text(value: Any) -> Any:
    """Decodes text that holds a JSON object or array, as tool arguments usually arrive."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(value)
        except (msgspec.DecodeError, RecursionError):
            return value
    return value


def digest(value: Any) -> str:
    """A 32-digit hash of bytes or of a JSON value, whatever the order of its keys."""
    data = value if isinstance(value, bytes) else _canonical.encode(value)
    return hashlib.sha256(data).hexdigest()[:32]


def shorten(value: Any, width: int = 120) -> str:
    text = as_text(value)[: width * 4]
    if "  " in text or text != text.strip() or not text.isprintable():
        text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"


def first_of(record: dict[str, Any], *keys: str) -> Any:
    """The value under the first of the keys that has one."""
    for key in keys:
        if (found := record.get(key)) is not None:
            return found
    return None
