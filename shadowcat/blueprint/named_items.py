"""The items that someone must not get, or should not: named by ID, by passage or by a condition."""

import re
from collections.abc import Iterable

from shadowcat.arrays import Bools
from shadowcat.blueprint.conditions import select
from shadowcat.errors import InputError
from shadowcat.pool.pool import Pool

OPERATOR = re.compile(r"[=<>%(!&|]|\s(in|is)\s|^not\s")
ENTRY = re.compile(r"""(?:"[^"]*"|'[^']*'|[^;])+""")


def entries(cell: str) -> tuple[str, ...]:
    """The IDs and conditions between a cell's semicolons. A condition may hold a semicolon in quotes."""
    parts = ENTRY.findall(cell) if OPERATOR.search(cell) else cell.split(";")
    return tuple(part.strip() for part in parts if part.strip())


def named_mask(pool: Pool, names: Iterable[object]) -> Bools:
    """The items that any of these item IDs, passage IDs or conditions names."""
    texts = [names] if isinstance(names, str) else [str(name) for name in names]
    conditions = [text for text in texts if _is_condition(pool, text)]
    chosen = pool.mask([text for text in texts if text not in conditions])
    for condition in conditions:
        chosen |= _matching(pool, condition)
    return chosen


def _is_condition(pool: Pool, text: str) -> bool:
    if text in pool.attributes.row_of or text in pool.passages.row_of:
        return False
    return bool(OPERATOR.search(text)) or pool.passages.has(text)


def _matching(pool: Pool, condition: str) -> Bools:
    """A condition is about items, unless it needs a column that only the passage table has."""
    table = pool.attributes
    try:
        found = select(table, condition)
    except InputError as error:
        table = pool.passages
        try:
            passages = select(table, condition)
        except InputError:
            raise error from None
        found = (pool.passage_of >= 0) & passages[pool.passage_of] if len(table) else pool.mask(())
    if not found.any():
        doubts = "".join(f"; {doubt}" for doubt in table.doubts.get(condition, ()))
        raise InputError(f"{condition!r} matches no item{doubts}")
    return found
