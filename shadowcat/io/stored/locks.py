"""One writer at a time in a folder."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from shadowcat.errors import InputError

LOCK = "unfinished.lock"
_holders: dict[Path, int] = {}  # the thread that holds each folder, in this process


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Keep other processes and threads from writing results in `folder`, or refuse at once if one is.

    The thread that holds a folder may lock it again. The system frees the lock of a killed process.
    A folder that was made here goes again if it stays empty.

        with locked("run"):
            write_text("done", "run/notes.txt")
    """
    place = Path(os.path.realpath(folder))
    if _holders.get(place) == threading.get_ident():
        yield
        return
    missing = [path for path in (place, *place.parents) if not path.exists()]
    nearest = missing[-1].parent if missing else place
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, but the results need a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: no permission to write the results here")
    with ExitStack() as stack:
        stack.callback(_remove_empty, missing)
        place.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(place / LOCK, blocking=False))
        except (Timeout, FileNotFoundError):
            raise InputError(f"another run is writing to {folder}: wait, or choose another folder") from None
        stack.callback(_remove_lock, place / LOCK)
        _holders[place] = threading.get_ident()
        stack.callback(_holders.pop, place)
        yield


def _remove_lock(path: Path) -> None:
    """While it is still held: filelock turns away a latecomer that locks the removed file."""
    with suppress(OSError):  # Windows lets no open file be removed
        path.unlink()


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
