"""Runs several designs on the same examinees and responses."""

from pathlib import Path

import pandas as pd

from shadowcat import report
from shadowcat.io.atomic import atomic
from shadowcat.result import Result
from shadowcat.simulation.compare import compare
from shadowcat.studies.kind import Block, Context, Kind, Product, SummaryTable, facts, warning_lines
from shadowcat.studies.score_facts import carried_fact
from shadowcat.studies.settings.compare import CompareStudy

SHARES = {
    "level_accuracy": "right level",
    "decision_error_rate": "wrong decisions",
    "out_of_time": "out of time",
}


def run(study: CompareStudy, context: Context) -> Product:
    designs, store = study.read_designs(), context.store
    settings = study.cohort_arguments(next(iter(designs.values())).pool)
    settings |= study.run_arguments() | study.given("scale")
    return Product(
        compare(designs, stores=store.stage, seed=store.seed, progress=context.monitor.running, **settings)
    )


def _save_plot(result: Result, folder: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and a refused study never needs it

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    report.plot_comparison(result.tables()["comparison"], figure.subplots())
    with atomic(folder / "comparison.png") as file:
        figure.savefig(file, format="png", dpi=150)


def _number(value: float, sign: str = "") -> str:
    return "-" if pd.isna(value) else f"{value:{sign}.3f}"


def summarize(study: CompareStudy, result: Result) -> list[Block]:
    table, summary = result.tables()["comparison"], result.summary()
    measure, label = ("rmse", "RMSE") if table["rmse"].notna().any() else ("mean_sem", "mean SE")
    if "scale_rmse" in table:
        measure, label = "scale_rmse" if measure == "rmse" else "scale_mean_se", f"scale {label}"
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
    for name, heading in SHARES.items():
        if name in table and table[name].notna().any():
            columns[heading] = [_number(share) for share in table[name]]
    if table["rule_breaks"].any():
        columns["tests that break a rule"] = table["rule_breaks"].tolist()
    found = summary["statistics"]
    return [
        SummaryTable(list(columns), list(zip(*columns.values(), strict=True))),
        f"Δ is against {found['baseline']}, with its paired SE.",
        f"examinees: {found['examinees']}; seed: {summary['seed']}",
        *([facts(carried_fact(summary["settings"]))] if "carried" in summary["settings"] else []),
        *warning_lines(summary),
    ]


KIND = Kind(
    run,
    summarize,
    passed=lambda result: not result.comparison["rule_breaks"].any(),
    tables=("comparison", "examinees", "items"),
    checkpointed=True,
    companion=_save_plot,
    inputs=lambda study: study.inputs(study.seed),
)
