"""The items of assembled forms."""

from typing import Any

from shadowcat.report.columns import FORM, ITEM, LISTING
from shadowcat.report.parts import Column, Section, TableView, show
from shadowcat.result import Result

FORMS_LISTED = 4  # side by side; any others follow in one folded table


def form_items_section(results: Result) -> Section:
    forms = results.forms
    labels = forms["form"].unique()[:FORMS_LISTED]
    blocks: list[Any] = [
        [TableView("forms", forms[forms["form"] == label], LISTING, f"Form {show(str(label))}", 60)]
        for label in labels
    ]
    blocks.append(
        TableView("forms", forms[~forms["form"].isin(labels)], [FORM, *LISTING], "The other forms", 0)
    )
    if "changes" in results.tables():
        columns = [FORM, ITEM, Column("change", "Change")]
        blocks.append([TableView("changes", results.changes, columns, "Changes from the earlier forms")])
    return Section("Items", "In the order of presentation.", blocks)
