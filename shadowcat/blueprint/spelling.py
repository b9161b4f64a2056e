"""Texts that a rule probably misspells, or that its column spells in two ways."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

from shadowcat.errors import unknown

SUGGESTED_AMONG = 2_000  # more values than this make a suggestion slow
NO_VALUE = ("n/a", "n.a", "nan", "-", "–", "—", "?")


@dataclass(frozen=True)
class Spellings:
    """The distinct texts of one column."""

    column: str
    texts: frozenset[str]

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike = defaultdict(list)
        for text in sorted(self.texts):
            alike[_loose(text)].append(text)
        return alike

    def doubts(self, named: Iterable[str]) -> Iterator[str]:
        """Each named text that no row has, or that other rows spell in a way that is not named."""
        texts = dict.fromkeys(named)
        for text in filter(None, texts):
            others = [other for other in self._alike.get(_loose(text), ()) if other not in texts]
            if text not in self.texts:
                near = others or (sorted(self.texts - {""}) if len(self.texts) <= SUGGESTED_AMONG else ())
                yield unknown(f"{self.column} value", text, near)
            elif others:
                yield f"{self.column} also has {others[0]!r}, which does not count as {text!r}"

    def doubles(self) -> Iterator[str]:
        for text in sorted(self.texts):
            if _loose(text) in NO_VALUE:
                yield f"{self.column} has {text!r}, which counts as a value; leave the cell blank for none"
        for first, *others in self._alike.values():
            if others:
                yield f"{self.column} has both {first!r} and {others[0]!r}, which are counted apart"


def _loose(text: str) -> str:
    return re.sub(r"\s+|\.$", "", normalize("NFKC", text).casefold())
