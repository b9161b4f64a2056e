"""The sections of a review: a verdict on each form, and the replacements for an item."""

from shadowcat.forms.tables import form_name
from shadowcat.report.columns import FORM, ITEM
from shadowcat.report.parts import Column, Section, TableView, show
from shadowcat.result import Result

VERDICTS = [FORM, Column("items", "Items"), Column("max_score", "Maximum score")]
VERDICTS += [Column("rules_met", "Rules met"), Column("broken", "Rules broken")]
VERDICTS += [Column("soft_missed", "Soft rules missed"), Column("targets_missed", "Targets missed")]
MISSES = [FORM, Column("rule", "Rule"), Column("quantity", "What it bounds"), Column("value", "Value", ".6g")]
MISSES += [Column("lb", "Least allowed", ".6g"), Column("ub", "Most allowed", ".6g")]
MISSES += [Column("at_fault", "At fault")]


def verdicts_section(results: Result) -> Section:
    verdicts, misses = results.verdicts, results.rules[~results.rules["met"]]
    blocks = [
        TableView("verdicts", verdicts, VERDICTS, "Each form", 30, verdicts["broken"].notna()),
        TableView("rules", misses, MISSES, "The rules that a form misses", 15),
        TableView(
            "decisions", results.decisions, [FORM, ITEM, Column("decision", "Decision")], "Decisions", 10
        ),
    ]
    return Section("Verdicts", "What each form meets and misses.", [b for b in blocks if len(b.frame)])


def replacements_section(results: Result) -> Section | None:
    if (found := results.tables().get("replacements")) is None:
        return None
    if found.empty:
        return Section("Replacements", "No single item can take this item's place and keep the rules.")
    columns = [Column("rank", "Rank"), ITEM] + [
        Column(name, name[0].upper() + name[1:].replace("_", " "))
        for name in found.columns.drop(["form", "item_id", "rank", "replaces"])
    ]
    blocks = [
        TableView("replacements", own, columns, show(form_name(form)), 10)
        for form, own in found.groupby("form", sort=False)
    ]
    text = f"These items can replace {show(found['replaces'].iloc[0])} without breaking a rule."
    return Section("Replacements", text, blocks)
