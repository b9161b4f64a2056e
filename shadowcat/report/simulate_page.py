"""The page of `simulate`, and the parts that other pages share with it."""

from functools import partial
from typing import Any

import pandas as pd

from shadowcat.adaptive.exposure.quota import OVERALL_ERRORS, SEGMENT_ERRORS, SMALLEST_SEGMENT
from shadowcat.forms.advice.advise import in_words
from shadowcat.report.parts import Column, Level, Page, Plot, Section, Table, Tile, counted, listed, show
from shadowcat.report.run_plots import (
    FEW,
    drawn_bands,
    plot_exposure,
    plot_precision,
    plot_progress,
    plot_segments,
    segment_name,
)
from shadowcat.result import Result
from shadowcat.simulation.statistics.exposure_verdict import verdict_words

Findings = list[tuple[Level, str]]

SAMPLED_FROM = 50  # the first examinees, so that a long run's responses are never read whole
MODULE = [Column("test", "Test"), Column("phase", "Phase"), Column("grade", "Grade")]
ACCURACY = [Column("bias", "Bias"), Column("rmse", "RMSE"), Column("mean_se", "Mean SE")]
RULE = [
    Column("rule", "Rule"),
    Column("quantity", "What it bounds"),
    Column(
        "", "Allowed", cell=lambda row: in_words(row["lb"], row["ub"]) + (" (soft)" if row["soft"] else "")
    ),
]
SEGMENT = [
    Column("", "Segment of θ", cell=lambda row: segment_name(row["low"], row["high"])),
    Column("examinees", "Examinees"),
    Column("max_rate", "Limit", ".0%"),
    Column("max_exposure", "Top rate", ".1%"),
    Column("items_used", "Items used"),
    Column("overlap_rate", "Overlap", ".1%"),
]
EXPOSURE_TEXT = (
    "An item's exposure rate is the share of tests that hold it. People of like ability get like items, so "
    "it is also counted within segments of θ. In a segment with few examinees, chance alone can make it "
    f"high. A limit holds if no rate is over it by more than {OVERALL_ERRORS} standard errors among "
    f"everyone, or by more than {SEGMENT_ERRORS} in a segment of {SMALLEST_SEGMENT} or more. The "
    "Bayesian method is judged among everyone only."
)
TRAIL = [
    Column("position", "Position"),
    Column("item_id", "Item"),
    Column("score", "Score", ".0f"),
    Column("theta", "θ"),
    Column("se", "SE"),
]


def simulate_page(results: Result) -> Page:
    summary = results.summary()
    found, tests = summary["statistics"], summary["statistics"]["examinees"]
    warnings = run_warnings(summary)
    page = rules_verdict("Adaptive test simulation", tests, found["tests_with_broken_rules"], len(warnings))
    page.findings += [
        *rule_findings(results.rules),
        *precision_findings(found, results.precision),
        *_exposure_findings(found, results.segments),
        *warnings,
    ]
    if target := found.get("target"):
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
    page.sections = [precision_section(results), _exposure(results), rules_section(results), _trails(results)]
    return page


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def run_warnings(summary: dict[str, Any]) -> Findings:
    findings: Findings = [("warn", sentence(warning)) for warning in summary["warnings"]]
    if late := summary["statistics"]["timed_out"]:
        text = f"Time ran out on {counted(late, 'shadow test')}; a valid one was used instead."
        findings.append(("warn", text))
    return findings


def rules_verdict(kind: str, tests: int, broken: int, warnings: int, noun: str = "test") -> Page:
    if broken:
        return Page(kind, f"{broken:,} of {counted(tests, noun)} broke a rule of the blueprint.")
    met = f"{'The' if tests == 1 else 'Both' if tests == 2 else f'All {tests:,}'} {noun}{'s' * (tests > 1)}"
    if warnings:
        return Page(kind, f"{met} met the blueprint, with {counted(warnings, 'warning')}.")
    return Page(kind, f"{met} met the blueprint.")


def rule_findings(rules: pd.DataFrame) -> Findings:
    missed = rules[rules["missed"] > 0] if "missed" in rules else rules[~rules["met"]]
    hard, soft = (missed.loc[missed["soft"] == flag, "rule"].unique() for flag in (False, True))
    findings: Findings = [("bad", f"Rules that were broken: {listed(hard)}.")] if len(hard) else []
    return findings + ([("warn", f"Soft rules that were missed: {listed(soft)}.")] if len(soft) else [])


def precision_findings(found: dict[str, Any], precision: pd.DataFrame) -> Findings:
    error = "mean_se" if found["rmse"] is None else "rmse"
    if error == "rmse":
        text = f"A score is typically {show(found['rmse'], '.2f')} from the examinee's true θ."
    else:
        text = (
            f"True θ is unknown here; a score's standard error is {show(found['mean_se'], '.2f')} on average."
        )
    if len(bands := precision[precision["examinees"] >= FEW].dropna(subset=error)) > 1:
        worst = bands.loc[bands[error].idxmax()]
        text += (
            f" Scores are least precise near θ = {show(worst['theta'], 'g')}, at {show(worst[error], '.2f')}."
        )
    findings: Findings = [("note", text)]
    if (agreement := found.get("classification", {}).get("accuracy")) is not None:
        findings.append(
            ("note", f"{agreement:.1%} of examinees are placed on the right side of every cut score.")
        )
    return findings


def _exposure_findings(found: dict[str, Any], segments: pd.DataFrame) -> Findings:
    used, idle = found["items_used"], found["items_unused"]
    text = f"The most used item was in {found['max_exposure']:.0%} of tests; {used:,} of "
    text += f"{counted(used + idle, 'item')} were used."
    if found["overlap_rate"] is not None:
        text += f" Two tests typically share {found['overlap_rate']:.0%} of their items."
    return [("note", text), *ceiling_findings(found, segments)]


def ceiling_findings(found: dict[str, Any], segments: pd.DataFrame) -> Findings:
    """Where the maximum did not hold, the run's warnings say more."""
    if not (verdict := found.get("exposure_control")):
        return []
    limits = segments["max_rate"].dropna().unique()
    name = f"The exposure limit of {100 * limits[0]:g}%" if len(limits) == 1 else "The exposure limit"
    if (words := verdict_words(verdict)) != "held":
        return [("warn", f"{name} was {words}.")]
    return [("good", f"{name} held: no item passed it by more than chance explains.")]


def precision_section(results: Result, *more: Any) -> Section:
    table = results.precision
    columns = [MODULE[0], Column("theta", "θ", ".1f"), Column("examinees", "Examinees"), *ACCURACY]
    columns.append(Column("mean_length", "Items", ".1f"))
    left: list[Any] = [Plot("Error along the θ scale", partial(plot_precision, table))]
    right = [Table("precision", table, columns, "By band of θ", shown=10 if "test" in table else 17)]
    if "classification" in results.tables():
        shares = {
            "accuracy": "Placed rightly",
            "false_positive": "Wrongly passed",
            "false_negative": "Wrongly failed",
        }
        columns = [Column("cut", "Cut score", "g"), *(Column(*pair, ".1%") for pair in shares.items())]
        left.append(Table("classification", results.classification, columns, "Decisions at each cut"))
    text = (
        "θ is the trait that the test measures. RMSE is the typical distance of a score from the true θ, "
        "bias is the average of that error with its sign, and SE is the error that the test itself reports."
    )
    if len(drawn_bands(table)) < len(table):
        text += f" The plot leaves out bands with under {FEW} examinees."
    return Section("Precision", text, [left, right, *more])


def _exposure(results: Result) -> Section:
    segments, items = results.segments, results.items
    limit = segments["max_rate"].max() if segments["max_rate"].nunique() == 1 else None
    by_item = [Column("item_id", "Item"), Column("passage_id", "Passage"), Column("count", "Tests")]
    by_item.append(Column("exposure_rate", "Rate", ".1%", bar=True))
    return Section(
        "Exposure",
        EXPOSURE_TEXT,
        [
            Plot("Highest exposure in each segment", partial(plot_segments, segments)),
            Plot(
                "Exposure of every item, over all tests",
                partial(plot_exposure, items, by="rate", limit=limit),
            ),
            [Table("segments", segments, SEGMENT, "By segment")],
            [Table("items", items.nlargest(7, "exposure_rate"), by_item, "The most exposed items")],
        ],
    )


def rules_section(results: Result) -> Section:
    rules = results.rules
    rules = rules[rules["tests"] > 0].sort_values("share_met", kind="stable")
    columns = [*MODULE, *RULE, Column("min", "Least", ".6g"), Column("mean", "Mean", ".2f")]
    columns += [Column("max", "Most", ".6g"), Column("missed", "Tests that missed")]
    shown = 15 if "grade" in rules else 60
    return Section(
        "Rules",
        "Each test was audited by a checker that shares no code with the solver. Missed rules come first.",
        [Table("rules", rules, columns, "Attainment of each rule", shown, rules["missed"] > 0)],
    )


def _trails(results: Result) -> Section:
    people = results.table("examinees", SAMPLED_FROM)
    responses = results.table("responses", int(people["n_items"].sum()))
    blocks = []
    for person in lowest_and_highest(people[people["n_items"] > 0], "theta"):
        label, ending = person["examinee"], str(person["stop_reason"])
        caption = f"Examinee {show(str(label))}: θ = {show(person['theta'], '.2f')}, stopped by {ending}"
        plot = Plot(caption, partial(plot_progress, responses, label, true_theta=person["true_theta"]))
        blocks.append(
            [plot, Table("responses", responses[responses["examinee"] == label], TRAIL, "Each item")]
        )
    text = (
        f"The lowest and the highest score among the first {counted(len(people), 'examinee')}, item by item. "
        "A filled dot is a score above 0, and an open dot a score of 0."
    )
    return Section("Sample tests", text, blocks)


def lowest_and_highest(people: pd.DataFrame, column: str) -> list[Any]:
    ordered = people.sort_values(column, kind="stable").to_dict("records")
    return ordered[:: max(len(ordered) - 1, 1)]
