"""What `serve` and `export` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Option

from shadowcat.errors import InputError

DEFAULT_DATABASE = "shadowcat.sqlite"
DatabaseOption = Annotated[
    str, Option("--database", envvar="SHADOWCAT_DATABASE", help="A postgresql:// URL, or a SQLite file.")
]


@contextmanager
def service_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install shadowcat with its `service` extra") from None
