"""Picks a short form from a pool."""

from dataclasses import replace

from shadowcat import forms
from shadowcat.forms import conversion
from shadowcat.forms.short.shorten import shorten
from shadowcat.io.forms import write_companions
from shadowcat.result import Result
from shadowcat.studies.kind import Block, Context, Kind, Product, SummaryTable, facts
from shadowcat.studies.kinds.assemble import cut_lines, status_line, target_lines
from shadowcat.studies.settings.export import EXPORTS
from shadowcat.studies.settings.shorten import ShortenStudy

TABLES = ("forms", "picks", "rules", "curves", "loss", "target", *conversion.TABLES, *EXPORTS)


def run(study: ShortenStudy, context: Context) -> Product:
    pool = study.read_pool()
    study.check_exports(pool)
    blueprint, arguments = study.read_blueprint(pool), study.shorten_arguments()
    context.monitor.running()
    form = shorten(pool, blueprint, **arguments)
    form = replace(form, **study.exports(pool, form.forms))
    return Product(form, advice=lambda used: forms.advise(pool, form.blueprint))


def summarize(study: ShortenStudy, result: Result) -> list[Block]:
    tables, summary = result.tables(), result.summary()
    found, settings = summary["statistics"], summary["settings"]
    status = "stopped by the time limit" if found["status"] == "stopped" else found["status"]
    lines = {
        "method": f"{settings['method']}, aiming at {settings['aim']}",
        "status": status_line(status, not found["targets_missed"]),
        "D": settings["scaling"],
        "objective": found["objective"],
        "bound": found.get("bound") if found["status"] == "stopped" else None,
        "gain over greedy": f"{found['gain']:.2%}" if "gain" in found else None,
        "soft rules missed": found["soft_misses"] or None,
        "items": ", ".join(tables["forms"]["item_id"]),
    }
    measures = {"items": "items", "mean information": "mean_information", "median SE": "median_se"}
    rows = [
        (label, found[key], found[f"pool_{key}"])
        for label, key in (measures | {"reliability": "reliability"}).items()
    ]
    blocks: list[Block] = [facts(lines), "", SummaryTable(("", "short form", "full pool"), rows)]
    if settings["aim"] == "theta-target":
        served = tables["picks"].sort_values("theta")[["theta", "item_id", "information"]]
        blocks += ["", SummaryTable(("θ target", "item", "information there"), served.to_numpy().tolist())]
    return [*blocks, *cut_lines(tables), *target_lines(summary)]


KIND = Kind(run, summarize, tables=TABLES, companion=write_companions)
