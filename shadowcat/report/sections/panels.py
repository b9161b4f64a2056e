"""The sections of a simulation on multistage panels and on on-the-fly forms."""

from functools import partial

from shadowcat.report.columns import ACCURACY
from shadowcat.report.parts import Column, Findings, Plot, Section, TableView, Tile, listed
from shadowcat.report.plots.panels import plot_form_spread, plot_panel, plot_route_curves
from shadowcat.result import Result

EXAMINEES, ITEMS = Column("examinees", "Examinees"), Column("n_items", "Items")
ROUTES = [Column("route", "Route"), ITEMS, EXAMINEES, Column("share", "Share", ".1%", bar=True)]
ROUTES += [Column("mean_true_theta", "Mean true θ", ".2f"), *ACCURACY]
MODULES = [Column("stage", "Stage"), Column("module", "Module"), ITEMS]
MODULES += [Column("mean_difficulty", "Mean difficulty", ".2f"), Column("exposure_rate", "Exposure", ".1%")]
ROUTING = [Column("taken", "After"), Column("module", "Go to"), Column("lowest_theta", "From θ", ".2f")]
ROUTING += [Column("lowest_score", "From score"), EXAMINEES]
SPREAD = [Column("quantity", "Curve", cell=lambda row: row["quantity"].replace("_", " "))]
SPREAD += [Column("theta", "θ", "g"), Column("lb", "LB"), Column("min", "Lowest"), Column("mean", "Mean")]
SPREAD += [Column("max", "Highest"), Column("ub", "UB"), Column("sd", "SD")]


def panel_section(results: Result) -> Section | None:
    if "panel_modules" not in (tables := results.tables()):
        return None
    routes, shares = tables["routes"], results.summary()["statistics"]["route_shares"]
    several = routes["panel"].nunique() > 1
    panel = [Column("panel", "Panel")] if several else []
    blocks = [
        Plot("The panel, with the share of examinees in each module and move", partial(plot_panel, tables)),
        Plot("Information of each route", partial(plot_route_curves, tables)),
        TableView("routes", routes, [*panel, *ROUTES], "Each route"),
        [TableView("panel_modules", tables["panel_modules"], [*panel, *MODULES], "Each module", 12)],
        [TableView("routing", tables["routing"].dropna(subset="taken"), [*panel, *ROUTING], "Routing", 12)],
    ]
    commonest = max(shares, key=shares.get)
    text = f"The commonest route, {commonest}, had {shares[commonest]:.0%} of the examinees."
    idle = [route for route, share in shares.items() if not share]
    findings: Findings = [("note", text + (f" Nobody took {listed(idle)}." if idle else ""))]
    about = "An examinee takes one module from each stage, and that series of modules is a route. "
    about += "Harder modules are drawn higher, and a dotted move was never made."
    about += " The drawing counts the panels together." if several else ""
    return Section("Routes through the panel", about, blocks, findings)


def form_spread_section(results: Result) -> Section | None:
    if "form_curves" not in (tables := results.tables()):
        return None
    curves, statistics = tables["form_curves"], results.summary()["statistics"]
    banded = curves.dropna(subset=["lb", "ub"], how="all")
    shown = banded if len(banded) else curves[curves["theta"].isin([-2, -1, 0, 1, 2])]
    blocks = [
        Plot("Information", partial(plot_form_spread, tables)),
        Plot("Expected score", partial(plot_form_spread, tables, quantity="expected_score")),
        TableView("form_curves", shown, SPREAD, "The spread between forms"),
    ]
    scores = curves[curves["quantity"] == "expected_score"]
    spread = scores["max"] - scores["min"]
    widest = f"{spread.max():.1f} points, at θ = {scores['theta'][spread.idxmax()]:g}"
    findings: Findings = [("note", f"The expected scores of two forms differ by at most {widest}.")]
    if not len(banded):
        findings.append(("note", "No Information or Score rule holds the forms parallel."))
    about = (
        "Each examinee had a form of their own. The narrower the range, the more nearly parallel they are."
    )
    if statistics["overlap_rate"] is not None:
        even = statistics["mean_exposure"]
        about += f" Two forms share {statistics['overlap_rate']:.1%} of their items on average; even use of"
        about += f" the pool would give {even:.1%}."
    return Section("On-the-fly forms", about, blocks, findings, [Tile("overlap_rate", "overlap", ".1%")])
