"""Enemy rules from a file of pairs or groups."""

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.enemy_lists import SUGGESTIONS
from shadowcat.blueprint.rule_base import RuleSource
from shadowcat.blueprint.rules import Enemy
from shadowcat.errors import Fault, InputError, refuse, unknown
from shadowcat.io.limits import MAX_RULES, within
from shadowcat.io.tables.cells import Cells
from shadowcat.io.tables.numerals import MISSING
from shadowcat.io.tables.table import NOTES, Source, key, read_cells
from shadowcat.pool.pool import Pool

NOT_IDS = (*NOTES, "reason", "reasons")


def read_enemies(enemies: Source, pool: Pool) -> Blueprint:
    """One Enemy rule for each row of the table `enemies`, which holds two or more IDs from `pool`.

    A row lists items, or else passages. A first row that holds no ID is a header, and a column headed
    `reason` or `notes` is not read. The rule from row 5 is called `enemies row 5`.

    Example: `Design(pool, [Length(20), *read_enemies("enemies.csv", pool)])`.
    """
    known = pool.attributes.row_of.keys() | pool.passages.row_of.keys()
    cells, file = read_cells(enemies, "enemies", [*known, *NOT_IDS], max_rows=2 * MAX_RULES)
    start, header = _header(cells, known)
    if start == len(cells):
        raise InputError(Fault("no row holds the ID of an item or a passage of the pool", file))
    within(MAX_RULES, len(cells) - start, "rows of enemies", file)
    rules, faults = [], list[Fault]()
    for place in range(start, len(cells)):
        row, listed = int(cells.rows[place]), dict[str, str | int]()
        for n, name in enumerate(cells.row(place)):
            if name not in MISSING and key(header.get(n, "")) not in NOT_IDS:
                listed[name] = header.get(n) or n + 1
        if strays := [name for name in listed if name not in known]:
            for name in strays:
                near = [*pool.ids, *pool.passages.ids] if len(faults) < SUGGESTIONS else []
                faults.append(Fault(unknown("item or passage", name, near), file, row, listed[name]))
        elif len(listed) == 1:
            faults.append(Fault(f"{next(iter(listed))} is alone; a row needs two or more IDs", file, row))
        elif listed:
            are_items = listed.keys() <= pool.attributes.row_of.keys()
            if not (are_items or listed.keys() <= pool.passages.row_of.keys()):
                faults.append(Fault("a row lists items or passages, but not both", file, row))
            source, name = RuleSource(file, row, {}), f"enemies row {row}"
            rules.append(Enemy(list(listed), what="item" if are_items else "passage", id=name, source=source))
    refuse(faults)
    return Blueprint(rules)


def _header(cells: Cells, known: set[str]) -> tuple[int, dict[int, str]]:
    """Where the IDs begin, and the header by place. Rows of one cell above the header are a title."""
    # An ID in the wrong case is a mistake to report, and must not pass for a header.
    folded = {name.casefold() for name in known}
    for place in range(len(cells)):
        row = cells.row(place)
        if not folded.isdisjoint(map(str.casefold, row)):
            return place, {}
        if sum(map(bool, row)) > 1:
            return place + 1, dict(enumerate(row))
    return len(cells), {}
