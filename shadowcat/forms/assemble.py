"""Fixed forms: one or several, a split pool, multistage panels, or a repair."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.rules import Rule
from shadowcat.blueprint.sequence import SequenceRules
from shadowcat.errors import InputError, refuse
from shadowcat.forms.balance import Balance
from shadowcat.forms.conversion import Converter, Method
from shadowcat.forms.differing import Form, differing_layout
from shadowcat.forms.inputs import (
    ANCHORS,
    WITHDRAWN,
    ExistingForms,
    ItemList,
    anchor_ids,
    excluded_by,
    forms_by_label,
    listed_rules,
    named_items,
    pool_and_rules,
)
from shadowcat.forms.layout import Layout
from shadowcat.forms.limits import Limits, whole_number
from shadowcat.forms.objectives import Numbers, Objective, objectives_of
from shadowcat.forms.panels import Panel, panel_layout
from shadowcat.forms.result import Assembly, audited_tables, changes_table, whole_tests
from shadowcat.forms.search.assembler import FormAssembler
from shadowcat.forms.search.repair import Repair, Revision
from shadowcat.forms.sequencing.choosing import choose_and_sequence
from shadowcat.forms.sequencing.sequencer import Sequencer
from shadowcat.forms.sharing import Sharing
from shadowcat.forms.splitting import split_layout
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.mip.model.system import Scope, System
from shadowcat.named import describe
from shadowcat.pool.pool import Pool
from shadowcat.scoring import ScoreScale

MAX_FORMS = 500


def assemble(
    pool: Pool | Any,
    blueprint: Iterable[Rule] | None = None,
    *,
    length: int | None = None,
    forms: int | Sequence[Form] | None = None,
    objective: Objective | str | Sequence[Objective | str] | None = None,
    theta: Numbers | None = None,
    max_overlap: int | None = None,
    max_uses: int | None = None,
    max_passage_uses: int | None = None,
    min_uses: int | None = None,
    min_passage_uses: int | None = None,
    anchors: ItemList = (),
    withdrawn: ItemList = (),
    sequence: SequenceRules = SequenceRules(),
    repair: ExistingForms | Assembly | Revision | None = None,
    split: int | None = None,
    balance: Iterable[str] | str = (),
    balance_within: Mapping[str, float] | None = None,
    equal_max_scores: bool = True,
    panel: Panel | None = None,
    conversion: Method = "eap",
    scale: ScoreScale | None = None,
    prior: Prior | None = None,
    grid: Grid | None = None,
    time_limit: float | None = None,
    gap: float | None = None,
    solver: str | None = None,
    export: str | Path | None = None,
    progress: Callable[[float, float], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Assembly:
    """Build as many matched `forms` as asked, one by default, that meet the `blueprint`.

    `pool` may also be a Design. `length` replaces the blueprint's. The default `objective` is information at
    `theta` = -1.2, 0 and 1.2; several objectives are summed. `forms` may also list a `Form` for each of
    several that differ. Matched forms get `equal_max_scores` wherever the pool allows.

    Two forms share at most `max_overlap` items. An item is in at most `max_uses` forms, and a passage in at
    most `max_passage_uses`. With neither of the first two, forms share as little as the pool allows.
    Each item is in at least `min_uses` forms, and each passage in at least `min_passage_uses`.
    `anchors` are in every form and `withdrawn` items in none; each is a list of IDs or a condition.
    `sequence` holds the rules on where items stand, such as a limit on runs of one key.

    `repair` takes existing forms and changes as few items as it can. `split` divides the whole pool into that
    many parts. Each form or part gets an even share of the columns and conditions in `balance`, and is
    within so many items of its share of those in `balance_within`. With a `panel`, `forms` counts panels
    and the blueprint holds for every route.

    Each form gets a table from raw score to θ. `conversion` is "eap", the summed-score EAP under `prior`;
    "tcc", the inverse test characteristic curve; or "none". A `scale` adds its scores and levels, and a
    `grid` fixes the range of θ.

    The search ends within the relative `gap` of the bound, or after `time_limit` seconds. Without a limit it
    also ends when it stalls, or after 60 s. Ctrl-C ends it and keeps the best forms. `solver` hands the whole
    model to a solver that PuLP finds, and `export` writes it as LP or MPS. `progress` is told the best value
    and the bound.

    `cancelled` is asked during the search, and ends it like Ctrl-C once it returns true.

    Raises `InfeasibleError` with the rules in conflict.

    Example: `sc.assemble(pool, blueprint, forms=3, theta=0, max_overlap=2).items`.
    """
    pool, rules = pool_and_rules(pool, blueprint)
    limits = Limits(max_overlap, max_uses, max_passage_uses, min_uses, min_passage_uses)
    shares = Balance.of(balance, balance_within)
    differing, count = (
        (forms, None) if isinstance(forms, Sequence) and not isinstance(forms, str) else (None, forms)
    )
    converter = Converter(conversion, scale, prior, grid).for_pool(pool)
    refuse(_faults(time_limit, gap))
    if split is not None and (forms is not None or panel is not None or repair is not None or limits.caps):
        raise InputError(
            "a split sets the number of parts and their overlap: drop forms, panel, repair and caps"
        )
    if panel is not None and (sequence.positions or sequence.anchor_drift is not None):
        raise InputError("positions and anchor_drift apply to forms, not to the modules of a panel")
    if shares and panel is not None:
        raise InputError("balance applies to forms and splits; for a panel, add Number rules to its modules")
    if differing is not None and (panel is not None or repair is not None):
        raise InputError("forms that differ cannot be panels, or be repaired together")

    old = None if repair is None else forms_by_label(repair)
    gone = {name for ids in (old or {}).values() for name in ids if name not in pool.attributes.row_of}
    withdrawn = named_items(pool, withdrawn)
    refuse(
        f"item {name} of the forms is not in the pool; if it has left, list it as withdrawn"
        for name in sorted(gone.difference(withdrawn))
    )
    named = {
        ANCHORS: anchor_ids(pool, anchors, sequence),
        WITHDRAWN: list(pool.ids[pool.mask(name for name in withdrawn if name not in gone)]),
    }
    if min_uses and length is None and panel is None and rules.total().ub == np.inf:
        rules = rules.with_length(max(int(rules.total().lb), 1), len(pool))  # the forms share out the pool
    if length is not None or (panel is None and differing is None and (split is None or rules.rules)):
        rules = for_pool(pool, rules, length)
    rules = Blueprint([*rules, *listed_rules(pool, **named)])

    objectives, labels = objectives_of(objective, theta, pool), _labels(count, split, old, panel)
    if split is not None:
        layout = split_layout(pool, rules, labels, None if objective is None else objectives, theta, shares)
    elif panel is not None:
        layout = panel_layout(pool, rules, panel, labels, objectives)
    elif differing is not None:
        layout = differing_layout(pool, rules, differing, objectives, shares, min_uses)
    else:
        rules = Blueprint([*rules, *shares.for_forms(pool, rules, len(labels), min_uses)])
        layout = Layout(System(pool, (Scope(rules),)), labels, (objectives,))

    earlier = None if old is None else _positions(layout, old)
    assembler = FormAssembler(
        layout, limits, None, time_limit, gap, solver, export, equal_max_scores and split is None
    )

    def choose(narrowed: Layout) -> Floats:
        assembler.layout = narrowed
        assembler.repair = None if earlier is None else Repair(narrowed, earlier, repair)
        return assembler.solve(progress, cancelled)

    # A repair moves no anchor unless it is told to.
    aligned = panel is None and (old is None or sequence.anchor_drift is not None)
    sequencer = Sequencer(pool, sequence, pool.index(named[ANCHORS] if aligned else []))
    x, built, remarks = choose_and_sequence(layout, sequencer, choose, earlier)
    # The search has checked the limits, but not between forms that differ.
    audited = Limits() if differing is None else limits
    sharing = Sharing(pool, audited, pool.mask(named[ANCHORS]), sequence, excluded_by(pool, rules))
    tables = audited_tables(layout, x, built, sharing)
    if panel is not None:
        tables["forms"]["stage"] = tables["forms"]["module"].map({m.name: m.stage for m in panel.modules})
    tables |= converter.tables(pool, rules.unscored(pool), whole_tests(layout, built))
    points = pool.points * ~rules.unscored(pool)
    settings = {
        "forms": len(differing or labels),
        "kind": layout.noun,
        "length": None if (most := rules.total()[1]) == np.inf else int(most),
        "scaling": pool.scaling,
        "objective": layout.objectives[0]
        if len(layout.delivered) == 1 and panel is None
        else dict(zip(layout.system.blocks, layout.objectives, strict=True)),
        "sense": "minimise" if layout.minimises else "maximise",
        **vars(limits),
        **named,
        **({} if sequence == SequenceRules() else {"sequence": sequence}),
        "balance": shares.even,
        **({"balance_within": shares.within} if shares.within else {}),
        **({} if differing is None else {"differing": True}),
        "routes": None if panel is None else [route.modules for route in panel.routes],
        **_route_settings(layout, panel),
        **converter.settings(),
        **assembler.settings(),
    }
    result = Assembly(
        *assembler.outcome(),
        **tables,
        notes=(*assembler.notes(x), *remarks),
        settings=describe(settings),
        max_scores={label: int(points[items].sum()) for label, items in built.items()},
    )
    if result.status == "within tolerance" and not result.targets_met:
        result = replace(result, status="optimal")  # only some of the targets are within theirs
    result = replace(result, blueprint=rules) if layout.noun == "form" and differing is None else result
    return result if old is None else replace(result, changes=changes_table(old, result.forms))


def _route_settings(layout: Layout, panel: Panel | None) -> dict[str, Any]:
    aims = {layout.system.scopes[n].name: own for n, own in layout.route_objectives.items()}
    settings: dict[str, Any] = {"route_objective": aims} if aims else {}
    if panel is not None and panel.routing_cuts:
        settings |= {"routing_cuts": panel.routing_cuts, "routing_tolerance": panel.routing_tolerance}
    return settings


def _faults(time_limit: Any, gap: Any) -> Iterable[str]:
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) > 0):
        yield f"the time limit must be above 0 seconds, not {time_limit!r}"
    if gap is not None and not (isinstance(gap, Real) and 0 <= float(gap) < 1):
        yield f"the gap must be at least 0 and below 1, not {gap!r}"


def _labels(
    forms: int | None, split: int | None, old: dict[Any, list[str]] | None, panel: Panel | None
) -> tuple[Any, ...]:
    if split is not None:
        count = whole_number("split", split, 2)
    else:
        count = 1 if forms is None else whole_number("forms", forms, 1)
    labels: Sequence[Any] = range(1, count + 1)
    if old is not None:
        labels = list(old)
        if panel is not None:
            labels = range(1, max(len(old) // len(panel.modules), 1) + 1)
        if forms not in (None, len(labels)):
            raise InputError(f"there are {len(labels)} forms to repair, not {forms}")
    if len(labels) > MAX_FORMS:
        raise InputError(f"at most {MAX_FORMS} forms can be built at once, not {len(labels)}")
    return tuple(labels)


def _positions(layout: Layout, old: dict[Any, list[str]]) -> dict[Any, Ints]:
    wanted = [layout.label(copy, block) for copy in range(len(layout.labels)) for block in layout.delivered]
    if set(wanted) != set(old):
        raise InputError(f"the forms to repair must be the panels' modules: {', '.join(wanted)}")
    row_of = layout.system.pool.attributes.row_of
    return {
        label: np.array([row_of.get(name, -1) for name in dict.fromkeys(ids)]) for label, ids in old.items()
    }
