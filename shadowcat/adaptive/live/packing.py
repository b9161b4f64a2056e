"""Named arrays as a few compressed bytes, for a reader that knows their names, types and shapes."""

import hashlib
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
MARK_BYTES = 8


def pack(arrays: Mapping[str, NDArray[Any]], key: bytes = b"") -> bytes:
    """`key` says what the arrays belong to. It is not kept, but `unpack` needs the same."""
    parts = (np.packbits(array) if array.dtype == bool else array for array in arrays.values())
    stream = zlib.compressobj(1, wbits=12, memLevel=5)  # the usual tables take longer to clear than to use
    return _mark(arrays, key) + stream.compress(b"".join([part.tobytes() for part in parts])) + stream.flush()


def unpack(packed: bytes, like: Mapping[str, NDArray[Any]], key: bytes = b"") -> Arrays | None:
    """None if the bytes are damaged, or were packed from other kinds of array or with another key."""
    sizes = [(array.size + 7) // 8 if array.dtype == bool else array.nbytes for array in like.values()]
    stream = zlib.decompressobj()
    try:
        raw = stream.decompress(packed[MARK_BYTES:], sum(sizes) + 1)
    except zlib.error:
        return None
    if packed[:MARK_BYTES] != _mark(like, key) or len(raw) != sum(sizes) or not stream.eof:
        return None
    arrays, start, data = {}, 0, np.frombuffer(raw, np.uint8)
    for (name, array), size in zip(like.items(), sizes, strict=True):
        part = data[start : start + size]
        part = np.unpackbits(part, count=array.size) if array.dtype == bool else part.copy()
        arrays[name] = part.view(array.dtype).reshape(array.shape)
        start += size
    return arrays


def _mark(arrays: Mapping[str, NDArray[Any]], key: bytes) -> bytes:
    layout = _described(tuple([(name, array.dtype, array.shape) for name, array in arrays.items()]))
    return hashlib.sha256(layout + key).digest()[:MARK_BYTES]


@lru_cache(maxsize=256)
def _described(layout: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> bytes:
    return repr([(name, kind.str, shape) for name, kind, shape in layout]).encode()
