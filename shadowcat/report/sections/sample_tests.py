"""Two examinees' tests, or years, item by item."""

from functools import partial
from typing import Any

import pandas as pd

from shadowcat.errors import counted
from shadowcat.report.columns import ITEM, MODULE, MOVE
from shadowcat.report.parts import (
    Column,
    Plot,
    Section,
    TableView,
    show,
)
from shadowcat.report.plots.routes import plot_audit
from shadowcat.report.plots.simulations import plot_progress
from shadowcat.result import Result

SAMPLED_FROM = 50  # the first examinees, so that a long run's responses are never read whole
STEPS = [Column("position", "Position"), ITEM, Column("score", "Score", ".0f")]
STEPS += [Column("theta", "θ"), Column("se", "SE")]
SCORED = Column("scored", "Scored")


def sample_tests_section(results: Result) -> Section:
    people = results.table("examinees", SAMPLED_FROM)
    responses = results.table("responses", int(people["n_items"].sum()))
    blocks, steps = [], STEPS if responses["scored"].all() else [*STEPS, SCORED]
    for person in _lowest_and_highest(people[people["n_items"] > 0]):
        label, ending = person["examinee"], str(person["stop_reason"])
        score = f"θ = {show(person['theta'], '.2f')}"
        if results.summary()["settings"].get("scale"):
            score = f"score {show(person['scale_score'], '.6g')} ({score})"
        caption = f"Examinee {show(str(label))}: {score}, stopped by {ending}"
        plot = Plot(caption, partial(plot_progress, responses, label, true_theta=person["true_theta"]))
        blocks.append(
            [plot, TableView("responses", responses[responses["examinee"] == label], steps, "Each item")]
        )
    text = (
        f"The lowest and the highest score among the first {counted(len(people), 'examinee')}, item by item. "
        "A filled dot is a score above 0, and an open dot a score of 0."
    )
    return Section("Sample tests", text, blocks)


def sample_years_section(results: Result) -> Section:
    stages = results.modules.groupby(["test", "phase"]).ngroups
    taken = results.table("examinees", SAMPLED_FROM * stages)
    tables = {"examinees": taken, "responses": results.table("responses", int(taken["n_items"].sum()))}
    columns = [*MODULE, Column("n_items", "Items"), Column("true_theta", "True θ")]
    columns += [Column("routing_theta", "Routing θ"), Column("routing_se", "SE"), *MOVE]
    blocks: list[Any] = []
    last = taken.drop_duplicates("examinee", keep="last")
    for person in _lowest_and_highest(last):
        label = person["examinee"]
        blocks.append(Plot(f"Examinee {show(str(label))}", partial(plot_audit, tables, label), wide=True))
        blocks.append(TableView("examinees", taken[taken["examinee"] == label], columns, "Each module"))
    text = f"The lowest and the highest last score among the first {counted(len(last), 'examinee')}."
    return Section("Sample years", text, blocks)


def _lowest_and_highest(people: pd.DataFrame) -> list[Any]:
    ordered = people.sort_values("theta", kind="stable").to_dict("records")
    return ordered[:: max(len(ordered) - 1, 1)]
