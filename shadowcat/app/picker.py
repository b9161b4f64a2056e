"""The controls that choose attributes and their values, for a rule or for a filter."""

import re
from itertools import count, takewhile
from typing import Any

from shadowcat.app.screen import Posted
from shadowcat.pool.attributes import Attributes
from shadowcat.studies.workspace.clauses import Clause, choices_in


def posted_clauses(form: Posted, table: Attributes) -> list[Clause]:
    clauses = []
    for n in takewhile(lambda n: f"column{n}" in form, count()):
        column = form.text(f"column{n}")
        if column and table.has(column):
            # The controls are named after their column, so a newly chosen column starts with none set.
            own = f"{n}.{column}"
            typed = [value.strip() for value in re.split("[,;]", form.text(f"typed{own}"))]
            values = [*form.get(f"values{own}", []), *filter(None, typed)]
            ends = form.text(f"low{own}"), form.text(f"high{own}")
            clauses.append(Clause(column, values, *ends, negated=form.text(f"negated{own}") == "yes"))
    return clauses


def picker(table: Attributes, clauses: list[Clause]) -> dict[str, Any]:
    """What the macro `picker` draws."""
    return {
        "columns": [name for name in table.frame if name not in ("INDEX", "STINDEX")],
        "clauses": [(clause, choices_in(table, clause.column)) for clause in clauses],
    }
