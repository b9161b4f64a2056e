"""The headline of `simulate`."""

from typing import Any

import pandas as pd

from shadowcat.report.headlines.findings import (
    exposure_limit_findings,
    precision_findings,
    rule_findings,
    rules_verdict,
    run_warnings,
)
from shadowcat.report.parts import Findings, Page, Tile, counted, sentence
from shadowcat.result import Result


def simulate_headline(results: Result) -> Page:
    summary = results.summary()
    statistics, tests = summary["statistics"], summary["statistics"]["examinees"]
    warnings = run_warnings(summary)
    page = rules_verdict(
        "Adaptive test simulation", tests, statistics["tests_with_broken_rules"], len(warnings)
    )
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
        Tile("rmse", "RMSE"),
        Tile("mean_se", "mean SE"),
        Tile("reliability", "reliability", ".2f"),
        Tile("max_exposure", "top exposure", ".0%"),
        Tile("pool_use", "of pool used", ".0%"),
    ]
    return page


def _exposure_findings(statistics: dict[str, Any], segments: pd.DataFrame) -> Findings:
    used, idle = statistics["items_used"], statistics["items_unused"]
    text = f"The most used item was in {statistics['max_exposure']:.0%} of tests; {used:,} of "
    text += f"{counted(used + idle, 'item')} were used."
    if statistics["overlap_rate"] is not None:
        text += f" Two tests typically share {statistics['overlap_rate']:.0%} of their items."
    return [("note", text), *exposure_limit_findings(statistics, segments)]
