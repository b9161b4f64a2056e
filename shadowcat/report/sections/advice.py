"""Pool advice on the page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from shadowcat.errors import counted
from shadowcat.forms.advice.advise import CENTRAL
from shadowcat.report.parts import Column, Plot, Section, TableView, listed, show
from shadowcat.report.plots.forms import plot_pool_depth

MODULE = Column("module", "Module")
COSTS = [
    MODULE,
    Column("rule", "Rule"),
    Column("description", "What it asks"),
    Column("cost", "Information lost"),
    Column("gain", "Gain without it", ".1%", bar=True),
    Column("worst_theta", "Most at θ", "g"),
]
CONTENT = [
    MODULE,
    Column("rule", "Rule"),
    Column("content", "Content"),
    Column("needed", "Needed a test"),
    Column("available", "In the pool"),
    Column("exposure", "Forced exposure", ".0%"),
    Column("quality", "Quality", ".0%"),
    Column("weakest_theta", "Weakest at θ", "g"),
    Column("thin", "Thin", "thin/"),
]
DEPTH = [Column("theta", "θ", "g"), Column("information", "Best valid test", ".1f"), Column("se", "Its SE")]
UNUSED = [
    MODULE,
    Column("item_id", "Item"),
    Column("reason", "Why"),
    Column("peak_information", "Peak information"),
    Column("peak_theta", "At θ", ".2f"),
]


def advice_section(advice: Mapping[str, pd.DataFrame]) -> Section | None:
    if not advice:
        return None
    rules, depth, content, unused = (
        advice[f"advice_{name}"] for name in ("rules", "information", "content", "unused")
    )
    costliest, thin = _costliest(rules), _thin(depth, content)
    costly = rules[(rules["cost"] > 0) | ~rules["exact"]]
    exact = (
        [] if rules["exact"].all() else [Column("exact", "Measured", "exactly/time ran out: at least this")]
    )
    blocks: list[Any] = []
    if len(rules):
        free = counted(len(rules) - len(costly), "rule")
        blocks += [f"{costliest} Dropping one at a time, {free} of {len(rules):,} cost nothing."]
    blocks += [TableView("advice_rules", costly, COSTS + exact, "What each rule costs", 10), thin]
    columns = [MODULE, *DEPTH, Column("without_rules", "Without rules", ".1f"), CONTENT[-1]]
    along_theta = partial(TableView, "advice_information", depth, columns, "The best test at each θ")
    if "module" in depth:
        blocks.append(along_theta(0, depth["thin"]))
    else:
        blocks.append(Plot("The most that the pool can give", partial(plot_pool_depth, depth)))
        blocks.append([along_theta(len(depth), depth["thin"])])
    if len(content):
        blocks += [
            "Forced exposure is the least average exposure that a rule puts on its items. Quality is the "
            "information of the best items in that content, against the best in the pool. Content is thin if "
            "its quality is under half, or its forced exposure is over twice the pool's average.",
            TableView(
                "advice_content", content, CONTENT, "Content that the blueprint asks for", 10, content["thin"]
            ),
        ]
    if len(unused):
        barred = int(unused["reason"].str.startswith("barred").sum())
        why = "all of them" if barred == len(unused) else f"{barred:,} of them" if barred else "none of them"
        blocks += [
            f"Never used: {counted(len(unused), 'item')}, {why} barred by a rule.",
            TableView("advice_unused", unused, UNUSED, "Unused items, the most informative first", 5),
        ]
    text = (
        "The pool is judged by the most informative valid test at each θ, as if θ were known and no item "
        "were held back. A rule's cost is what that test gains when the rule alone is dropped, averaged over "
        f"{_central_range(depth)}."
    )
    return Section("Pool advice", text, blocks, [("note", " ".join(filter(None, [costliest, thin])))])


def _central_range(depth: pd.DataFrame) -> str:
    if len(theta := depth["theta"].unique()) != len(CENTRAL):
        return "the middle of each module's range of θ"
    return f"θ from {show(theta[CENTRAL][0], 'g')} to {show(theta[CENTRAL][-1], 'g')}"


def _costliest(rules: pd.DataFrame) -> str:
    if not len(rules):
        return ""
    if not (rules["gain"] > 0).any():
        return (
            "No single rule costs any information."
            if rules["exact"].all()
            else "Time ran out measuring the rules."
        )
    top = rules.loc[rules["gain"].idxmax()]
    where = f" in {show(top['module'])}" if "module" in top else ""
    gain = f"{'' if top['exact'] else 'at least '}{top['gain']:.1%}"
    name = f"“{show(top['rule'])}”{where}"
    so_far = "" if rules["exact"].all() else ", as far as there was time to measure,"
    return f"The costliest rule{so_far} is {name}: without it, a test could hold {gain} more information."


def _thin(depth: pd.DataFrame, content: pd.DataFrame) -> str:
    places = []
    if "module" in depth:
        # A module is meant for its own part of the scale, so only a θ that no module serves is thin.
        depth = depth.groupby("theta", as_index=False)["thin"].all()
    stretches = depth[depth["thin"]].groupby((~depth["thin"]).cumsum())["theta"]
    if spans := [_span(stretch, depth["theta"]) for _, stretch in stretches]:
        places.append(f"at {listed(spans)}")
    if len(thin := content[content["thin"]]) and "module" in thin:
        places.append(f"in {counted(thin['content'].nunique(), 'kind')} of content")
    elif len(names := thin["rule"].unique()):
        places.append(f"in the content of rule{'s' * (len(names) > 1)} {listed(names)}")
    if not places and "information" in depth and depth["information"].isna().any():
        return "Time ran out before the pool's depth was measured."
    return f"The pool is thin {', and '.join(places)}." if places else "The pool has no thin spot."


def _span(stretch: pd.Series, scale: pd.Series) -> str:
    low, high = show(stretch.min(), "g"), show(stretch.max(), "g")
    if stretch.min() == scale.min():
        return f"θ ≤ {high}"
    return f"θ ≥ {low}" if stretch.max() == scale.max() else f"θ = {low}" + f" to {high}" * (low != high)
