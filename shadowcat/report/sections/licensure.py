"""Pass and fail decisions, and testing time."""

from functools import partial
from typing import Any

from shadowcat.adaptive.testing_time import SHORT_OF_TIME
from shadowcat.errors import counted
from shadowcat.report.columns import EXAMINEES
from shadowcat.report.parts import Column, Findings, Plot, Section, TableView, Tile
from shadowcat.report.plots.licensure import plot_decisions, plot_out_of_time
from shadowcat.result import Result

ITEMS = Column("mean_length", "Items", ".1f")
COMPARED = [
    Column("decision_error_rate", "Wrong decisions", ".1%"),
    Column("mean_seconds", "Mean seconds", ",.0f"),
    Column("out_of_time", "Ran out of time", ".1%"),
]


def decisions_section(results: Result) -> Section | None:
    if "decisions" not in results.tables():
        return None
    table, found = results.decisions, results.summary()["statistics"]
    cuts, known = found["decision_cuts"], found["decision_error_rate"] is not None
    high, low = ("Wrongly passed", "Wrongly failed") if len(cuts) == 1 else ("Too high", "Too low")
    columns = [Column("theta", "Mean θ", ".2f"), EXAMINEES, Column("too_high", high, ".1%")]
    columns += [Column("too_low", low, ".1%"), Column("unsettled", "Unsettled", ".1%"), ITEMS]
    drawn = ({"error_rate": "Wrong decisions"} if known else {}) | {"mean_length": "Mean test length"}
    blocks: list[Any] = [
        Plot(f"{label} along θ", partial(plot_decisions, table, column, label, cuts))
        for column, label in drawn.items()
    ]
    text = (
        "A decision is wrong when the true θ is on the other side of a cut. An unsettled test ended by "
        "another rule, such as length or time, and was decided by its likelihood ratio. The stated error "
        "rates apply only outside the indifference region, and where few tests are unsettled."
    )
    if (outside := found["decision_error_rate_outside"]) is not None:
        text += f" Outside that region, {outside:.1%} of decisions were wrong."
    tiles = [Tile("decision_error_rate", "wrong decisions", ".1%")] if known else []
    blocks.append(TableView("decisions", table, columns, "By band of θ"))
    return Section("Decisions", text, blocks, tiles=tiles)


def timing_section(results: Result) -> Section | None:
    if "timing" not in results.tables():
        return None
    table, summary = results.timing, results.summary()
    found, settings = summary["statistics"], summary["settings"]["testing_time"]
    columns = [Column("low", "From", ".2f"), Column("high", "To", ".2f"), EXAMINEES]
    columns += [Column("out_of_time", "Ran out", ".1%"), Column("mean_seconds", "Seconds", ",.0f"), ITEMS]
    blocks = []
    for by, label in ("theta", "θ"), ("speed", "speed"):
        rows = table[table["by"] == by]
        draw = partial(plot_out_of_time, rows, f"Mean {label} of the group", settings["risk"])
        blocks.append(
            [Plot(f"Who ran out, by {label}", draw), TableView("timing", rows, columns, f"By {label}")]
        )
    findings: Findings = []
    if late := round(found["out_of_time"] * found["examinees"]):
        words = (
            f"{counted(late, 'examinee')} ({found['out_of_time']:.1%}) ran out of time, against a risk "
            f"of {100 * settings['risk']:g}%. Their incomplete tests are audited only for maximum counts, "
            "exclusions, enemies and order."
        )
        findings.append(("warn" if found["out_of_time"] > settings["risk"] else "note", words))
    if short := found["stop_reasons"].get(SHORT_OF_TIME):
        findings.append(("note", f"{counted(short, 'test')} ended complete, but with no time to go on."))
    text = (
        f"The limit is {settings['limit']:,.10g} seconds. Speed is on a log scale: an examinee at −0.3 takes "
        "35% longer than one at 0. The groups are fifths of the cohort, by the true values where known."
    )
    return Section("Testing time", text, blocks, findings, [Tile("out_of_time", "ran out of time", ".1%")])
