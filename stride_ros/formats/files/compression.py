"""Compressed data, unpacked no further than a limit: a few bytes can stand for gigabytes."""

from __future__ import annotations

import bz2
import sys
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any

from stride_ros.errors import InvalidInput

_STEP = 2**20


def pieces(stream: IO[bytes], limit: int, what: str) -> Iterator[bytes]:
    """What a stream unpacks to. Raises `InvalidInput`, which names it as `what`, past `limit` bytes."""
    size = 0
    while piece := stream.read(_STEP):
        if (size := size + len(piece)) > limit:
            raise InvalidInput(f"{what} unpacks to more than the limit of {limit // 2**20:,} MiB")
        yield piece


def unpacked(data: bytes, codec: str, limit: int, what: str) -> bytes:
    """All the `pieces` of data in "bz2", "lz4" or "zstd"."""
    with unpacking(BytesIO(data), codec) as stream:
        return b"".join(pieces(stream, limit, what))


def unpacking(file: IO[bytes], codec: str) -> Any:
    """A stream of what the file holds."""
    import lz4.frame

    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    codecs: dict[str, Any] = {"bz2": bz2, "lz4": lz4.frame, "zstd": zstd}
    return codecs[codec].open(file, "rb")
