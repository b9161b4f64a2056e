"""report.html, made from saved results alone."""

from itertools import count
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from shadowcat.errors import InputError
from shadowcat.forms.advice.advise import Advice
from shadowcat.io.atomic import write_text
from shadowcat.io.results import SUMMARY, read_results
from shadowcat.io.stored.advice import read_advice, write_advice
from shadowcat.report import parts
from shadowcat.report.advice_page import add_advice
from shadowcat.report.compare_page import compare_page
from shadowcat.report.form_pages import assemble_page, shorten_page
from shadowcat.report.route_page import route_page
from shadowcat.report.settings import flat, study_file
from shadowcat.report.simulate_page import simulate_page
from shadowcat.report.svg import as_svg

PAGES = {
    "simulate": simulate_page,
    "route": route_page,
    "compare": compare_page,
    "assemble": assemble_page,
    "shorten": shorten_page,
}


def write_report(folder: str | Path, advice: Advice | None = None) -> Path:
    """Write report.html in a folder of saved results. `advice` is saved there, and shown from then on."""
    results, path = read_results(folder), Path(folder) / "report.html"
    summary = results.summary()
    if (command := str(summary.get("command"))) not in PAGES:
        raise InputError(f"{folder} holds results of {command}, and only {parts.listed(PAGES)} have a report")
    if advice is not None:
        write_advice(advice.tables(), folder)
    templates = Environment(
        loader=PackageLoader("shadowcat.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = count()
    templates.filters |= {"show": parts.show, "svg": lambda plot: as_svg(plot, next(numbers))}
    templates.tests |= {
        "plot": lambda block: isinstance(block, parts.Plot),
        "table": lambda block: isinstance(block, parts.Table),
    }
    try:
        page = PAGES[command](results)
        add_advice(page, read_advice(folder))
        text = templates.get_template("report.html").render(
            page=page,
            command=command,
            statistics=summary["statistics"],
            settings=list(flat(summary["settings"] | {"seed": summary.get("seed")})),
            study=study_file(summary["inputs"]),
            versions=summary["versions"],
        )
    except KeyError as error:
        raise InputError(
            f"{Path(folder) / SUMMARY} and its tables are incomplete: {error} is missing"
        ) from error
    write_text(text, path)
    return path
