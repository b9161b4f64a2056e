"""PARSCALE's .PAR file: fixed columns, with a location an item and category parameters for each block."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shadowcat.errors import Fault, InputError
from shadowcat.io.limits import MAX_ITEMS, MAX_STEPS, within
from shadowcat.io.pools.parameters import Parameters, matrix
from shadowcat.io.tables.cells import from_rows
from shadowcat.io.tables.table import Table

# The test's name; then its blocks, items, model code, groups and model variation.
TEST = re.compile(r".{8}((?: {0,4}\d{1,5}){5}) *")
GROUP = re.compile(r"GROUP +\d+\s*")
MODELS = {3: "GR", 7: "GPC"}
WIDTH = 10


class _Line(NamedTuple):
    number: int
    text: str


class _File:
    """The lines that are not blank, read one after another."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.lines = (_Line(n, line) for n, line in enumerate(text.splitlines(), start=1) if line.strip())

    def next(self) -> _Line:
        if (line := next(self.lines, None)) is None:
            raise self.error("the file ends before its last item")
        return line

    def error(self, cause: str, row: int | None = None) -> InputError:
        return InputError(Fault(cause, self.name, row))

    def counts(self, number: int, line: str) -> list[int]:
        if not all(field.isdecimal() for field in _fields(line, 5)):
            raise self.error("expected whole numbers, five characters each", number)
        return [int(field) for field in _fields(line, 5)]


def _describes_test(line: str) -> bool:
    return TEST.fullmatch(line) is not None and len(line.rstrip()) == 33


def recognises(text: str) -> bool:
    has_test = any(map(_describes_test, text[:2000].splitlines()[:8]))
    return has_test and bool(re.search(r"\d\.\d{5} +-?\d*\.\d{5}", text[: MAX_ITEMS * 6]))


def parameters(text: str, name: str, scaling: float | None) -> Parameters:
    file = _File(text, name)
    if scaling is None:
        raise file.error(
            "a PARSCALE file does not say which scaling constant D it was calibrated with. Give the "
            "SCALE of its >CALIB command: --scaling 1.7 (PARSCALE's default for LOGISTIC) or --scaling 1"
        )
    model, sizes = _head(file)
    rows = dict(record for size in sizes for record in _block(file, size, model))
    if (extra := next(file.lines, None)) is not None:
        raise file.error("a second subtest or group starts here; keep only one", extra.number)
    cells = replace(from_rows(rows.values(), name), rows=np.array(list(rows)))
    steps = [f"category {k}" for k in range(1, cells.codes.shape[1] - 3)]
    table = Table(name, ["name", "slope", "location", "guessing", *steps], cells)
    slope, location, guessing = (table.numbers(place, required=True) for place in (1, 2, 3))
    # PARSCALE's logit is D·a·(θ - location + category parameter).
    with np.errstate(all="ignore"):
        b = location[:, None] - matrix(table, list(range(4, len(table.header))))
    kinds = np.where(np.isnan(b[:, 1:]).all(axis=1), np.where(guessing == 0, "2PL", "3PL"), model)
    ids, upper, places = table.labels(0, "item"), np.full(len(table), np.nan), {"a": 1, "b": 2, "c": 3}
    return Parameters(table, ids, kinds.astype(object), slope[:, None], b, guessing, upper, places)


def _fields(line: str, width: int) -> list[str]:
    return [line[start : start + width].strip() for start in range(0, len(line.rstrip()), width)]


def _head(file: _File) -> tuple[str, list[int]]:
    """The polytomous model, and the number of items in each block."""
    number, line = next(line for line in file.lines if _describes_test(line.text))
    blocks, items, code, *_ = file.counts(number, line[8:])
    if code not in MODELS:
        cause = f"model code {code} is a normal-ogive model or has no item locations"
        remedy = "only 3 (GRADED, LOGISTIC) and 7 (PARTIAL, LOGISTIC) can be read, so calibrate with LOGISTIC"
        raise file.error(f"{cause}; {remedy}", number)
    sizes: list[int] = []
    while len(sizes) < blocks:
        sizes += file.counts(*file.next())
    if len(sizes) != blocks or sum(sizes) != items or not min(sizes, default=0):
        raise file.error(f"the blocks below do not hold the {items} items stated here", number)
    number, line = file.next()
    if not GROUP.fullmatch(line):
        raise file.error("expected the line GROUP 01", number)
    return MODELS[code], sizes


def _block(file: _File, size: int, model: str) -> Iterator[tuple[int, list[str]]]:
    """Each item's row number, with its name, slope, location, guessing and category parameters."""
    items = [file.next() for _ in range(size)]
    for number, line in items:
        if not line[8:13].strip().isdecimal() or len(line.rstrip()) != 17 + 6 * WIDTH:
            raise file.error("expected an item in PARSCALE's fixed columns", number)
    count = int(items[0].text[8:13])
    within(MAX_STEPS + 1, count, "categories", file.name, items[0].number)
    number, categories = _category_row(file, count)
    _category_row(file, count)  # their standard errors
    # One of the values is a placeholder: the graded model's last, and the partial-credit model's first.
    unused = categories.pop(-1 if model == "GR" else 0)
    if not categories or not re.fullmatch(r"-?0?\.0+", unused):
        place = "last" if model == "GR" else "first"
        raise file.error(f"expected 2 or more category parameters, the {place} being 0", number)
    for number, line in items:
        yield number, [line[13:17], *_fields(line[17:], WIDTH)[::2], *categories]


def _category_row(file: _File, count: int) -> tuple[int, list[str]]:
    number, line = file.next()
    values = _fields(line, WIDTH)
    while len(values) < count:
        values += _fields(file.next().text, WIDTH)
    if len(values) != count or not all(re.fullmatch(r"-?\d*\.\d+", value) for value in values):
        raise file.error(f"expected {count} category values, ten characters each", number)
    return number, values
