"""The page of `route`."""

from functools import partial
from typing import Any

from shadowcat.report.parts import Column, Page, Plot, Section, Table, Tile, counted, show
from shadowcat.report.routes import plot_audit, plot_correlation, plot_routes
from shadowcat.report.run_plots import plot_segment_sizes
from shadowcat.report.simulate_page import (
    ACCURACY,
    EXPOSURE_TEXT,
    MODULE,
    SAMPLED_FROM,
    SEGMENT,
    ceiling_findings,
    lowest_and_highest,
    precision_findings,
    precision_section,
    rule_findings,
    rules_section,
    rules_verdict,
    run_warnings,
)
from shadowcat.result import Result

SIZE = Column("n", "Examinees")
USE = [Column("max_exposure", "Top exposure", ".0%"), Column("pool_use", "Pool used", ".0%")]
REPEATS = Column("repeats", "Repeated items")
MAX_PANELS = 6
MAX_POINTS = 1000


def route_page(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    found, modules, moves = summary["statistics"], tables["modules"], tables["moves"]
    taken, warnings = int(modules["n"].sum()), run_warnings(summary)
    page = rules_verdict(
        "Multi-stage year", taken, found["tests_with_broken_rules"], len(warnings), "module test"
    )
    page.findings += [
        *rule_findings(tables["rules"]),
        *precision_findings(found, tables["precision"].head(0)),
        *ceiling_findings(found, tables["segments"]),
    ]
    if decisions := moves["n"].sum():
        rise = moves["next_grade"] - moves["grade"]
        up, down = (moves.loc[way, "n"].sum() / decisions for way in (rise > 0, rise < 0))
        reached = f"{int((modules['n'] > 0).sum())} of {counted(len(modules), 'module')} were reached"
        text = f"{up:.0%} of routing decisions went up a grade and {down:.0%} went down; {reached}."
        page.findings.append(("note", text))
    if found["repeats"]:
        text = f"Examinees met an item that they had seen before {counted(found['repeats'], 'time')}"
        within = f"{found['repeats_in_test']:,} of them" if found["repeats_in_test"] else "never"
        page.findings.append(("note", f"{text}, {within} within one test."))
    else:
        page.findings.append(("good", "No examinee saw an item twice."))
    page.findings += warnings
    page.tiles = [
        Tile("examinees", "examinees"),
        Tile("mean_length", "items a year", ".4g"),
        Tile("rmse", "RMSE"),
        Tile("mean_se", "mean SE"),
        Tile("pool_use", "of pool used", ".0%"),
        Tile("repeats", "repeated items"),
    ]

    scores = [SIZE, *ACCURACY, Column("correlation", "r with true θ"), Column("adaptivity_r", "Adaptivity r")]
    more: list[Any] = [
        Table("by_test", tables["by_test"], [MODULE[0], *scores, *USE, REPEATS], "By test"),
        Table("by_grade", tables["by_grade"], [*MODULE, *scores, *USE, REPEATS], "By test and grade"),
    ]
    if found["rmse"] is not None and (tests := len(tables["by_test"])) <= MAX_PANELS:
        first = results.table("tests", MAX_POINTS * tests)
        caption = f"Routing θ against true θ, for the first {counted(len(first) // tests, 'examinee')}"
        more.insert(0, Plot(caption, partial(plot_correlation, {"tests": first}), tests, wide=tests > 1))
    segments = tables["segments"][tables["segments"]["examinees"] > 0]
    exposure = [
        Plot("Highest exposure in each segment of each module", partial(plot_segment_sizes, segments)),
        [Table("modules", modules[modules["n"] > 0], [*MODULE, SIZE, *USE], "By module", 12)],
        Table("segments", segments, [*MODULE, *SEGMENT], "By module and segment", 7),
    ]
    steps = [*MODULE, Column("next_grade", "Next grade"), Column("reason", "Why"), SIZE]
    routes = [
        Plot("Examinees in each module and on each move", partial(plot_routes, tables), wide=True),
        Table("moves", moves, steps, "Each move", 0),
    ]
    page.sections = [
        precision_section(results, *more),
        Section("Exposure", EXPOSURE_TEXT, exposure),
        rules_section(results),
        Section(
            "Routes",
            "T is the test, P its phase and G the grade of the module. A dotted move was never made.",
            routes,
        ),
        _trails(results, modules.groupby(["test", "phase"]).ngroups),
    ]
    return page


def _trails(results: Result, stages: int) -> Section:
    taken = results.table("examinees", SAMPLED_FROM * stages)
    tables = {"examinees": taken, "responses": results.table("responses", int(taken["n_items"].sum()))}
    columns = [
        *MODULE,
        Column("n_items", "Items"),
        Column("true_theta", "True θ"),
        Column("routing_theta", "Routing θ"),
    ]
    columns += [Column("routing_se", "SE"), Column("next_grade", "Next grade"), Column("reason", "Why")]
    blocks: list[Any] = []
    last = taken.drop_duplicates("examinee", keep="last")
    for person in lowest_and_highest(last, "theta"):
        label = person["examinee"]
        blocks.append(Plot(f"Examinee {show(str(label))}", partial(plot_audit, tables, label), wide=True))
        blocks.append(Table("examinees", taken[taken["examinee"] == label], columns, "Each module"))
    text = f"The lowest and the highest last score among the first {counted(len(last), 'examinee')}."
    return Section("Sample years", text, blocks)
