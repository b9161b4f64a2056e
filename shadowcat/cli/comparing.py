"""Carries out a comparison, saves its table and plot, and prints what it found."""

from pathlib import Path
from typing import Any

import pandas as pd
import typer

from shadowcat.cli.reporting import add_report
from shadowcat.cli.terminal import progress, say, show_table
from shadowcat.io.results import atomic, claimed, write_results
from shadowcat.simulation.compare import compare
from shadowcat.studies.settings.compare import CompareStudy


def run_comparison(study: CompareStudy) -> None:
    """Exits with status 1, after saving the results, if any test breaks a hard rule."""
    with claimed(study.out, study.overwrite, study.inputs(study.seed), ("comparison", "examinees", "items")):
        designs = study.read_designs()
        cohort = study.cohort_arguments(next(iter(designs.values())).pool)
        settings = {
            name: getattr(study, name) for name in ("seed", "workers", "update_interval", "batch_size")
        }
        with progress("Tests") as advance:
            result = compare(designs, **cohort, **settings, progress=advance)
        summary = result.summary()
        write_results(result, study.out, study.overwrite, study.inputs(summary["seed"]))
        _save_plot(result.comparison, study.out / "comparison.png")
        if not study.no_report:
            add_report(study.out)
    _show(result.comparison, summary)
    say(f"Results are in {study.out}")
    if result.comparison["rule_breaks"].any():
        raise typer.Exit(1)


def _save_plot(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    from shadowcat.report import plot_comparison

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    plot_comparison(table, figure.subplots())
    with atomic(path) as file:
        figure.savefig(file, format="png", dpi=150)


def _number(value: float, sign: str = "") -> str:
    return "-" if pd.isna(value) else f"{value:{sign}.3f}"


def _show(table: pd.DataFrame, summary: dict[str, Any]) -> None:
    measure, label = ("rmse", "RMSE") if table["rmse"].notna().any() else ("mean_sem", "mean SE")
    headings = {measure: label, "mean_length": "length", "overlap": "overlap"}
    if table["mean_length"].nunique() == 1:
        del headings["mean_length"]
    columns = {"design": table["design"].tolist()}
    for name, heading in headings.items():
        changes = zip(table[f"{name}_diff"][1:], table[f"{name}_diff_se"][1:], strict=True)
        columns[heading] = [_number(value) for value in table[name]]
        columns[f"Δ {heading} (SE)"] = [
            "",
            *(f"{_number(diff, '+')} ({_number(se)})" for diff, se in changes),
        ]
    columns["max exposure"] = [f"{rate:.3f}" for rate in table["max_exposure"]]
    columns["unused items"] = table["unused_items"].tolist()
    if table["rule_breaks"].any():
        columns["tests that break a rule"] = table["rule_breaks"].tolist()
    show_table(list(columns), zip(*columns.values(), strict=True))
    found = summary["statistics"]
    say(f"Δ is against {found['baseline']}, with its paired SE.")
    say(f"examinees: {found['examinees']}; seed: {summary['seed']}")
    for warning in summary["warnings"]:
        say(f"warning: {warning}")
