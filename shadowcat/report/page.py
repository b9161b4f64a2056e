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
from shadowcat.report.contents import HEADLINES, SECTIONS
from shadowcat.report.plots.svg import as_svg
from shadowcat.report.sections.advice import advice_section
from shadowcat.report.settings import flat, study_file


def write_report(folder: str | Path, advice: Advice | None = None) -> Path:
    """Write report.html in a `folder` of saved results, and return its path.

    `advice`, from `sc.forms.advise`, is saved in the folder too, and is shown in every later report.

    Example: `sc.write_results(result, "study"); sc.report.write_report("study")`.
    """
    results, path = read_results(folder), Path(folder) / "report.html"
    summary = results.summary()
    if (command := str(summary.get("command"))) not in HEADLINES:
        raise InputError(
            f"{folder} holds results of {command}, and only {parts.listed(HEADLINES)} have a report"
        )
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
        "table": lambda block: isinstance(block, parts.TableView),
    }
    try:
        page = HEADLINES[command](results)
        for section, commands in SECTIONS.items():
            if command in commands:
                page.add(section(results))
        page.add(advice_section(read_advice(folder)))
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
