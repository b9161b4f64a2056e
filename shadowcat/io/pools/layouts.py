"""Pool tables: TestDesign's layout, named columns, catsim's matrix and shortIRT's step slopes."""

from dataclasses import replace

import numpy as np

from shadowcat.errors import Fault, InputError
from shadowcat.io.pools.columns import CATEGORY_COUNTS, HIDDEN, NAMES, PARAMETER_NAMES, PoolTable, advice
from shadowcat.io.pools.parameters import (
    ITEM_ID,
    Parameters,
    difficulties,
    item_ids,
    matrix,
    model_named,
    models,
    numbered,
    trimmed,
)
from shadowcat.io.tables.table import NOTES, Table, key

HEADER_NAMES = [*ITEM_ID[:-1], "model", *PARAMETER_NAMES, "a1", "b1", "b2", "d1", "par1", "par2", "par3"]
HEADER_NAMES += ["alpha", "location", "beta1"]
FIXED_COUNT = {"1PL": 1, "2PL": 2, "3PL": 3, "4PL": 4}
BOTH_B_AND_STEPS = (
    "an item has either b or the steps b1, b2, ...; if they are distances from b, give "
    '--pool-columns "b#=b+step#" or "b#=b-step#"'
)


def is_positional(table: Table) -> bool:
    """TestDesign's layout, which only its own headers show."""
    return table.find("par1") is not None


def positional(table: PoolTable, stated: bool = False) -> Parameters:
    """ID, MODEL, PAR1, PAR2, ...: each row lists its model's parameters in turn.

    Where the user has `stated` this layout, columns under other headers are taken in their order.
    """
    id_place, model_place, places = _positions(table, stated)
    table.use({"id": id_place, "model": model_place} | {f"par{n}": p for n, p in enumerate(places, 1)})
    table.classify_others(by_name_only=True)
    model, ids = models(table, model_place), table.labels(id_place, "item")
    p = np.pad(matrix(table, places), ((0, 0), (0, 4)), constant_values=np.nan)
    at = np.array(places + [places[-1]] * 4)
    for name, count in FIXED_COUNT.items():
        for n, place in enumerate(places[count:], start=count):
            harmless = {("2PL", 2): 0, ("2PL", 3): 1, ("3PL", 3): 1}.get((name, n), np.nan)
            surplus = (model == name) & ~np.isnan(p[:, n]) & (p[:, n] != harmless)
            table.faults(surplus, place, f"a {name} item has no further parameter; leave the cell blank")
        p[model == name, count:] = np.nan
    sloped = ~np.isin(model, ["1PL", "PC"])[:, None]
    single = np.isin(model, list(FIXED_COUNT))
    b = np.where(sloped, p[:, 1:], p[:, :-1])
    b[single, 1:] = np.nan
    b = trimmed(b)
    c, d = (np.where(single, p[:, n], np.nan) for n in (2, 3))
    cells = {"a": at[0], "b": np.where(sloped, at[1:], at[:-1])[:, : b.shape[1]], "c": at[2], "d": at[3]}
    return _complete(Parameters(table, ids, model, np.where(sloped, p[:, :1], np.nan), b, c, d, cells))


def _positions(table: PoolTable, stated: bool) -> tuple[int, int, list[int]]:
    """The places of the ID, the model and the parameters."""
    places = numbered(table, "par")
    rest = [p for p, name in enumerate(table.header) if p not in places and name != HIDDEN]
    id_place, model_place = (table.find(*ITEM_ID), table.find("model")) if places else (None, None)
    spare = iter([place for place in rest if place not in (id_place, model_place)] if stated else [])
    id_place, model_place = (next(spare, None) if p is None else p for p in (id_place, model_place))
    places = places or [p for p in spare if key(table.header[p]) not in (*NOTES, *CATEGORY_COUNTS)]
    if id_place is None or model_place is None or not places:
        cause = "TestDesign's layout needs the columns ID, MODEL and PAR1"
        remedy = "" if stated else "; name yours with --pool-columns, or give --pool-layout testdesign"
        doubtful = [place for place in rest if place not in (id_place, model_place)]
        raise table.needs_mapping(cause + remedy, doubtful)
    return id_place, model_place, places


def _complete(found: Parameters) -> Parameters:
    """Notes each parameter that an item's model needs and lacks."""
    needs = {
        "a": np.isin(found.model, ["2PL", "3PL", "4PL", "GPC", "GR"]) & np.isnan(found.a[:, 0]),
        "b": (found.model != "") & np.isnan(found.b).all(axis=1),
        "c": np.isin(found.model, ["3PL", "4PL"]) & np.isnan(found.c),
        "d": (found.model == "4PL") & np.isnan(found.d),
    }
    for parameter, lacking in needs.items():
        found.faults(lacking, parameter, f"{parameter} is missing")
    return found


def named(table: PoolTable, model: str | None = None) -> Parameters:
    """id, model, a, b, c, d, b1, b2, ... `model` is that of the polytomous items, where no column says."""
    places = {name: _one_of(table, names) for name, names in NAMES.items()}
    slopes, steps = numbered(table, "a"), numbered(table, "b")
    offsets = table.offsets()
    _check_header(table, places, slopes, steps, bool(offsets))
    a, single, c, d, intercept = (
        np.full(len(table), np.nan) if place is None else table.numbers(place) for place in places.values()
    )
    scaled = (d >= 1.7) & (d <= 1.702)
    table.faults(scaled, places["d"], "d is the upper asymptote; map it to skip, and give D as --scaling")
    a = matrix(table, slopes) if slopes else a[:, None]
    single_place = places["b"]
    if single_place is None and places["intercept"] is not None:
        single, single_place = difficulties(a[:, 0], intercept), places["intercept"]
    steps = steps or list(offsets)
    b = matrix(table, steps) if steps else np.full((len(table), 1), np.nan)
    stepped = np.count_nonzero(~np.isnan(b), axis=1) > 0
    if offsets:
        table.faults(stepped & np.isnan(single), single_place, "the location of these steps is missing")
        with np.errstate(all="ignore"):
            b = np.nan_to_num(single)[:, None] + b * list(offsets.values())
    else:
        table.faults(stepped & ~np.isnan(single), single_place, BOTH_B_AND_STEPS)
    b[~stepped, 0] = single[~stepped]
    if a.shape[1] > 1:
        for step, place in enumerate(slopes):
            table.faults(np.isnan(a[:, step]) & ~np.isnan(b[:, step]), place, "this step's slope is missing")
            table.faults(~np.isnan(a[:, step]) & np.isnan(b[:, step]), steps[step], "this step is missing")
    b_places = np.where(stepped[:, None] | (single_place is None), steps or [0], single_place or 0)
    cells = {"a": slopes or places["a"], "b": b_places, "c": places["c"], "d": places["d"]}
    found = Parameters(table, item_ids(table), np.full(len(table), "", dtype=object), a, b, c, d, cells)
    if (model_place := table.find("model")) is not None:
        found.model = models(table, model_place)
        _check_models(found)
    else:
        _infer_models(found, model)
    _complete(found)
    if table.problems and model_place == 1 and _reads_by_position(table):
        remedy = 'head them PAR1, PAR2, ... or set pool_layout = "testdesign"'
        table.fault(None, None, f"if each row lists its own model's parameters from the left, {remedy}")
    return found


def _reads_by_position(table: PoolTable) -> bool:
    try:
        return not positional(replace(table, problems=[], roles={}), stated=True).table.problems
    except InputError:
        return False


def _one_of(table: PoolTable, names: tuple[str, ...]) -> int | None:
    present = [place for name in names if (place := table.find(name)) is not None]
    if len(present) > 1:
        first, second = map(table.written, present[:2])
        cause = f"the columns {first} and {second} name one parameter; if one is something else,"
        raise table.needs_mapping(f"{cause} {advice(second, 'attribute')}", present)
    return present[0] if present else None


def _check_header(
    table: PoolTable, places: dict[str, int | None], slopes: list[int], steps: list[int], has_offsets: bool
) -> None:
    table.use(places | {"id": table.find(*ITEM_ID), "model": table.find("model")})
    table.use({f"{stem}{n}": p for stem, ps in (("a", slopes), ("b", steps)) for n, p in enumerate(ps, 1)})
    has_b, causes = places["b"] is not None or bool(steps), {}
    if (d := table.find("d")) is not None and not (has_b and places["c"] is not None):
        choices = advice(table.written(d), "intercept", "upper")
        causes[d] = f"d may be an intercept or an upper asymptote; {choices}"
    table.classify_others(causes)
    if not has_b and places["intercept"] is None:
        raise table.needs_mapping(table.lacks("b, b1, intercept or PAR1"), table.having("attribute"))
    if has_b and places["intercept"] is not None:
        table.fault(None, places["intercept"], "give either difficulties or an intercept, not both")
    if has_offsets and (steps or places["b"] is None):
        table.fault(None, None, "distances from b need a column b, and no columns b1, b2, ...")
    if slopes and (places["a"] is not None or len(slopes) not in (1, len(steps))):
        table.fault(None, slopes[-1], "give one slope a, or a slope a1, a2, ... for each step b1, b2, ...")
    table.refuse()


def _check_models(found: Parameters) -> None:
    for parameter, surplus in (
        ("c", np.isin(found.model, ["1PL", "2PL"]) & (np.abs(found.c) > 0)),
        ("d", np.isin(found.model, ["1PL", "2PL", "3PL"]) & (np.abs(found.d - 1) > 0)),
        ("a", (found.model == "GR") & ((found.a != found.a[:, :1]) & ~np.isnan(found.a)).any(axis=1)),
    ):
        for item in np.flatnonzero(surplus):
            found.fault(item, parameter, f"this {parameter} does not fit the model {found.model[item]}")


def _infer_models(found: Parameters, model: str | None) -> None:
    several = (~np.isnan(found.b)).sum(axis=1) > 1
    if model is not None:
        found.model[several] = model_named(model)
        _check_models(found)
    elif several.any() and found.places["a"] is not None and found.a.shape[1] == 1:
        cause = "the steps may be graded-response thresholds or partial-credit steps"
        remedy = "add a column model with GR or GPC, or give --pool-model GR or GPC"
        raise found.table.error(f"{cause}; {remedy}", np.argmax(several))
    if found.places["a"] is not None:
        found.faults(np.isnan(found.a[:, 0]) & (found.model == ""), "a", "a is missing")
    found.faults(np.isnan(found.b).all(axis=1), "b", "b is missing")


def catsim_header(width: int, name: str) -> list[str]:
    """One column is b. More are a, b, c, d and the exposure rate, which is of no use here."""
    if not 1 <= width <= 5:
        raise InputError(
            Fault(f"without a header, the columns are catsim's a, b, c, d; there are {width}", name)
        )
    return ["b"] if width == 1 else ["a", "b", "c", "d", "exposure"][:width]


def shortirt_header(table: Table) -> list[str]:
    """Row names if there are any, then the slopes and the steps."""
    start = int(table.find(*ITEM_ID) == 0)
    steps, odd = divmod(len(table.header) - start, 2)
    if odd or not steps:
        raise table.error("shortIRT's polytomous table has as many slopes as steps")
    return table.header[:start] + [f"{stem}{n}" for stem in "ab" for n in range(1, steps + 1)]
