"""Keeps keys and tokens out of all that is stored or reported."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote

import msgspec

from assay.core import secret_shapes as shapes

MASK = "[masked]"

_given: set[str] = set()
_current: "tuple[dict[Any, Any], _Masker] | None" = None


def mask_text(text: str) -> str:
    return _masker().text(text)


def may_hold_secrets(json: bytes) -> bool:
    return _masker().suspects(json)


def masked_json(value: Any) -> bytes:
    """Encodes a value as JSON, with its secrets masked."""
    data, masker = msgspec.json.encode(value), _masker()
    if not masker.suspects(data):
        return data
    return msgspec.json.encode(masker.value(msgspec.json.decode(data)))


def masked_each(values: Sequence[Any]) -> list[bytes]:
    """`masked_json` of each value. Most hold no secret, which one search shows for them all."""
    encoded = list(map(msgspec.json.encode, values))
    return list(map(masked_json, values)) if may_hold_secrets(b"\n".join(encoded)) else encoded


def add_secret(secret: str) -> None:
    """Masks this text from now on: a key of no known shape that did not come from the environment."""
    global _current
    if shapes.is_distinctive(secret) and secret not in _given:
        _given.add(secret)
        _current = None


class _Masker:
    def __init__(self, known: frozenset[str]) -> None:
        spellings = {each for secret in known for each in (secret, _escaped(secret), quote(secret, safe=""))}
        self.known = sorted(spellings, key=len, reverse=True)
        # Escaping changes only quotes, backslashes and control characters, so what lies between them always shows.
        pieces = (max(re.split(r'["\\\x00-\x1f]', secret), key=len) for secret in self.known)
        self.suspects = _quick_search("|".join([shapes.HINT, *map(re.escape, pieces)]))

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], ...]:
        return tuple(re.compile(each, re.ASCII) for each in (shapes.KEY, shapes.ASSIGNMENT, shapes.FIELD))

    def text(self, text: str) -> str:
        if not self.suspects(text.encode(errors="replace")):
            return text
        for secret in self.known:
            text = text.replace(secret, MASK)
        key, assignment, _ = self._patterns
        return assignment.sub(_mask_assigned, key.sub(_mask_key, text))

    def value(self, value: Any, name: str | None = None) -> Any:
        if isinstance(value, str):
            return MASK if name and shapes.is_secret(name, value) else self.text(value)
        if name and type(value) is int and shapes.is_secret(name, str(value), bare=True):
            return MASK
        if isinstance(value, list):
            return [self.value(item, name) for item in value]
        if isinstance(value, dict):
            secret_name = self._patterns[2].search
            return {self.text(key): self.value(item, secret_name(key) and key) for key, item in value.items()}
        return value


def _mask_key(match: re.Match[str]) -> str:
    """A shape's group, if it has one, is the part that is not secret."""
    return (match[match.lastindex] if match.lastindex else "") + MASK


def _mask_assigned(match: re.Match[str]) -> str:
    group = "quoted" if match["quoted"] else "bare"
    name = match.string[max(match.start() - 16, 0) : match.end("name")]
    if not shapes.is_secret(name, match[group], bare=group == "bare"):
        return match[0]
    return match.string[match.start() : match.start(group)] + MASK + match.string[match.end(group) : match.end()]


def _escaped(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]


def _quick_search(pattern: str) -> Callable[[bytes], bool]:
    """Every stored byte is searched, and pydantic's Rust engine does that many times faster than `re`."""
    from pydantic_core import SchemaValidator, core_schema

    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


def _masker() -> _Masker:
    """Follows the environment, which an agent may fill from a `.env` file at any time."""
    global _current
    current = _current
    environment = vars(os.environ)["_data"]  # comparing this takes a microsecond; reading `os.environ`, fifty
    if current is None or current[0] != environment:
        snapshot = dict(environment)
        found = {os.fsdecode(value) for name, value in snapshot.items() if shapes.is_secret_variable(os.fsdecode(name))}
        known = frozenset(filter(shapes.is_distinctive, map(str.strip, found))) | _given
        _current = current = snapshot, _masker_for(known)
    return current[1]


_masker_for = lru_cache(maxsize=1)(_Masker)
