"""The headline of `compare`."""

from typing import Any

from shadowcat.errors import counted
from shadowcat.report.parts import (
    Page,
    listed,
    sentence,
    show,
)
from shadowcat.report.plots.simulations import compared_error
from shadowcat.result import Result

CLEAR = 2  # standard errors


def compare_headline(results: Result) -> Page:
    table, summary = results.comparison, results.summary()
    error, word = compared_error(table)
    designs = table.to_dict("records")
    baseline = show(designs[0]["design"])
    better = table[table[f"{error}_diff"] < -CLEAR * table[f"{error}_diff_se"]].sort_values(error)["design"]
    verdict = f"No design is clearly more precise than {baseline}"
    if len(better):
        verdict = f"{listed(better, 3)} {'is' if len(better) == 1 else 'are'} more precise than {baseline}"
    if table["overlap"].max() > table["overlap"].min():
        verdict += f"; {show(table['design'][table['overlap'].idxmin()])} has the least overlap between tests"
    page = Page("Comparison of designs", f"{verdict}.")
    first, people = designs[0], counted(summary["statistics"]["examinees"], "examinee")
    if len(broke := table.loc[table["rule_breaks"] > 0, "design"]):
        page.findings.append(("bad", f"Tests broke a rule of the blueprint under {listed(broke)}."))
    else:
        page.findings.append(
            ("good", f"Each design tested the same {people}, and every test met its blueprint.")
        )
    text = f"{baseline} is the baseline: its {word} is {show(first[error])}, and two tests share"
    page.findings.append(("note", f"{text} {show(first['overlap'], '.0%')} of their items."))
    page.findings += [("note", _against_baseline(row, error, word)) for row in designs[1:]]
    page.findings += [("warn", sentence(warning)) for warning in summary["warnings"]]
    return page


def _against_baseline(row: dict[Any, Any], error: str, word: str) -> str:
    gap, noise = row[f"{error}_diff"], row[f"{error}_diff_se"]
    change = "cannot be told from it in precision"
    if abs(gap) > CLEAR * noise:
        change = f"is {'less' if gap > 0 else 'more'} precise"
    figures = f"{word} {show(gap, '+.3f')}, SE {show(noise)}"
    return f"{show(row['design'])} {change} ({figures}); its tests share {show(row['overlap'], '.0%')}."
