"""Settings are stored with a run, so they name the environment variable that holds a key, and never the key."""

import os
import re
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from assay.core.errors import InputError
from assay.core.masking import add_secret

_NAME = r"[A-Z_][A-Z0-9_]*"
_REFERENCE = re.compile(rf"\$\{{({_NAME})\}}")
_SECRET_NAME = re.compile(r"authorization|cookie|(key|token|secret|password)$", re.I)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("an address is stored and shown, so it cannot hold a password; send that in a header")
    return url


def _variable(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise ValueError("expected the name of an environment variable, in capitals, and not the key itself")
    return name


def _without_secrets(values: dict[str, str]) -> dict[str, str]:
    for name, value in values.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isprintable()):
            raise ValueError(f"{name!r} or its value holds a character that it cannot have")
        if _SECRET_NAME.search(name) and not _REFERENCE.search(value):
            raise ValueError(f"`{name}` would be stored with the run; put it in the environment and write ${{NAME}}")
    return values


Url = Annotated[str, AfterValidator(web_address)]
Variable = Annotated[str, AfterValidator(_variable)]
Headers = Annotated[dict[str, str], AfterValidator(_without_secrets)]
"""Names and values, in which `${NAME}` stands for an environment variable."""


def secret(variable: str, needed_by: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"{needed_by} needs the environment variable {variable}")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds a line break or another character that a key cannot have")
    add_secret(value)
    return value


def filled(values: Mapping[str, str], needed_by: str) -> dict[str, str]:
    return {name: _REFERENCE.sub(lambda found: secret(found[1], needed_by), value) for name, value in values.items()}
