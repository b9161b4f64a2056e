"""Named arrays as a few compressed bytes, for a reader that knows their names, types and shapes."""

import hashlib
import zlib
from collections.abc import Mapping
from functools import lru_cache
from io import BytesIO
from itertools import accumulate
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
MARK_BYTES = 8


class _Layout(NamedTuple):
    described: bytes  # the names, types and shapes
    is_mask: list[bool]  # masks take one bit a cell
    starts: list[int]  # of each array, in bytes
    masks: slice  # the bytes from the first mask to the last
    size: int


def pack(arrays: Mapping[str, NDArray[Any]], key: bytes = b"") -> bytes:
    """`key` says what the arrays belong to. It is not kept, but `unpack` needs the same."""
    layout = _layout(arrays)
    parts = [
        (np.packbits(array) if is_mask else array).tobytes()
        for array, is_mask in zip(arrays.values(), layout.is_mask, strict=True)
    ]
    stream = zlib.compressobj(1, wbits=12, memLevel=5)  # the usual tables take longer to clear than to use
    return _mark(layout.described, key) + stream.compress(b"".join(parts)) + stream.flush()


def unpack(packed: bytes, into: Mapping[str, NDArray[Any]], key: bytes = b"") -> bool:
    """Fill these contiguous arrays. False, with none changed, for damaged bytes or other arrays or keys."""
    layout, stream = _layout(into), zlib.decompressobj()
    try:
        raw = stream.decompress(packed[MARK_BYTES:], layout.size + 1)
    except zlib.error:
        return False
    if packed[:MARK_BYTES] != _mark(layout.described, key) or len(raw) != layout.size or not stream.eof:
        return False
    numbers, cells = BytesIO(raw), BytesIO(np.unpackbits(np.frombuffer(raw[layout.masks], np.uint8)).data)
    for array, is_mask, start in zip(into.values(), layout.is_mask, layout.starts, strict=True):
        source = cells if is_mask else numbers
        source.seek(8 * (start - layout.masks.start) if is_mask else start)
        source.readinto(array)  # type: ignore[arg-type]
    return True


@lru_cache(maxsize=64)
def _mark(described: bytes, key: bytes) -> bytes:
    """Remembered, since the key of a test's terms lists the whole pool."""
    return hashlib.sha256(described + key).digest()[:MARK_BYTES]


def _layout(arrays: Mapping[str, NDArray[Any]]) -> _Layout:
    return _layout_of(tuple([(name, array.dtype, array.shape) for name, array in arrays.items()]))


@lru_cache(maxsize=256)
def _layout_of(parts: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> _Layout:
    described = repr([(name, kind.str, shape) for name, kind, shape in parts]).encode()
    is_mask = [kind.kind == "b" for _, kind, _ in parts]
    sizes = [
        (prod(shape) + 7) // 8 if kind.kind == "b" else prod(shape) * kind.itemsize
        for _, kind, shape in parts
    ]
    *starts, size = edges = list(accumulate(sizes, initial=0))
    masks = np.flatnonzero(is_mask)
    span = slice(edges[masks[0]], edges[masks[-1] + 1]) if len(masks) else slice(0, 0)
    return _Layout(described, is_mask, starts, span, size)
