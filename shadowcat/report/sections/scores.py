"""The evidence on reported scores: levels, subscores, subgroups and a replay's full-bank scores."""

from functools import partial
from typing import Any

import pandas as pd

from shadowcat.report.columns import MODULE, precision_columns
from shadowcat.report.parts import Column, Findings, Plot, Section, TableView, Tile, show
from shadowcat.report.plots.scores import plot_full_bank, plot_scores
from shadowcat.report.plots.simulations import FEW
from shadowcat.result import Result
from shadowcat.scoring import scale_of

PART = [MODULE[0], Column("domain", "Domain")]  # of a year or a battery
RELIABILITY = Column("marginal_reliability", "Reliability", ".2f")
MAX_POINTS = 2000  # examinees in the plot of adaptive against full-bank scores


def levels_section(results: Result) -> Section | None:
    if "levels" not in results.tables():
        return None
    summary, levels = results.summary(), results.levels
    is_counted = levels["accuracy"].notna().any()
    shares = {"share": "Share", "true_share": "True share", "accuracy": "Accuracy"}
    shares |= {"expected_accuracy": "Expected accuracy", "consistency": "Consistency"}
    columns = [*PART, Column("level", "Level"), *(Column(*pair, ".1%") for pair in shares.items())]
    crossed = _level_table(results.level_table, is_counted)
    blocks: list[Any] = [TableView("levels", levels, columns, "By level"), crossed]
    if summary["command"] == "simulate" and (scale := scale_of(summary)) and scale.cuts:
        blocks.insert(
            0, Plot("Scores and cut scores", partial(plot_scores, results.examinees, scale), wide=True)
        )
    text = (
        "Accuracy is the share of those truly in a level who were placed in it. Expected accuracy, and "
        "consistency, the chance that two sittings agree, follow from the standard errors by Rudner's method."
    )
    text += "" if is_counted else " True θ is unknown here, so each estimate stands in for it."
    return Section("Levels", text, blocks, tiles=[Tile("level_consistency", "level consistency", ".0%")])


def _level_table(cells: pd.DataFrame, is_counted: bool) -> TableView:
    """One row a true level, and one column a reported level."""
    keys = [column.name for column in PART if column.name in cells] + ["true_level"]
    value, names = "share" if is_counted else "expected_share", cells["level"].unique()
    wide = cells.drop_duplicates(keys)[keys]
    for name in names:
        part = cells.loc[cells["level"] == name, [*keys, value]]
        wide[f"as {name}"] = wide[keys].merge(part, how="left")[value].to_numpy()
    columns = [
        *PART,
        Column("true_level", "True level"),
        *(Column(f"as {n}", f"As {n}", ".1%") for n in names),
    ]
    caption = f"{'Share' if is_counted else 'Expected share'} of all examinees, by true and reported level"
    return TableView("level_table", wide, columns, caption)


def subscores_section(results: Result) -> Section | None:
    if "subscore_reliability" not in results.tables():
        return None
    table = results.subscore_reliability
    columns = [*PART, Column("subscore", "Subscore"), Column("mean_length", "Items", ".1f")]
    columns += [Column("min_length", "Fewest"), *precision_columns(table), RELIABILITY]
    columns += [Column("correlation_with_total", "r with total", ".2f"), Column("at_bound", "At a bound")]
    findings: Findings = []
    if len(empty := table[table["min_length"] == 0]):
        names = f"{show(empty['subscore'].iloc[0])}{' and others' * (empty['subscore'].nunique() > 1)}"
        findings.append(("note", f"Some examinees answered no item of subscore {names}, and so have none."))
    text = (
        "Each subscore comes from its own items alone. Reliability is the share of its variance that is not "
        "error. The items measure one θ, so this shows precision, not what a subscore adds to the total."
    )
    return Section(
        "Subscores", text, [TableView("subscore_reliability", table, columns, "By subscore")], findings
    )


def groups_section(results: Result) -> Section | None:
    if "groups" not in results.tables():
        return None
    table = results.groups
    group = [*PART, Column("group", "Column"), Column("value", "Value"), Column("examinees", "Examinees")]
    precision = [*group, Column("scale_mean", "Mean score", ".1f"), *precision_columns(table), RELIABILITY]
    use = [*group, Column("mean_length", "Items", ".1f"), Column("level_accuracy", "Placed rightly", ".1%")]
    use += [Column("max_exposure", "Top exposure", ".0%"), Column("items_used", "Items used")]
    use.append(Column("overlap_rate", "Overlap", ".0%"))
    text = "Exposure is counted within each subgroup, where exposure control sets no limit."
    if "max_exposure" not in table:
        text = "Each test of the year is reported by itself."
    if (table["examinees"] < FEW).any():
        text += f" The figures of a subgroup with under {FEW} examinees are mostly noise."
    views = (
        TableView("groups", table, precision, "Precision"),
        TableView("groups", table, use, "Tests and items"),
    )
    return Section("Subgroups", text, views)


def full_bank_section(results: Result) -> Section | None:
    found = results.summary()["statistics"].get("full_bank")
    if not found or found["rmsd"] is None:
        return None
    distance = (
        f"{found['scale_rmsd']:.1f} scale points" if "scale_rmsd" in found else f"{found['rmsd']:.2f} in θ"
    )
    text = f"An adaptive score is typically {distance} from the score on all of the examinee's responses"
    text += (
        f" (r = {show(found['correlation'])}), with {show(found['items_saved'], '.1f')} fewer scored items."
    )
    if "same_level" in found:
        text += f" Both give the same level to {found['same_level']:.1%} of examinees."
    people = results.examinees[:: len(results.examinees) // MAX_POINTS + 1]
    plot = Plot("Adaptive against full-bank scores", partial(plot_full_bank, people))
    lead = "The two scores share the adaptive test's responses, so they agree more than two sittings would."
    return Section("Against the full bank", f"{text} {lead}", [plot], [("note", text)])
