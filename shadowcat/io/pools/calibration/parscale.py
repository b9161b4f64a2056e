"""PARSCALE's .PAR file: fixed columns, with a location an item and category parameters for each block."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shadowcat.errors import InputError
from shadowcat.io.limits import MAX_ITEMS, MAX_STEPS, within
from shadowcat.io.pools.parameters import Parameters, matrix
from shadowcat.io.tables.cells import from_rows
from shadowcat.io.tables.table import Table

# The test's name; then its blocks, items, model code, groups and model variation.
TEST = re.compile(r".{8}((?: {0,4}\d{1,5}){5}) *")
GROUP = re.compile(r"GROUP +\d+\s*")
MODELS = {3: "GR", 7: "GPC"}
WIDTH = 10
Lines = Iterator[tuple[int, str]]


def recognises(text: str) -> bool:
    lines = text[:2000].splitlines()[:8]
    test = next(
        (n for n, line in enumerate(lines) if TEST.fullmatch(line) and len(line.rstrip()) == 33), None
    )
    return test is not None and bool(re.search(r"\d\.\d{5} +-?\d*\.\d{5}", text[: MAX_ITEMS * 6]))


def parameters(text: str, name: str, scaling: float | None) -> Parameters:
    if scaling is None:
        raise InputError(
            f"{name}: a PARSCALE file does not say which scaling constant D it was calibrated with. Give the "
            "SCALE of its >CALIB command: --scaling 1.7 (PARSCALE's default for LOGISTIC) or --scaling 1"
        )
    lines = ((n, line) for n, line in enumerate(text.splitlines(), start=1) if line.strip())
    model, sizes = _head(lines, name)
    rows = dict(record for size in sizes for record in _block(lines, name, size, model))
    if (extra := next(lines, None)) is not None:
        raise InputError(f"{name}, row {extra[0]}: a second subtest or group starts here; keep only one")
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


def _next(lines: Lines, name: str) -> tuple[int, str]:
    if (line := next(lines, None)) is None:
        raise InputError(f"{name}: the file ends before its last item")
    return line


def _fields(line: str, width: int) -> list[str]:
    return [line[start : start + width].strip() for start in range(0, len(line.rstrip()), width)]


def _counts(number: int, line: str, name: str) -> list[int]:
    if not all(field.isdecimal() for field in _fields(line, 5)):
        raise InputError(f"{name}, row {number}: expected whole numbers, five characters each")
    return [int(field) for field in _fields(line, 5)]


def _head(lines: Lines, name: str) -> tuple[str, list[int]]:
    """The polytomous model, and the number of items in each block."""
    number, line = next(found for found in lines if TEST.fullmatch(found[1]) and len(found[1].rstrip()) == 33)
    blocks, items, code, *_ = _counts(number, line[8:], name)
    if code not in MODELS:
        raise InputError(
            f"{name}, row {number}: model code {code} is a normal-ogive model or has no item locations; only "
            "3 (GRADED, LOGISTIC) and 7 (PARTIAL, LOGISTIC) can be read, so calibrate with LOGISTIC"
        )
    sizes: list[int] = []
    while len(sizes) < blocks:
        sizes += _counts(*_next(lines, name), name)
    if len(sizes) != blocks or sum(sizes) != items or not min(sizes, default=0):
        raise InputError(f"{name}, row {number}: the blocks below do not hold the {items} items stated here")
    number, line = _next(lines, name)
    if not GROUP.fullmatch(line):
        raise InputError(f"{name}, row {number}: expected the line GROUP 01")
    return MODELS[code], sizes


def _block(lines: Lines, name: str, size: int, model: str) -> Iterator[tuple[int, list[str]]]:
    """Each item's row number, with its name, slope, location, guessing and category parameters."""
    items = [_next(lines, name) for _ in range(size)]
    for number, line in items:
        if not line[8:13].strip().isdecimal() or len(line.rstrip()) != 17 + 6 * WIDTH:
            raise InputError(f"{name}, row {number}: expected an item in PARSCALE's fixed columns")
    count = int(items[0][1][8:13])
    within(MAX_STEPS + 1, count, "categories", f"{name}, row {items[0][0]}")
    number, categories = _category_row(lines, name, count)
    _category_row(lines, name, count)  # their standard errors
    # One of the values is a placeholder: the graded model's last, and the partial-credit model's first.
    unused = categories.pop(-1 if model == "GR" else 0)
    if not categories or not re.fullmatch(r"-?0?\.0+", unused):
        place = "last" if model == "GR" else "first"
        raise InputError(f"{name}, row {number}: expected 2 or more category parameters, the {place} being 0")
    for number, line in items:
        yield number, [line[13:17], *_fields(line[17:], WIDTH)[::2], *categories]


def _category_row(lines: Lines, name: str, count: int) -> tuple[int, list[str]]:
    number, line = _next(lines, name)
    values = _fields(line, WIDTH)
    while len(values) < count:
        values += _fields(_next(lines, name)[1], WIDTH)
    if len(values) != count or not all(re.fullmatch(r"-?\d*\.\d+", value) for value in values):
        raise InputError(f"{name}, row {number}: expected {count} category values, ten characters each")
    return number, values
