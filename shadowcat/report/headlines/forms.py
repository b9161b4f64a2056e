"""The headlines of `assemble`, `review` and `shorten`."""

from typing import Any

from shadowcat.errors import counted
from shadowcat.report.headlines.findings import rule_findings, rules_verdict
from shadowcat.report.parts import Page, Severity, Tile, sentence, show
from shadowcat.result import Result

AIMS = {
    "population": "the most information on average over the population",
    "bench": "the items with the highest peaks of information",
    "theta-target": "the most information at each θ target, one item a target",
    "isa": "the information curve nearest to the target",
}


def assemble_headline(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    statistics, forms, rules = summary["statistics"], tables["forms"], tables["rules"]
    broken = rules.loc[~rules["met"] & ~rules["soft"], "form"].nunique()
    noun = "module" if "panel" in forms else "form"
    page = rules_verdict("Form assembly", forms["form"].nunique(), broken, 0, noun)
    _add_targets(page, summary)
    page.findings += rule_findings(rules)
    _add_status(page, statistics)
    if "overlap" in tables and len(tables["overlap"]):
        shared = int(tables["overlap"]["shared_items"].max())
        text = (
            f"Two forms share at most {counted(shared, 'item')}." if shared else "No two forms share an item."
        )
        page.findings.append(("note", text))
    if "panel" not in forms and len(tables["curves"]):  # a panel's modules are meant to differ
        least = tables["curves"].groupby("theta")["information"].min()
        text = f"Precision is best near θ = {show(least.idxmax(), '.1f')}, where the standard error is"
        page.findings.append(("note", f"{text} at most {least.max() ** -0.5:.2f}."))
    if (deviation := statistics.get("largest_deviation")) is not None:
        page.findings.append(("note", f"The widest gap between a form and a target is {deviation:.3g}."))
    page.findings += [("note", sentence(note)) for note in summary.get("notes", [])]
    page.tiles = [
        Tile("forms", "forms"),
        Tile("objective", "objective", ".4g"),
        Tile("bound", "best possible", ".4g"),
        Tile("gap", "gap", ".1%"),
        Tile("largest_overlap", "most shared items"),
    ]
    return page


def review_headline(results: Result) -> Page:
    verdicts = results.verdicts
    page = rules_verdict("Form review", len(verdicts), int(verdicts["broken"].notna().sum()), 0, "form")
    _add_targets(page, results.summary())
    page.findings += rule_findings(results.rules)
    page.tiles = [
        Tile("forms", "forms"),
        Tile("broken_rules", "rules broken"),
        Tile("targets_missed", "targets missed"),
        Tile("largest_overlap", "most shared items"),
    ]
    return page


def _add_targets(page: Page, summary: dict[str, Any]) -> None:
    targets, warnings = summary.get("targets", []), summary.get("warnings", [])
    missed = sum(not target["met"] for target in targets)
    if missed:
        which = "The target was" if len(targets) == 1 else f"{missed} of {len(targets)} targets"
        which += "" if len(targets) == 1 else " was" if missed == 1 else " were"
        page.verdict = f"{which} missed. {page.verdict}"
    elif targets:
        page.verdict += " The target was met." if len(targets) == 1 else " Every target was met."
    if len(warnings) > missed:
        page.verdict += " Maximum scores are unequal."
    page.findings += [("warn", sentence(warning)) for warning in warnings]
    page.findings += [("good", sentence(target["text"])) for target in targets if target["met"]]


def _add_status(page: Page, statistics: dict[str, Any]) -> None:
    if statistics["status"] == "optimal":
        level: Severity = "note" if statistics.get("targets_missed") else "good"
        page.findings.append(
            (level, "The solver proved that no other choice of items serves the aim better.")
        )
    elif statistics["status"] == "within tolerance":
        page.findings.append(("good", "The aim is met to within its tolerance, so the search ended there."))
    elif statistics["status"] != "greedy":
        close_enough = statistics["status"] == "within gap"
        ending = "ended at the gap that was asked for" if close_enough else "was stopped before it finished"
        text = f"The search {ending}, so a better choice of items may exist."
        if statistics.get("bound") is not None:
            objective, bound = (show(statistics[name], ".4g") for name in ("objective", "bound"))
            text += f" This one scores {objective}, and none can beat {bound}."
        page.findings.append(("note" if close_enough else "warn", text))


def shorten_headline(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    statistics, settings = summary["statistics"], summary["settings"]
    verdict = (
        f"{statistics['items']:,} of {counted(statistics['pool_items'], 'item')} give a reliability of "
        f"{statistics['reliability']:.2f}, against {statistics['pool_reliability']:.2f} for the full pool."
    )
    page = Page(
        "Short form", verdict, [("good", "The form meets the blueprint."), *rule_findings(tables["rules"])]
    )
    _add_targets(page, summary)
    se, pool_se = (show(statistics[name], ".2f") for name in ("median_se", "pool_median_se"))
    loss = (
        f"With {statistics['items'] / statistics['pool_items']:.0%} of the items, it keeps "
        f"{statistics['information_kept']:.0%} of the information. "
        f"The median standard error is {se}, against {pool_se}."
    )
    how = (
        "The aim was"
        if settings["method"] == "optimal"
        else f"The greedy procedure {settings['method']} sought"
    )
    gain = (
        f" The form does {statistics['gain']:.1%} better on that than a greedy pick."
        if statistics.get("gain", 0) > 5e-4
        else ""
    )
    page.findings += [("note", loss), ("note", f"{how} {AIMS[settings['aim']]}.{gain}")]
    _add_status(page, statistics)
    page.tiles = [
        Tile("items", "items"),
        Tile("information_kept", "of information kept", ".0%"),
        Tile("reliability", "reliability", ".2f"),
        Tile("median_se", "median SE"),
        Tile("gain", "gain over greedy", ".1%"),
    ]
    return page
