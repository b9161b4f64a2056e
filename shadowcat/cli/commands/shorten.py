"""shadowcat shorten"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shadowcat.cli import options

TABLES = ("forms", "picks", "rules", "curves", "loss", "target")


def command(
    pool: options.Pool = None,
    attributes: options.Attributes = None,
    passages: options.Passages = None,
    constraints: options.Constraints = None,
    length: options.Length = None,
    anchors: options.Anchors = None,
    withdrawn: options.Withdrawn = None,
    method: Annotated[
        str | None, Option("--method", help="optimal (the default), or greedy: bench, theta-target or isa.")
    ] = None,
    aim: Annotated[
        str | None,
        Option("--aim", help="What optimal solves: population (default), bench, theta-target or isa."),
    ] = None,
    thetas: Annotated[Path | None, Option("--thetas", help="The population's θ. Default: N(0, 1).")] = None,
    theta_targets: Annotated[
        str | None,
        Option("--theta-targets", help="For theta-target: equal, clusters, or θ values as -1,0,1."),
    ] = None,
    target_curve: Annotated[
        Path | None,
        Option("--target-curve", help="For isa: theta and mean information. Default: the pool's."),
    ] = None,
    min_items: Annotated[int | None, Option("--min-items", help="For isa: the fewest items.")] = None,
    time_limit: Annotated[float | None, Option("--time-limit", help="In seconds. Default: 30.")] = None,
    scaling: options.Scaling = None,
    pool_columns: options.PoolColumns = None,
    pool_model: options.PoolModel = None,
    pool_layout: options.PoolLayout = None,
    config: options.Config = None,
    out: options.Out = None,
    overwrite: options.Overwrite = None,
    no_report: options.NoReport = None,
) -> None:
    """Pick a short form from a pool, and say what it loses."""
    given = {name: value for name, value in locals().items() if name != "config"}

    import warnings

    from shadowcat.cli.assembling import show_targets, status_line
    from shadowcat.cli.reporting import add_report
    from shadowcat.cli.studies import read_study
    from shadowcat.cli.terminal import say, show_table
    from shadowcat.forms.short.shorten import shorten
    from shadowcat.io.forms import WORKBOOK, claim_file, write_forms
    from shadowcat.io.results import claimed
    from shadowcat.studies.settings.shorten import ShortenStudy

    study = read_study(ShortenStudy, config, **given)
    with claimed(study.out, study.overwrite, study, TABLES):
        claim_file(study.out / WORKBOOK, study.overwrite, study)
        items = study.read_pool()
        with warnings.catch_warnings(record=True) as caught:
            form = shorten(items, study.read_blueprint(items), **study.shorten_arguments())
        write_forms(form, study.out, study.overwrite, study)
        if not study.no_report:
            add_report(study.out, items, form.blueprint)

    found = form.statistics
    status = "stopped by the time limit" if found["status"] == "stopped" else found["status"]
    lines = {
        "method": f"{form.settings['method']}, aiming at {form.settings['aim']}",
        "status": status_line(status, not found["targets_missed"]),
        "D": form.settings["scaling"],
        "objective": found["objective"],
        "bound": found.get("bound") if found["status"] == "stopped" else None,
        "gain over greedy": f"{found['gain']:.2%}" if "gain" in found else None,
        "soft rules missed": found["soft_misses"] or None,
        "items": ", ".join(form.item_ids),
    }
    show_table((), [line for line in lines.items() if line[1] is not None])
    measures = {"items": "items", "mean information": "mean_information", "median SE": "median_se"}
    rows = [
        (label, found[key], found[f"pool_{key}"])
        for label, key in (measures | {"reliability": "reliability"}).items()
    ]
    say("")
    show_table(("", "short form", "full pool"), rows)
    if form.settings["aim"] == "theta-target":
        say("")
        served = form.picks.sort_values("theta")[["theta", "item_id", "information"]]
        show_table(("θ target", "item", "information there"), served.to_numpy().tolist())
    show_targets(form.summary())
    for warning in caught:
        say(f"warning: {warning.message}")
    say(f"Results are in {study.out}")
