"""Simulates, or replays, several adaptive tests in turn."""

import pandas as pd

from shadowcat.io.checkpoints import OTHER_TABLES
from shadowcat.result import Result
from shadowcat.simulation.battery import simulate_battery
from shadowcat.studies.kind import (
    Block,
    Context,
    Kind,
    Product,
    SummaryTable,
    facts,
    no_rule_broken,
    warning_lines,
)
from shadowcat.studies.score_facts import carried_fact
from shadowcat.studies.settings.battery import BatteryStudy

SHOWN = {
    "domain": "domain",
    "mean_length": "items",
    "mean_length_alone": "items alone",
    "rmse": "RMSE",
    "rmse_alone": "RMSE alone",
    "mean_se": "mean SE",
    "mean_se_alone": "mean SE alone",
}


def run(study: BatteryStudy, context: Context) -> Product:
    battery = study.read_battery()
    settings = study.cohort_arguments(battery) | study.run_arguments() | study.given("seed", "groups")
    return Product(simulate_battery(battery, progress=context.monitor.running, **settings))


def summarize(study: BatteryStudy, result: Result) -> list[Block]:
    summary = result.summary()
    found = summary["statistics"]
    rows = [
        ["-" if pd.isna(row[key]) else row[key] for key in SHOWN] for row in result.domains.to_dict("records")
    ]
    lines = {
        "examinees": found["examinees"],
        "seed": summary["seed"],
        "items an examinee": found["mean_length"],
        "items saved": found["items_saved"],
        **carried_fact(summary["settings"]),
        "broken rules": ", ".join(found["broken_rules"]) or 0,
    }
    return [SummaryTable(list(SHOWN.values()), rows), "", facts(lines), *warning_lines(summary)]


KIND = Kind(run, summarize, no_rule_broken, ("domains", "responses", *OTHER_TABLES))
