"""Forms from a table, and assembled forms to a folder."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.errors import InputError, unknown
from shadowcat.io.qti import write_qti
from shadowcat.io.results import COMPANIONS, claimed, file_of, settings_of, write_results
from shadowcat.io.tables.table import Source, read_table
from shadowcat.io.tables.workbook_writer import write_workbook
from shadowcat.pool.pool import Pool
from shadowcat.result import Result

WORKBOOK = "forms.xlsx"
ITEM = ("item_id", "item", "id")
DECISIONS = dict.fromkeys(["locked", "lock", "approved", "approve"], "locked")
DECISIONS |= dict.fromkeys(["rejected", "reject"], "rejected")
ALSO_KNOWN = ("passage_id", "scored", "panel", "module", "stage")


def read_forms(source: Source, pool: Pool | None = None, withdrawn: Collection[str] = ()) -> pd.DataFrame:
    """The forms in `source`, as a DataFrame with the columns form, position and item_id.

    Without a position column, the rows are in order. Without a form column, they are one form. With a
    `pool`, an item that is neither in it nor among the `withdrawn` IDs is a fault.

    Example: `read_forms("forms.csv", pool).groupby("form")["item_id"].agg(list)`.
    """
    table = read_table(source, "forms", ["form", "position", *ITEM])
    if (item := table.find(*ITEM)) is None:
        raise table.error(table.lacks(ITEM[0]))
    table.expect_rows("items")
    ids = table.labels(item, "item", unique=False)
    if table.find("form") is None:
        # A misspelt form column would run all the forms together.
        table.expect((), ["form", "position", *ITEM, *ALSO_KNOWN])
        labels = np.full(len(table), "1", dtype=object)
    else:
        labels = table.labels("form", "form", unique=False)
    forms = pd.DataFrame({"form": labels, "position": np.arange(len(table)), "item_id": ids})
    if table.find("position") is not None:
        forms["position"] = table.numbers("position", required=True)
        repeats = forms.duplicated(["form", "position"]).to_numpy()
        table.faults(repeats, "position", "the form has this position twice")
    if pool is not None:
        for n, row in enumerate(np.flatnonzero(~forms["item_id"].isin([*pool.ids, *withdrawn]))):
            table.fault(row, item, unknown("item", ids[row], pool.ids if n < 5 else ()))
    table.refuse()
    forms = forms.iloc[np.lexsort((forms["position"], pd.factorize(labels)[0]))].reset_index(drop=True)
    return forms.assign(position=forms.groupby("form").cumcount() + 1)


def read_decisions(source: Source, pool: Pool, forms: Mapping[str, Collection[str]]) -> pd.DataFrame:
    """Reviewers' decisions on these forms: form, item_id and decision. A blank form means every form."""
    table = read_table(source, "decisions", ["form", "decision", *ITEM])
    table.expect(["form", "decision"])
    if (item := table.find(*ITEM)) is None:
        raise table.error(table.lacks(ITEM[0]))
    rows = []
    cells = zip(table.text("form"), table.text(item), table.text("decision"), strict=True)
    for row, (form, name, word) in enumerate(cells):
        decision = DECISIONS.get(word.lower())
        if not word:
            continue  # a test map with a column of decisions has rows that nobody has decided on
        if decision is None:
            table.fault(row, "decision", f"write locked or rejected, not {word!r}")
        elif form and form not in forms:
            table.fault(row, "form", unknown("form", form, forms))
        elif name not in pool.attributes.row_of:
            table.fault(row, item, f"unknown item {name!r}")
        elif decision == "locked" and not any(name in forms[f] for f in ([form] if form else forms)):
            table.fault(row, item, f"{name} is locked, but is not in {'this' if form else 'any'} form")
        rows.append((form, name, decision))
    table.refuse()
    return pd.DataFrame(rows, columns=["form", "item_id", "decision"])


def claim_file(path: Path, overwrite: bool | None, inputs: Any) -> None:
    """Refuse, before any work, to replace an input, or any file without leave."""
    if not path.exists():
        return
    given = [file_of(v) for key, v in settings_of(inputs).items() if isinstance(v, Path) and key != "export"]
    if any(other.exists() and other.samefile(path) for other in given):
        raise InputError(f"{path} is an input, and the results would replace it")
    if not overwrite:
        raise InputError(f"{path} exists: choose another name or folder, or use --overwrite")


def write_forms(
    result: Result, folder: str | Path, overwrite: bool | None = False, inputs: Any = None
) -> None:
    """Write a result's tables to `folder` as CSV files and as one workbook, with its summary.

    Earlier results there are replaced only with `overwrite`. `inputs` are the settings to record.

    Example: `write_forms(assemble(pool, length=10, forms=2), "forms")`.
    """
    with claimed(folder, overwrite, inputs, result.tables()):
        claim_file(Path(folder) / WORKBOOK, overwrite, inputs)
        write_results(result, folder, overwrite, inputs)
        write_companions(result, Path(folder))


def write_companions(result: Result, folder: Path) -> None:
    """The workbook of all the tables, and the QTI package if the result has its table."""
    if "qti" in result.tables():
        write_qti(result.qti, folder / COMPANIONS["qti"])
    figures = result.summary()["statistics"].items()
    statistics = pd.DataFrame(figures, columns=["statistic", "value"], dtype=object)
    write_workbook({**result.tables(), "summary": statistics}, folder / WORKBOOK)
