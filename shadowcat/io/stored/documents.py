"""What every saved JSON document shares: its format, its version and its strict reading."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from shadowcat.errors import InputError

T = TypeVar("T")


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class Document(Part):
    """Its text starts with `format` and `format_version`."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int]  # every earlier version is read too

    def text(self) -> str:
        head = {"format": self.FORMAT, "format_version": self.VERSION}
        return json.dumps(head | self.model_dump(), separators=(",", ":"))

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"this is not JSON: {error}") from None
        if (found := content.pop("format", None) if isinstance(content, dict) else None) != cls.FORMAT:
            ours = isinstance(found, str) and found.startswith("shadowcat ")
            raise InputError(f"this is not a saved {cls.FORMAT}" + ours * f": its format is {found!r:.60}")
        if (version := content.pop("format_version", None)) not in range(1, cls.VERSION + 1):
            advice = ": upgrade shadowcat" if isinstance(version, int) and version > cls.VERSION else ""
            known = "1" if cls.VERSION == 1 else f"1 to {cls.VERSION}"
            raise InputError(f"its format version is {version!r}, and only {known} can be read{advice}")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            causes = (
                (".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")) for e in error.errors()
            )
            raise InputError(*(f"key {key}: {cause}" if key else cause for key, cause in causes)) from None


def read_document(path: str | Path, from_json: Callable[..., T], *arguments: Any) -> T:
    """`from_json` of the file's content and the `arguments`, with the file named in every fault."""
    try:
        return from_json(Path(path).read_bytes(), *arguments)
    except InputError as error:
        raise error.in_file(path) from None
