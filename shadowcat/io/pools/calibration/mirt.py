"""mirt's table `coef(model, simplify = TRUE)$items`, in slope-intercept form."""

import re
from dataclasses import replace

import numpy as np

from shadowcat.io.pools.columns import PoolTable
from shadowcat.io.pools.parameters import (
    ITEM_ID,
    Parameters,
    difficulties,
    item_ids,
    matrix,
    numbered,
    population,
    trimmed,
)
from shadowcat.io.tables.table import Table, key

OWN_COLUMN = re.compile(r"a1|d\d*|ak\d+|g|u")


def tidy_header(header: list[str]) -> list[str]:
    """Saving the whole of coef()'s list puts "items." before each name, and adds the population."""
    if not any(name.startswith("items.") for name in header):
        return header
    population = _population(header)
    return ["" if p in population else name.removeprefix("items.") for p, name in enumerate(header)]


def _population(header: list[str]) -> range:
    """The places of the mean and of the variance, which is headed by the factor's name."""
    return range(header.index("means"), header.index("means") + 2) if "means" in header[:-1] else range(0)


def population_remark(table: PoolTable) -> str:
    places = [place for place in _population(table.source.header) if not table.header[place]]
    return population(*(table.text(place)[0] for place in places)) if len(places) == 2 else ""


def refuse_rating_scale(table: PoolTable) -> None:
    """rsm and grsm items share the thresholds b1, b2, ..., and their c is a shift, not an asymptote."""
    if all(table.find(name) is not None for name in ("a1", "b1", "b2", "c")) and table.find("model") is None:
        shifted = ~table.missing("b2") & (np.abs(replace(table, problems=[]).numbers("c")) > 0)
        if shifted.any():
            cause = "this is mirt's rating scale (rsm or grsm), where c shifts shared thresholds"
            remedy = "it cannot be read, so list each item's own steps as b1, b2, ... with no c"
            raise table.error(f"{cause}; {remedy}", column="c")


def recognises(table: Table) -> bool:
    keys = set(map(key, table.header))
    return "a1" in keys and not keys & {"b", "b1"} and ({"d", "u"} <= keys or "d1" in keys)


def parameters(table: PoolTable) -> Parameters:
    """Dichotomous items have d, g and u; graded ones d1, d2, ...; partial-credit ones also ak0, ..., d0."""
    _check_header(table)
    slope, d, g, u = table.numbers("a1", required=True), *(table.numbers(name) for name in "dgu")
    places = numbered(table, "d")
    intercepts = matrix(table, places) if places else np.full((len(table), 1), np.nan)
    single, partial = ~np.isnan(d), ~table.missing("d0")
    table.faults(single & ~np.isnan(intercepts).all(axis=1), "d", "an item has either d or d1, d2, ...")
    intercepts[single, 0] = d[single]
    a = np.repeat(slope[:, None], intercepts.shape[1], axis=1)
    if partial.any():
        # The logit of score k is ak_k·a1·θ + d_k, so a step's slope and intercept are differences.
        table.expect(f"ak{k}" for k in range(intercepts.shape[1] + 1))
        scores = matrix(table, numbered(table, "ak", first=0))[:, : intercepts.shape[1] + 1]
        with np.errstate(all="ignore"):
            a[partial] *= np.diff(scores)[partial]
            intercepts[partial] = np.diff(intercepts, prepend=table.numbers("d0")[:, None])[partial]
        lacking = (np.isnan(a) & ~np.isnan(intercepts)).any(axis=1) & ~np.isnan(slope)
        table.faults(lacking, "ak0", "an ak value is missing")
    b = trimmed(difficulties(a, intercepts))
    several = (~np.isnan(b)).sum(axis=1) > 1
    model = np.where(several, np.where(partial, "GPC", "GR"), "").astype(object)
    own = np.where(single[:, None], table.find("d") or 0, (places or [table.find("d") or 0])[: b.shape[1]])
    cells = {"a": table.find("a1"), "b": own, "c": table.find("g"), "d": table.find("u")}
    found = Parameters(table, item_ids(table), model, a[:, : b.shape[1]], b, g, u, cells, "mirt")
    found.faults(np.isnan(b).all(axis=1), "b", "the intercept is missing")
    return found


def _check_header(table: PoolTable) -> None:
    table.expect(["a1"])
    table.use({"id": table.find(*ITEM_ID)})
    for place, name in enumerate(map(key, table.header)):
        if OWN_COLUMN.fullmatch(name):
            table.use({name: place})
        elif re.fullmatch(r"a\d+", name):
            table.fault(None, place, "the model has several dimensions; only one-factor models can be read")
        elif table.roles.get(place, "id") not in ("id", "attribute", "skip"):
            table.fault(None, place, "in mirt's table, a column can be mapped only to id, attribute or skip")
    table.refuse()
    table.classify_others()
