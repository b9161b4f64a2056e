"""Named arrays as a few compressed bytes, for a reader that knows their names, types and shapes."""

import hashlib
import zlib
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
MARK_BYTES = 8


class _Layout(NamedTuple):
    described: bytes  # the names, types and shapes
    starts: list[int]  # of each array, in bytes
    size: int

    def mark(self, key: bytes) -> bytes:
        return hashlib.sha256(self.described + key).digest()[:MARK_BYTES]


def pack(arrays: Mapping[str, NDArray[Any]], key: bytes = b"") -> bytes:
    """`key` says what the arrays belong to. It is not kept, but `unpack` needs the same."""
    parts = [
        (np.packbits(array) if array.dtype.kind == "b" else array).tobytes() for array in arrays.values()
    ]
    stream = zlib.compressobj(1, wbits=12, memLevel=5)  # the usual tables take longer to clear than to use
    return _layout(arrays).mark(key) + stream.compress(b"".join(parts)) + stream.flush()


def unpack(packed: bytes, like: Mapping[str, NDArray[Any]], key: bytes = b"") -> Arrays | None:
    """Views to copy from. None if the bytes are damaged, or are of other kinds of array or another key."""
    layout, stream = _layout(like), zlib.decompressobj()
    try:
        raw = stream.decompress(packed[MARK_BYTES:], layout.size + 1)
    except zlib.error:
        return None
    if packed[:MARK_BYTES] != layout.mark(key) or len(raw) != layout.size or not stream.eof:
        return None
    arrays: Arrays = {}
    data = np.frombuffer(raw, np.uint8)
    for (name, array), start in zip(like.items(), layout.starts, strict=True):
        if array.dtype.kind == "b":
            arrays[name] = np.ndarray(array.shape, bool, np.unpackbits(data[start:], count=array.size))
        else:
            arrays[name] = np.ndarray(array.shape, array.dtype, raw, start)
    return arrays


def _layout(arrays: Mapping[str, NDArray[Any]]) -> _Layout:
    return _layout_of(tuple([(name, array.dtype, array.shape) for name, array in arrays.items()]))


@lru_cache(maxsize=256)
def _layout_of(parts: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> _Layout:
    described = repr([(name, kind.str, shape) for name, kind, shape in parts]).encode()
    sizes = [
        (prod(shape) + 7) // 8 if kind.kind == "b" else prod(shape) * kind.itemsize
        for _, kind, shape in parts
    ]
    *starts, size = accumulate(sizes, initial=0)
    return _Layout(described, starts, size)
