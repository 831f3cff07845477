"""Spatial hashing for kernels. A table is an array of keys, -1 where empty, a power of two long."""

from __future__ import annotations

import math

import numpy as np

from stride_ros.arrays import Ints
from stride_ros.simd.jit import inline, shared
from stride_ros.simd.vectors import Vector

_MASK = (1 << 20) - 1


@shared
def hash_table(count: int) -> Ints:
    """An empty table with room for `count` keys."""
    return np.full(1 << int(math.log2(1.5 * count + 16) + 1), -1, np.int64)


@inline
def cell_of(point: Vector, size: float) -> tuple[int, int, int]:
    """The indices of the cube of side `size` that holds the point."""
    scaled = point * (1 / size)
    return math.floor(scaled.x), math.floor(scaled.y), math.floor(scaled.z)


@inline
def cell_key(i: int, j: int, k: int) -> int:
    return (i & _MASK) << 40 | (j & _MASK) << 20 | k & _MASK


@inline
def bucket(key: int, size: int) -> int:
    """A key's hash, below `size`."""
    return int(np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(37))) & (size - 1)


@inline
def slot(keys: Ints, key: int) -> int:
    """Where the table has the key, or else the empty place in which it belongs."""
    at = bucket(key, len(keys))
    while keys[at] != key and keys[at] != -1:
        at = (at + 1) & (len(keys) - 1)
    return at


@inline
def is_first(keys: Ints, key: int) -> bool:
    """Note a key, and return whether it is new. The table never fills, but it may forget a key."""
    at = bucket(key, len(keys))
    known, keys[at] = keys[at], key
    return bool(known != key)
