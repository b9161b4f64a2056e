"""How each rule of the blueprint was met."""

from typing import Any

import pandas as pd

from shadowcat.forms.advice.advise import in_words
from shadowcat.report.columns import MODULE
from shadowcat.report.parts import Column, Section, TableView
from shadowcat.result import Result

# A passage's ID ends the text. A quoted value, as in SKILL == "infer from text", is none.
PER_PASSAGE = r"""^(items(?: with .*)?) from [^"']*$"""
MOST_ROWS = 5  # that differ only in their passage, or that are all enemy lists; more are folded into one


def _allowed(row: dict[str, Any]) -> str:
    return ("each its own" if pd.isna(row["lb"]) else in_words(row["lb"], row["ub"])) + " (soft)" * row[
        "soft"
    ]


RULE = [
    Column("rule", "Rule"),
    Column("quantity", "What it bounds"),
    Column("", "Allowed", cell=_allowed),
]
LEAST, MOST = Column("min", "Least", ".6g"), Column("max", "Most", ".6g")
CAPTION = "Attainment of each rule"
AUDITED = "was audited by a checker that shares no code with the solver. Missed rules come first."


def rules_section(results: Result) -> Section:
    rules = _folded(results.rules.query("tests > 0")).sort_values("share_met", kind="stable")
    columns = [*MODULE, Column("domain", "Domain"), *RULE, LEAST, Column("mean", "Mean", ".2f"), MOST]
    columns.append(Column("missed", "Tests that missed"))
    table = TableView("rules", rules, columns, CAPTION, 15 if "grade" in rules else 60, rules["missed"] > 0)
    return Section("Rules", f"Each test {AUDITED}", [table])


def form_rules_section(results: Result) -> Section:
    rules, columns = results.rules, [*RULE, Column("value", "Value", ".6g"), Column("met", "Met")]
    if rules["form"].nunique() > 1:
        same = rules.groupby(["rule", "quantity", "lb", "ub"], sort=False)
        ends = {end: same["value"].transform(end) for end in ("min", "max")}
        missed = same["met"].transform("size") - same["met"].transform("sum")
        rules = rules.assign(**ends, missed=missed, met=missed == 0)[same.cumcount() == 0]
        rules, columns = _folded(rules), [*RULE, LEAST, MOST, Column("missed", "Forms that missed")]
    elif len(
        folded := _folded(rules.assign(min=rules["value"], max=rules["value"], missed=~rules["met"]))
    ) < len(rules):
        rules, columns = folded, [*RULE, LEAST, MOST, columns[-1]]
    table = TableView("rules", rules.sort_values("met", kind="stable"), columns, CAPTION, 60, ~rules["met"])
    return Section("Rules", f"Each form {AUDITED}", [table])


def _folded(rules: pd.DataFrame) -> pd.DataFrame:
    """One row for all the passages of a rule, and one for all enemy lists. A row that was missed stays."""
    counted = rules["quantity"].str.extract(PER_PASSAGE, expand=False)
    enemies = rules["quantity"].where(rules["quantity"].str.fullmatch(r"enemy \w+"))
    parts = [rules[name] for name in ("test", "phase", "grade", "domain", "soft") if name in rules]
    keys = [
        *parts,
        rules["rule"].where(enemies.isna(), ""),
        counted.fillna(enemies).where(rules["missed"] == 0),
    ]
    rules = rules.astype({"lb": float, "ub": float})
    for (*_, rule, quantity), rows in list(rules.groupby(keys, sort=False)):
        if len(rows) <= MOST_ROWS:
            continue
        line: dict[str, Any] = {"min": rows["min"].min(), "max": rows["max"].max()}
        if rule:
            line["quantity"] = f"{quantity} from each of {len(rows):,} passages"
        else:
            line["rule"] = f"{rows['rule'].iloc[0]} and {len(rows) - 1:,} more"
        if "tests" in rows:
            line["mean"] = (rows["mean"] * rows["tests"]).sum() / rows["tests"].sum()
        if len(rows[["lb", "ub"]].drop_duplicates()) > 1:
            line["lb"] = line["ub"] = float("nan")
        rules = rules.drop(rows.index[1:])
        rules.loc[rows.index[0], list(line)] = list(line.values())
    return rules
