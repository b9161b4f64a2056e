"""maat's module sheet: a pool and a blueprint for each grade, test and phase."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath

import pandas as pd

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.errors import Fault, InputError, refuse
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.pools.reader import Layout, read_pool
from shadowcat.io.tables.excel import WORKBOOK
from shadowcat.io.tables.table import Source, Table, read_table
from shadowcat.pool.pool import Pool
from shadowcat.routing.modules import Module
from shadowcat.routing.structure import parse_number

REQUIRED = ("Grade", "Phase", "Constraints", "ItemPool")
OPTIONAL = ("Test", "Module", "ItemAttrib", "PassageAttrib", "ItemErrors")
FILES = ("Constraints", "ItemPool", "ItemAttrib", "PassageAttrib", "ItemErrors")
MAX_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class SheetRow:
    """A module whose files are read when `load` is called, so that those of other grades need not exist."""

    grade: int
    test: int | None
    phase: int
    name: str
    place: Fault  # the row's file and number, with no cause
    files: dict[str, str]  # by column, as written
    reader: "_Files" = field(repr=False)

    @property
    def source(self) -> str:
        return str(self.place)

    def paths(self) -> Iterator[Path]:
        """Those of its files that can be found."""
        for text in self.files.values():
            with suppress(InputError):
                yield self.reader.find(text)

    def load(self) -> Module:
        pool, blueprint = self.reader.read(self)
        return Module(self.grade, self.phase, pool, blueprint, self.test, self.name, self.source)


def read_modules(
    sheet: Source,
    base: str | os.PathLike[str] | None = None,
    *,
    scaling: float | None = None,
    layout: Layout | None = None,
    model: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[SheetRow]:
    """The rows of a module sheet, for `Assessment`. Each distinct pool and blueprint is read once.

    A path is looked for under `base` (by default the working folder) and under the sheet's folder; failing
    both, its bare name is looked for beside the sheet. `scaling`, `layout`, `model` and `columns` are those
    of `read_pool`, for every pool.

    Example:
        Assessment(read_modules("modules.csv"), cuts=MAAT_CUTS)
    """
    table = read_table(sheet, "modules", REQUIRED + OPTIONAL, max_rows=MAX_ROWS)
    table.expect(REQUIRED)
    table.expect_rows("modules")
    grades, phases = _numbered(table, "Grade", "G"), _numbered(table, "Phase", "P")
    tests = _numbered(table, "Test", "T", required=False)
    for column in "Constraints", "ItemPool":
        table.faults(table.missing(column), column, "the file name is missing")
    table.refuse()

    folder = Path() if isinstance(sheet, pd.DataFrame) else _file(Path(sheet)).parent
    pools = partial(read_pool, scaling=scaling, layout=layout, model=model, columns=columns)
    reader = _Files(None if base is None else Path(base).absolute(), folder.absolute(), pools)
    texts = {column: table.text(column) for column in (*FILES, "Module")}
    blank = {column: table.missing(column) for column in texts}
    rows = []
    for row, (grade, test, phase) in enumerate(zip(grades, tests, phases, strict=True)):
        cells = {column: str(text[row]) for column, text in texts.items() if not blank[column][row]}
        name = cells.pop("Module", "")
        rows.append(
            SheetRow(grade or 0, test, phase or 0, name, table.fault_at(row, None, ""), cells, reader)
        )
    return rows


def _numbered(table: Table, column: str, letter: str, required: bool = True) -> list[int | None]:
    """A column of grades, tests or phases. Faults are added to the table."""
    numbers: list[int | None] = [None] * len(table)
    for row, (text, missing) in enumerate(zip(table.text(column), table.missing(column), strict=True)):
        try:
            numbers[row] = None if missing and not required else parse_number(text, letter)
        except InputError as error:
            table.fault(row, column, str(error))
    return numbers


class _Files:
    """Finds and reads the files that a sheet names."""

    def __init__(self, base: Path | None, folder: Path, pools: Callable[..., Pool]) -> None:
        self.base, self.folder, self.working = base, folder, Path.cwd()
        self._blueprint: Callable[[Path], Blueprint] = cache(read_blueprint)
        self._pool: Callable[..., Pool] = cache(pools)

    def read(self, row: SheetRow) -> tuple[Pool, Blueprint]:
        paths, problems = {}, []
        for column, text in row.files.items():
            try:
                paths[column] = self.find(text)
            except InputError as error:
                problems.append(replace(row.place, column=column, cause=str(error)))
        refuse(problems)
        tables = (paths.get(column) for column in ("ItemPool", "ItemAttrib", "PassageAttrib"))
        return self._pool(*tables, errors=paths.get("ItemErrors")), self._blueprint(paths["Constraints"])

    def find(self, text: str) -> Path:
        written = Path(PureWindowsPath(text).as_posix())
        places = [(self.base or self.working) / written, self.folder / written, self.folder / written.name]
        there = [_file(place).is_file() for place in places]
        if not any(there):
            raise InputError(f"no file {text}; looked for {' and '.join(map(str, dict.fromkeys(places)))}")
        if self.base is None and all(there[:2]) and len({_file(p).read_bytes() for p in places[:2]}) > 1:
            raise InputError(f"{text} may be {places[0]} or {places[1]}; choose with a base folder")
        return places[there.index(True)].resolve()


def _file(path: Path) -> Path:
    """Without a workbook's #Sheet."""
    return Path(book[1]) if (book := WORKBOOK.fullmatch(str(path))) else path
