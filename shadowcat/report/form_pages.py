"""The pages of `assemble` and `shorten`."""

from functools import partial
from typing import Any

from shadowcat.report.form_plots import plot_forms, plot_loss, plot_short_form, plot_target_gap
from shadowcat.report.parts import Column, Level, Page, Plot, Section, Table, Tile, counted, show
from shadowcat.report.simulate_page import RULE, rule_findings, rules_verdict, sentence
from shadowcat.result import Result

FORM = Column("form", "Form", "d")
THETA = Column("theta", "θ", ".2f")
LISTING = [
    Column("position", "Position"),
    Column("item_id", "Item"),
    Column("passage_id", "Passage"),
    Column("scored", "Scored"),
]
FORMS_LISTED = 4  # side by side; any others follow in one folded table
AIMS = {
    "population": "the most information on average over the population",
    "bench": "the items with the highest peaks of information",
    "theta-target": "the most information at each θ target, one item a target",
    "isa": "the information curve nearest to the target",
}


def assemble_page(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    found, forms, rules = summary["statistics"], tables["forms"], tables["rules"]
    broken = rules.loc[~rules["met"] & ~rules["soft"], "form"].nunique()
    noun = "module" if "panel" in forms else "form"
    page = rules_verdict("Form assembly", forms["form"].nunique(), broken, 0, noun)
    _add_targets(page, summary)
    page.findings += rule_findings(rules)
    _add_status(page, found)
    if "overlap" in tables and len(tables["overlap"]):
        shared = int(tables["overlap"]["shared_items"].max())
        text = (
            f"Two forms share at most {counted(shared, 'item')}." if shared else "No two forms share an item."
        )
        page.findings.append(("note", text))
    if "panel" not in forms:  # a panel's modules are meant to differ
        least = tables["curves"].groupby("theta")["information"].min()
        text = f"Precision is best near θ = {show(least.idxmax(), '.1f')}, where the standard error is"
        page.findings.append(("note", f"{text} at most {least.max() ** -0.5:.2f}."))
    if (deviation := found.get("largest_deviation")) is not None:
        page.findings.append(("note", f"The widest gap between a form and a target is {deviation:.3g}."))
    page.findings += [("note", sentence(note)) for note in summary.get("notes", [])]
    page.tiles = [
        Tile("forms", "forms"),
        Tile("objective", "objective", ".4g"),
        Tile("bound", "best possible", ".4g"),
        Tile("gap", "gap", ".1%"),
        Tile("largest_overlap", "most shared items"),
    ]

    blocks: list[Any] = [
        Plot("Information", partial(plot_forms, tables)),
        Plot("Expected score", partial(plot_forms, tables, quantity="expected_score")),
    ]
    if "targets" in tables:
        columns = [
            FORM,
            Column("quantity", "Quantity"),
            THETA,
            Column("value", "Reached"),
            Column("target", "Target"),
            Column("tolerance", "Tolerance"),
            Column("met", "Met"),
        ]
        blocks.append([Table("targets", tables["targets"], columns, "Where the forms were aimed", 12)])
    if "overlap" in tables:
        columns = [FORM, Column("other", "Other form", "d"), Column("shared_items", "Shared items")]
        pairs = tables["overlap"].sort_values("shared_items", ascending=False, kind="stable")
        blocks.append([Table("overlap", pairs, columns, "Overlap", 12)])
    text = (
        "θ is the trait that the test measures. More information means a smaller standard error there. "
        "Forms whose curves lie together can stand in for each other."
    )
    page.sections = [Section("Form curves", text, blocks), _rules(results), _listing(results)]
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


def _add_status(page: Page, found: dict[str, Any]) -> None:
    if found["status"] == "optimal":
        level: Level = "note" if found.get("targets_missed") else "good"
        page.findings.append(
            (level, "The solver proved that no other choice of items serves the aim better.")
        )
    elif found["status"] == "within tolerance":
        page.findings.append(("good", "The aim is met to within its tolerance, so the search ended there."))
    elif found["status"] != "greedy":
        close_enough = found["status"] == "within gap"
        ending = "ended at the gap that was asked for" if close_enough else "was stopped before it finished"
        text = f"The search {ending}, so a better choice of items may exist."
        if found.get("bound") is not None:
            objective, bound = (show(found[name], ".4g") for name in ("objective", "bound"))
            text += f" This one scores {objective}, and none can beat {bound}."
        page.findings.append(("note" if close_enough else "warn", text))


def _rules(results: Result) -> Section:
    rules, columns = results.rules, [*RULE, Column("value", "Value", ".6g"), Column("met", "Met")]
    if rules["form"].nunique() > 1:
        same = rules.groupby(["rule", "quantity", "lb", "ub"], sort=False)
        ends = {end: same["value"].transform(end) for end in ("min", "max")}
        missed = same["met"].transform("size") - same["met"].transform("sum")
        rules = rules.assign(**ends, missed=missed, met=missed == 0)[same.cumcount() == 0]
        columns = [*RULE, Column("min", "Least", ".6g"), Column("max", "Most", ".6g")]
        columns.append(Column("missed", "Forms that missed"))
    table = Table(
        "rules",
        rules.sort_values("met", kind="stable"),
        columns,
        "Attainment of each rule",
        60,
        ~rules["met"],
    )
    text = "Each form was audited by a checker that shares no code with the solver. Missed rules come first."
    return Section("Rules", text, [table])


def _listing(results: Result) -> Section:
    forms = results.forms
    labels = forms["form"].unique()[:FORMS_LISTED]
    blocks: list[Any] = [
        [Table("forms", forms[forms["form"] == label], LISTING, f"Form {show(str(label))}", 60)]
        for label in labels
    ]
    blocks.append(Table("forms", forms[~forms["form"].isin(labels)], [FORM, *LISTING], "The other forms", 0))
    if "changes" in results.tables():
        columns = [FORM, LISTING[1], Column("change", "Change")]
        blocks.append([Table("changes", results.changes, columns, "Changes from the earlier forms")])
    return Section("Items", "In the order of presentation.", blocks)


def shorten_page(results: Result) -> Page:
    summary, tables = results.summary(), results.tables()
    found, settings = summary["statistics"], summary["settings"]
    verdict = (
        f"{found['items']:,} of {counted(found['pool_items'], 'item')} give a reliability of "
        f"{found['reliability']:.2f}, against {found['pool_reliability']:.2f} for the full pool."
    )
    page = Page(
        "Short form", verdict, [("good", "The form meets the blueprint."), *rule_findings(tables["rules"])]
    )
    _add_targets(page, summary)
    se, pool_se = (show(found[name], ".2f") for name in ("median_se", "pool_median_se"))
    loss = (
        f"With {found['items'] / found['pool_items']:.0%} of the items, it keeps "
        f"{found['information_kept']:.0%} of the information. "
        f"The median standard error is {se}, against {pool_se}."
    )
    how = (
        "The aim was"
        if settings["method"] == "optimal"
        else f"The greedy procedure {settings['method']} sought"
    )
    gain = (
        f" The form does {found['gain']:.1%} better on that than a greedy pick."
        if found.get("gain", 0) > 5e-4
        else ""
    )
    page.findings += [("note", loss), ("note", f"{how} {AIMS[settings['aim']]}.{gain}")]
    _add_status(page, found)
    page.tiles = [
        Tile("items", "items"),
        Tile("information_kept", "of information kept", ".0%"),
        Tile("reliability", "reliability", ".2f"),
        Tile("median_se", "median SE"),
        Tile("gain", "gain over greedy", ".1%"),
    ]

    whole = tables["loss"][(tables["loss"]["theta"] % 1 == 0) & (tables["loss"]["theta"].abs() <= 3)]
    columns = [
        Column("theta", "θ", "g"),
        Column("kept", "Information kept", ".0%", bar=True),
        Column("se", "SE"),
    ]
    blocks: list[Any] = [
        Plot("The form against its aim", partial(plot_short_form, tables)),
        Plot("Standard error along the θ scale", partial(plot_loss, tables)),
        *([Plot("The gap to the target", partial(plot_target_gap, tables))] if "target" in tables else []),
        [Table("loss", whole, [*columns, Column("pool_se", "SE of the pool")], "What is lost")],
    ]
    text = f"θ is the trait that the test measures. The averages above are over {settings['population']}."
    reasons = [
        Column("pick", "Pick"),
        LISTING[1],
        Column("information", "Information"),
        Column("theta", "At θ", ".2f"),
    ]
    picks = Table(
        "picks", tables["picks"], [*reasons, Column("distance", "Distance", ".4f")], "In the order picked", 60
    )
    form = Table("forms", tables["forms"], LISTING, "In the order of presentation", 60)
    page.sections = [
        Section("Precision", text, blocks),
        Section("Items", "picks.csv has their parameters too.", [[form], [picks]]),
        _rules(results),
    ]
    return page
