"""Writes a file whole or not at all."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from shadowcat.errors import InputError

ABANDONED_AFTER = 3600  # seconds without a write


@contextmanager
def atomic(path: str | Path) -> Iterator[IO[bytes]]:
    """A file that gets its name only when it is whole. Of several writers, the last to finish wins."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}")
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(text: str, path: str | Path) -> None:
    with atomic(path) as file:
        file.write(text.encode())


def remove_abandoned(folder: Path) -> None:
    """The pieces that killed writers left. A recent one may be another program's, saving a single file."""
    for partial in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        with suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > ABANDONED_AFTER:
                partial.unlink()
