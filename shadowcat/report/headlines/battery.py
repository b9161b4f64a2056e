"""The verdict, findings and tiles that open the report of a battery."""

from shadowcat.report.headlines.findings import rule_findings, rules_verdict, run_warnings
from shadowcat.report.parts import Page, Tile, show
from shadowcat.result import Result


def battery_headline(results: Result) -> Page:
    summary = results.summary()
    found, warnings = summary["statistics"], run_warnings(summary)
    tests = found["examinees"] * len(results.domains)
    page = rules_verdict("Battery", tests, found["tests_with_broken_rules"], len(warnings))
    lengths = (show(found[name], ".1f") for name in ("mean_length", "mean_length_alone"))
    text = "An examinee took {} items on average, against {} if each domain were given alone.".format(
        *lengths
    )
    page.findings += [*rule_findings(results.rules), ("note", text), *warnings]
    page.tiles = [
        Tile("examinees", "examinees"),
        Tile("mean_length", "items in all", ".3g"),
        Tile("items_saved", "items saved", ".1f"),
    ]
    return page
