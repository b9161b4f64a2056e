"""The verdict, findings and tiles that open the report of a simulated test or year."""

from typing import Any

import pandas as pd

from shadowcat.adaptive.live.course import CUT_SHORT
from shadowcat.errors import counted
from shadowcat.report.columns import scale_format
from shadowcat.report.headlines.findings import (
    exposure_limit_findings,
    precision_findings,
    rule_findings,
    rules_verdict,
    run_warnings,
)
from shadowcat.report.parts import Findings, Page, Tile, sentence
from shadowcat.result import Result


def simulate_headline(results: Result) -> Page:
    summary = results.summary()
    statistics, tests = summary["statistics"], summary["statistics"]["examinees"]
    warnings = run_warnings(summary)
    names = {"panel_modules": "Multistage", "form_curves": "On-the-fly"}
    kind = next((name for table, name in names.items() if table in results.tables()), "Adaptive")
    late, broken = round(statistics.get("out_of_time", 0) * tests), statistics["tests_with_broken_rules"]
    left = sum(statistics.get("stop_reasons", {}).get(reason, 0) for reason in CUT_SHORT)
    noun = "completed test" if late or left else "test"
    title = "tests, given live" if summary["settings"].get("source") == "live" else "test simulation"
    page = rules_verdict(f"{kind} {title}", tests - late - left, broken, len(warnings), noun)
    if late == tests and not broken:
        page.verdict = "Time ran out in every test."
    if left:
        page.verdict = "No test was completed." if late + left == tests and not broken else page.verdict
        page.findings.append(("note", f"{counted(left, 'test')} ended early or expired."))
    page.findings += [
        *rule_findings(results.rules),
        *precision_findings(statistics, results.precision),
        *_exposure_findings(statistics, results.segments),
        *warnings,
    ]
    if target := statistics.get("target"):
        page.verdict += f" The target information was {'met' if target['met'] else 'missed'}."
        page.findings += [("good", sentence(target["text"]))] if target["met"] else []
    page.tiles = [
        Tile("examinees", "examinees"),
        Tile("mean_length", "items a test", ".3g"),
        Tile("mean_operational", "of them scored", ".3g"),
        Tile("mean_field_test", "unscored", ".3g"),
        *_precision_tiles(results),
        Tile("reliability", "reliability", ".2f"),
        Tile("marginal_reliability", "marginal reliability", ".2f"),
        Tile("max_exposure", "top exposure", ".0%"),
        Tile("pool_use", "of pool used", ".0%"),
    ]
    return page


def _precision_tiles(results: Result) -> list[Tile]:
    if "scale_score" not in results.precision:
        return [Tile("rmse", "RMSE"), Tile("mean_se", "mean SE")]
    spec = scale_format(results.precision)
    return [Tile("scale_rmse", "RMSE, in points", spec), Tile("scale_mean_se", "mean SE, in points", spec)]


def _exposure_findings(statistics: dict[str, Any], segments: pd.DataFrame) -> Findings:
    used, idle = statistics["items_used"], statistics["items_unused"]
    text = f"The most used item was in {statistics['max_exposure']:.0%} of tests; {used:,} of "
    text += f"{counted(used + idle, 'scored item' if 'mean_field_test' in statistics else 'item')} were used."
    if statistics["overlap_rate"] is not None:
        text += f" Two tests typically share {statistics['overlap_rate']:.0%} of their items."
    return [("note", text), *exposure_limit_findings(statistics, segments)]


def route_headline(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    statistics, modules, moves = summary["statistics"], tables["modules"], tables["moves"]
    taken, warnings = int(modules["n"].sum()), run_warnings(summary)
    page = rules_verdict(
        "Multi-stage year", taken, statistics["tests_with_broken_rules"], len(warnings), "module test"
    )
    page.findings += [
        *rule_findings(tables["rules"]),
        *precision_findings(statistics, tables["precision"].assign(examinees=0)),
        *exposure_limit_findings(statistics, tables["segments"]),
    ]
    if decisions := moves["n"].sum():
        rise = moves["next_grade"] - moves["grade"]
        up, down = (moves.loc[way, "n"].sum() / decisions for way in (rise > 0, rise < 0))
        reached = f"{int((modules['n'] > 0).sum())} of {counted(len(modules), 'module')} were reached"
        text = f"{up:.0%} of routing decisions went up a grade and {down:.0%} went down; {reached}."
        page.findings.append(("note", text))
    if statistics["repeats"]:
        text = f"Examinees met an item that they had seen before {counted(statistics['repeats'], 'time')}"
        within = f"{statistics['repeats_in_test']:,} of them" if statistics["repeats_in_test"] else "never"
        page.findings.append(("note", f"{text}, {within} within one test."))
    else:
        page.findings.append(("good", "No examinee saw an item twice."))
    page.findings += warnings
    page.tiles = [
        Tile("examinees", "examinees"),
        Tile("mean_length", "items a year", ".4g"),
        *_precision_tiles(results),
        Tile("pool_use", "of pool used", ".0%"),
        Tile("repeats", "repeated items"),
    ]
    return page
