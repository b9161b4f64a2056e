"""The pieces that a page is made of. They hold plain text, which the template escapes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

Severity = Literal["good", "warn", "bad", "note"]
Findings = list[tuple[Severity, str]]

MAX_ROWS = 1500  # of one table; the CSV file has the rest
MAX_TEXT = 300
NOTHING = "–"


def show(value: Any, spec: str = "") -> str:
    """A value for reading. `spec` is a number format, or "yes/no" words for a flag."""
    if value is None or pd.isna(value):
        return NOTHING
    if isinstance(value, bool | np.bool_):
        return (spec or "yes/no").split("/")[not value]
    if isinstance(value, str):
        return value if len(value) <= MAX_TEXT else f"{value[:MAX_TEXT]}…"
    text = format(value, spec or ("," if isinstance(value, int | np.integer) else ".3f"))
    # A rounded -0.0001 is no negative number.
    return (text if text.strip("-0.%") else text.lstrip("-")).replace("-", "−").replace("inf", "∞")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def listed(names: Iterable[object], most: int = 5) -> str:
    words = [show(str(name)) for name in names]
    words = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else words
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True)
class Column:
    name: str  # in the CSV file; "" for text that `cell` makes from a whole row
    heading: str
    spec: str = ""
    cell: Callable[[dict[Any, Any]], str] | None = None
    bar: bool = False  # draws each value's size behind it


class Cell(NamedTuple):
    text: str
    is_number: bool = False
    bar: float | None = None  # as a share of the longest


class RowView(NamedTuple):
    place: int
    flagged: bool
    cells: Sequence[Cell]


@dataclass(frozen=True, eq=False)
class TableView:
    """Rows of a saved table, whose index is their place in it. Those past `shown` are folded away."""

    source: str
    frame: pd.DataFrame
    wanted: Sequence[Column]
    caption: str = ""
    shown: int = 30
    flagged: pd.Series | None = None

    @property
    def columns(self) -> list[Column]:
        """Those that the table has, and has something in."""
        return [
            c for c in self.wanted if c.cell or (c.name in self.frame and self.frame[c.name].notna().any())
        ]

    def is_number(self, column: Column) -> bool:
        return not column.cell and self.frame[column.name].dtype.kind in "iuf"

    @property
    def left_out(self) -> int:
        return max(len(self.frame) - MAX_ROWS, 0)

    def rows(self) -> list[RowView]:
        frame = self.frame.head(MAX_ROWS)
        cells = zip(*(self._cells(column, frame) for column in self.columns), strict=True)
        flags = [False] * len(frame) if self.flagged is None else self.flagged[frame.index]
        return list(map(RowView, frame.index, flags, cells))

    def _cells(self, column: Column, frame: pd.DataFrame) -> list[Cell]:
        if column.cell:
            return [Cell(column.cell(row)) for row in frame.to_dict("records")]
        values, is_number = frame[column.name], self.is_number(column)
        bars = (values / values.max()).fillna(0) if column.bar else [None] * len(values)
        return [Cell(show(x, column.spec), is_number, bar) for x, bar in zip(values, bars, strict=True)]


@dataclass(frozen=True, eq=False)
class Plot:
    """`draw` is given the axes, or a list of them if `panels` is set."""

    caption: str
    draw: Callable[[Any], object]
    panels: int | None = None
    wide: bool = False


@dataclass(frozen=True)
class Tile:
    """A headline figure: the statistic of this name in summary.json."""

    name: str
    label: str
    spec: str = ""


@dataclass(frozen=True, eq=False)
class Section:
    """Blocks are paragraphs, tables, plots, and lists of blocks that stand in one column beside others.

    Its `findings` and `tiles` are shown at the top of the page, after those of the headline.
    """

    title: str
    text: str
    blocks: Sequence[Any] = ()
    findings: Findings = field(default_factory=list)
    tiles: Sequence[Tile] = ()


@dataclass(eq=False)
class Page:
    kind: str
    verdict: str
    findings: Findings = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def add(self, section: Section | None) -> None:
        if section is not None:
            self.sections.append(section)
            self.findings += section.findings
            self.tiles += section.tiles

    @property
    def level(self) -> Severity:
        """That of the worst finding."""
        levels = {level for level, _ in self.findings}
        return "bad" if "bad" in levels else "warn" if "warn" in levels else "good"
