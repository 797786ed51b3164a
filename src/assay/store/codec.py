"""Records as stored bytes. Secrets are masked here, so no path to the store can miss it."""

import threading
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeVar, cast

import msgspec
import zstandard

from assay.core.masking import masked_json

T = TypeVar("T")


class _Zstd(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor().compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Zstd()
_decoder = lru_cache(maxsize=256)(msgspec.json.Decoder)


def encode(value: Any) -> bytes:
    return masked_json(value)


def decode(data: bytes, kind: type[T]) -> T:
    return cast(T, _decoder(cast(Hashable, kind)).decode(data))


def pack(value: Any) -> bytes:
    """`encode`, compressed."""
    return compress(encode(value))


def compress(masked: bytes) -> bytes:
    return _zstd.compress(masked)


def size(packed: bytes) -> int:
    """Before compression."""
    return zstandard.frame_content_size(packed)


def unpack(data: bytes, kind: type[T]) -> T:
    return decode(_zstd.decompress(data), kind)
