"""Winsteps' item file (IFILE), with the thresholds of its structure file (SFILE)."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import Fault, InputError
from shadowcat.io.limits import MAX_ITEMS, MAX_STEPS, within
from shadowcat.io.pools.columns import PoolTable
from shadowcat.io.pools.parameters import Parameters
from shadowcat.io.tables.cells import Cells, from_rows
from shadowcat.io.tables.table import Table, is_text_file, key, read_cells
from shadowcat.io.tables.text import read_text

HEADER_NAMES = ["entry", ";entry", "measure"]
FIXED_HEADER = re.compile(r"(?i)[; \xa0]*ENTRY[ \xa0]+MEASURE\b")
LOWEST_MEASURED_STATUS = -1  # below it, an item was deleted or could not be estimated
MAX_LOGIT = 20
SCALE_LINE = re.compile(r"(?a)(?:(\d{1,9})[\s,]++)?(\d{1,9})[\s,]++(-?(?:\d{1,9}(?:\.\d*+)?|\.\d++))")


def recognises(table: Table) -> bool:
    return table.find("entry", ";entry") is not None and table.find("measure") is not None


def fixed_cells(text: str, name: str) -> Cells | None:
    """The cells of the default layout, which has no separators; None for any other file."""
    start = next((n for n, line in enumerate(text[:2000].splitlines()) if FIXED_HEADER.match(line)), None)
    if start is None:
        return None
    head, *lines = text.splitlines()[start:]
    words = list(re.finditer(r"\S+", head.replace(";", " ")))
    # Numbers end under the end of their heading and may touch. The label starts under its heading.
    cuts = [0, *(word.end() for word in words[:-1]), None]
    lines = [line.replace(";", " ", 1) if line.lstrip().startswith(";") else line for line in lines]
    ends = [word.end() for word in words[:2]]
    if all(line[end - 1 : end].isdigit() for line in lines if line.strip() for end in ends) and all(
        line[words[-1].start() - 1 : words[-1].start()] in " " for line in lines
    ):
        rows = ([line[start:stop] for start, stop in pairwise(cuts)] for line in lines)
    else:
        rows = (line.split(maxsplit=len(words) - 1) for line in lines)
    titles: list[list[str]] = [[]] * start
    within(2 * MAX_ITEMS, len(lines), "rows", name)
    within(100, len(words), "columns", name)
    return from_rows([*titles, [word[0] for word in words], *rows], name)


def parameters(table: PoolTable, steps: Path | None) -> Parameters:
    listed = len(table)
    status_place = table.find("status", "st")
    status = np.ones(listed) if status_place is None else table.numbers(status_place)
    table = replace(table, cells=table.cells.take(~(status < LOWEST_MEASURED_STATUS)))
    if not len(table):
        raise table.error("the file has no item with a measure")
    entries = np.array([entry.lstrip("; ") for entry in table.text(table.find("entry", ";entry") or 0)])
    measure = table.numbers("measure", required=True)
    _check_logits(table, measure)
    if steps is None:
        _check_dichotomous(table)
    table.refuse()
    b = measure[:, None] + (0.0 if steps is None else _thresholds(table, entries.tolist(), steps))
    _check_direction(table, measure, (~np.isnan(b)).sum(axis=1))
    has_names = not table.missing("name").all()
    id_place = table.find("id", "name" if has_names else "entry", ";entry") or 0
    ids = table.labels(id_place, "item")
    if id_place == table.find("entry", ";entry"):
        ids = entries.astype(object)
    used = {"id": id_place, "b": table.find("measure")}
    table.use(used)
    for place in range(len(table.header)):
        if table.roles.setdefault(place, "skip") not in ("skip", "attribute") and place not in used.values():
            table.fault(None, place, "in an IFILE, a column can be mapped only to id, attribute or skip")
    none, model = np.full(len(table), np.nan), np.full(len(table), "", dtype=object)
    remark = f"{listed - len(table)} deleted or inestimable left out" if listed > len(table) else ""
    return Parameters(table, ids, model, none[:, None], b, none, none, used, "Winsteps", remark)


def _statistic(table: Table, *names: str) -> Floats:
    """Fit statistics only serve as checks, so one that overflowed its columns is no fault."""
    place = table.find(*names)
    return np.full(len(table), np.nan) if place is None else replace(table, problems=[]).numbers(place)


def _check_logits(table: Table, measure: Floats) -> None:
    """The file omits USCALE, but S.E. = USCALE / √information, and information follows from the fit."""
    error, count = _statistic(table, "modlse", "error", "s.e."), _statistic(table, "count")
    with np.errstate(all="ignore"):
        unit = error * _statistic(table, "rmsr") * np.sqrt(count / _statistic(table, "in.msq"))
    unit = unit[np.isfinite(unit) & (unit > 0) & (error >= 0.03)]
    rescaled = len(unit) and not 0.75 < np.median(unit) < 1.33
    if rescaled or (np.abs(measure) > MAX_LOGIT).any():
        seems = f" (USCALE seems to be {np.median(unit):.2g})" if rescaled else ""
        cause = f"the measures are not in logits{seems}; write the file again with USCALE=1 and UIMEAN=0"
        table.fault(None, "measure", cause)


def _check_direction(table: Table, measure: Floats, top_score: Ints) -> None:
    """A negative USCALE gives the easiest items the highest measures."""
    count = _statistic(table, "count")
    with np.errstate(all="ignore"):
        mean = _statistic(table, "score") / count
    alike = np.isfinite(mean) & (top_score == np.bincount(top_score).argmax())
    mean, measure, count = mean[alike], measure[alike], count[alike]
    if len(set(mean)) < 2 or len(set(measure)) < 2:
        return
    # A few items that different people took may be in any order.
    comparable = len(mean) >= 10 or count.min() > 0.8 * count.max()
    if comparable and np.corrcoef(mean, measure)[0, 1] > 0.8:
        cause = "the easiest items have the highest measures, as under a negative USCALE"
        remedy = 'write the file again with USCALE=1, or give --pool-columns "SCORE=skip" if they are right'
        table.fault(None, "measure", f"{cause}; {remedy}")


def _check_dichotomous(table: Table) -> None:
    """A right-or-wrong item has a mean of at most 1 and a model variance of at most 1/4."""
    with np.errstate(all="ignore"):
        variance = _statistic(table, "rmsr") ** 2 / _statistic(table, "in.msq")
    beyond = _statistic(table, "score") > _statistic(table, "count")
    beyond |= (variance > 0.28) & (variance < np.inf)
    if beyond.any():
        cause = "the item is scored above 1, so its thresholds are needed"
        remedy = 'write them with SFILE=, and set pool_steps = "that file" in the study file'
        table.fault(np.argmax(beyond), "score", f"{cause}: {remedy}")


def _thresholds(table: Table, entries: list[str], path: Path) -> Floats:
    """Each item's Andrich thresholds, which are relative to its measure."""
    scales = _scales(path)
    groups = table.text("g" if (place := table.find("g", "grouping", "group")) is None else place)
    # Items of one group share the scale listed under any one of them. In group 0, each has its own.
    shared = {
        g: scales[e] for e, g in zip(entries, groups, strict=True) if e in scales and g not in ("", "0")
    }
    result = np.full((len(table), max(map(len, scales.values()))), np.nan)
    for row, (entry, group) in enumerate(zip(entries, groups, strict=True)):
        if scale := scales.get(entry) or shared.get(group) or scales.get(""):
            result[row, : len(scale)] = scale
        else:
            table.fault(row, None, f"{path} has no thresholds for entry {entry}")
    other = np.array([key(model) in ("s", "f") for model in table.text("m")], dtype=bool)
    table.faults(other, "m", "only the rating-scale and partial-credit models (R) can be read")
    return result


def _lines(path: Path) -> list[tuple[int, str]]:
    """Each line of a text file, or row of a workbook, with its number."""
    if is_text_file(path):
        return list(enumerate(read_text(path).splitlines(), start=1))
    cells, _ = read_cells(path, "steps", ["category"], max_rows=MAX_ITEMS * 10)
    return [(int(number), " ".join(cells.row(n))) for n, number in enumerate(cells.rows)]


class _Category(NamedTuple):
    row: int
    score: int
    threshold: float


def _scales(path: Path) -> dict[str, list[float]]:
    """Lines are "category threshold" or "item category threshold". The bottom category has a placeholder."""
    listed: dict[str, list[_Category]] = defaultdict(list)
    for number, line in _lines(path):
        data = line.replace('"', "").partition(";")[0].strip()
        if data and (listed or not re.search("category", data, flags=re.I)):
            if not (found := SCALE_LINE.fullmatch(data)):
                cause = "expected an item (optional), a category and a threshold"
                raise InputError(Fault(cause, str(path), number))
            listed[found[1] or ""].append(_Category(number, int(found[2]), float(found[3])))
    if not listed:
        raise InputError(Fault("the file has no thresholds", str(path)))
    for bottom, *rest in listed.values():
        within(MAX_STEPS, len(rest), "thresholds for one item", str(path))
        in_turn = all(category.score == bottom.score + n for n, category in enumerate(rest, start=1))
        if bottom.threshold or not rest or not in_turn:
            cause = "a scale lists its bottom category with 0, then each higher category in turn"
            raise InputError(Fault(cause, str(path), bottom.row))
    return {item: [category.threshold for category in scale[1:]] for item, scale in listed.items()}
