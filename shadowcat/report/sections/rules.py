"""How each rule of the blueprint was met."""

from shadowcat.forms.advice.advise import in_words
from shadowcat.report.columns import MODULE
from shadowcat.report.parts import Column, Section, TableView
from shadowcat.result import Result

RULE = [
    Column("rule", "Rule"),
    Column("quantity", "What it bounds"),
    Column("", "Allowed", cell=lambda row: in_words(row["lb"], row["ub"]) + " (soft)" * row["soft"]),
]
LEAST, MOST = Column("min", "Least", ".6g"), Column("max", "Most", ".6g")
CAPTION = "Attainment of each rule"
AUDITED = "was audited by a checker that shares no code with the solver. Missed rules come first."


def rules_section(results: Result) -> Section:
    rules = results.rules.query("tests > 0").sort_values("share_met", kind="stable")
    columns = [*MODULE, *RULE, LEAST, Column("mean", "Mean", ".2f"), MOST]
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
        columns = [*RULE, LEAST, MOST, Column("missed", "Forms that missed")]
    table = TableView("rules", rules.sort_values("met", kind="stable"), columns, CAPTION, 60, ~rules["met"])
    return Section("Rules", f"Each form {AUDITED}", [table])
