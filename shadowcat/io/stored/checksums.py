"""How a checkpoint is known to be whole. SQLite checks its own structure, but not what the cells hold."""

import csv
import hashlib
import io
import json
import sqlite3
from typing import Self

from shadowcat.io.tables import typed_csv

PARTS = "SELECT name, kinds, n, content FROM parts ORDER BY rowid"


class Seal:
    """A running digest of the stored rows, in their order."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()

    @classmethod
    def of_stored(cls, db: sqlite3.Connection) -> Self:
        seal = cls()
        for part in db.execute(PARTS):
            seal.add(*part)
        return seal

    def add(self, name: str, kinds: str, n: int, content: bytes) -> None:
        self._digest.update(json.dumps([name, kinds, n, len(content)]).encode())
        self._digest.update(content)

    def over(self, identity: str = "", arrays: bytes = b"") -> str:
        """The digest of the rows so far, together with the run's settings and counts."""
        digest = self._digest.copy()
        digest.update(identity.encode())
        digest.update(arrays)
        return digest.hexdigest()


def check_unsealed_rows(db: sqlite3.Connection) -> None:
    """Formats 1 and 2 have no seal, so their rows can only be checked for their form. Raises ValueError."""
    for name, kinds, n, content in db.execute(PARTS):
        columns = json.loads(kinds)
        try:
            widths = [len(row) for row in csv.reader(io.StringIO(content.decode(), newline=""), strict=True)]
        except csv.Error as error:
            raise ValueError(error) from None
        if b"\0" in content or len(widths) != n or set(widths) - {len(columns)}:
            raise ValueError(f"rows of {name} are not whole")
        typed_csv.parse(io.BytesIO(typed_csv.header(columns) + content), columns)
