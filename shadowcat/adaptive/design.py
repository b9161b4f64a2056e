"""An adaptive test's pool, blueprint and settings."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from inspect import Parameter, Signature, signature
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.counts import NEVER_BANNED, ExposureState
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.multistage.checks import check_settings, panel_blueprint
from shadowcat.adaptive.multistage.panels import Panels
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.session import Session
from shadowcat.adaptive.shared_exposure import start_counted
from shadowcat.adaptive.stopping import ratio_test_of
from shadowcat.adaptive.warm_up import first_prices
from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.ordering import as_first_ordered
from shadowcat.blueprint.rules import Rule
from shadowcat.errors import InputError, refuse, unknown
from shadowcat.irt.estimators import MLEF, USUAL_FENCES
from shadowcat.irt.grid import Grid
from shadowcat.mip.conflicts.feasibility import require_feasible
from shadowcat.mip.model.forced import forced_columns
from shadowcat.named import Named, Short, describe
from shadowcat.pool.pool import Pool

# Saved tests hold a fingerprint of these. Any other setting is recorded only when it is changed from its
# default, so that a new setting leaves saved tests valid.
_ALWAYS_RECORDED = "selector estimator interim prior grid start_theta stop refresh exposure time_limit"
_NUMBERS: dict[type, type] = {float: Real, int: Integral}  # NumPy's numbers count too


@dataclass(frozen=True, eq=False, init=False)
class Design(Plan):
    """An adaptive test: the `pool` of items, the `blueprint` of rules, and the settings listed below.

    Making one checks it: bad settings raise InputError, and an impossible blueprint InfeasibleError.
    `length` replaces the blueprint's. With `stop`, the length is the maximum and `min_length` the minimum.
    With `panels`, it is a multistage test, whose every route must meet the blueprint.

    Example: `Design(pool, length=20, estimator="wle", exposure=0.25)`.
    """

    def __init__(
        self,
        pool: Pool,
        blueprint: Blueprint | Iterable[Rule] | None = None,
        *,
        length: int | None = None,
        min_length: int | None = None,
        panels: Panels | None = None,
        **settings: Any,
    ) -> None:
        refuse(unknown("setting", name, SETTINGS) for name in settings if name not in SETTINGS)
        settings["interim"] = settings.get("interim") or settings.get("estimator", Design.estimator)
        keep = partial(object.__setattr__, self)
        for name, field in SETTINGS.items():
            keep(name, _as_declared(name, settings.get(name, field.default), field.type))
        keep("pool", pool)
        keep("panels", panels)
        keep("routing_cuts", describe(self.routing_cuts))
        check_settings(
            panels, self.route_by, (n for n, f in SETTINGS.items() if getattr(self, n) != f.default)
        )
        if panels is not None:
            stated = Blueprint(blueprint or ())
            keep("_stated", {"blueprint": stated, "length": length})
            blueprint, length = panel_blueprint(pool, stated, length, panels), None
        keep("blueprint", _with_minimum(for_pool(pool, blueprint, length), min_length, bool(self.stop)))
        if not 0 <= self.shadow_gap <= 1:
            raise InputError(f"shadow_gap must be from 0 to 1, not {self.shadow_gap}")
        if not self.time_limit > 0:
            raise InputError(f"the time limit must be above 0 seconds, not {self.time_limit}")
        if self.refresh.policy == "passage" and not self.blueprint.uses_passages:
            raise InputError("refreshing after each passage needs a blueprint with passage rules")
        if self.item_times is not None and self.selector.target() is not None:
            raise InputError("a selector that aims at a target cannot be held to a testing time")
        ratio_test_of(self.stop)
        self.theta_grid.within(self.prior)
        if self.paths is None:  # a panel's routes are valid tests already
            self.check_feasible()
        self.selector.check(pool, self.program.longest)
        _ = self.blank_exposure  # worked out here once, and not again by each worker
        keep("selector", self.selector.fitted(self))

    def check_feasible(self) -> None:
        require_feasible(self.pool, self.blueprint, self.program)

    @cached_property
    def _forced(self) -> Bools:
        return forced_columns(self.program.model, self.program.n_binary, self.time_limit)

    def forced_items(self) -> list[str]:
        """The IDs of the items that are in every valid test, whose exposure nothing can lower."""
        return list(self.pool.ids[self._forced[: len(self.pool)]])

    @cached_property
    def blank_exposure(self) -> ExposureState:
        state = ExposureState.fresh(self.exposure, self.program)
        if self.exposure is not None:
            # The items of a forced passage cannot be banned through it.
            alone = np.flatnonzero(self._forced[state.draw_of])
            state.draw_of[alone] = alone
            # A ban on these could only be given up, or upset the field-test rotation.
            state.draw_of[self._forced[state.draw_of]] = NEVER_BANNED
            state.draw_of[np.flatnonzero(self.blueprint.unscored(self.pool))] = NEVER_BANNED
        return state

    def exposure_state(self, counts: ExposureState | None = None) -> ExposureState:
        """An empty exposure state for this design, or one with these counts if they fit it."""
        if not isinstance(counts, ExposureState | None):
            raise InputError(f"expected an exposure state, as read_exposure gives, not {counts!r}")
        state = self.blank_exposure if counts is None else self.blank_exposure.with_counts_of(counts)
        if self.exposure is not None and self.exposure.method == "price" and state.prices is None:
            return replace(state, prices=self._first_prices)
        return state

    def carry_exposure(self, counts: ExposureState) -> ExposureState:
        """The `counts` of a pool that has since gained or lost items, as an exposure state of this design."""
        return self.exposure_state(counts.with_columns_of(self.blank_exposure))

    @cached_property
    def _first_prices(self) -> Floats:
        """Only a state without prices needs these, so neither a worker nor a saved state pays for them."""
        return first_prices(self, self.blank_exposure)

    def replace(self, **changes: Any) -> "Design":
        """A design like this one, with some arguments changed."""
        settings = {name: getattr(self, name) for name in self.__dataclass_fields__}
        settings |= getattr(self, "_stated", {})  # a panel's rules, before they were fitted to its routes
        if "estimator" in changes and self.interim == self.estimator:
            del settings["interim"]
        if self.stop and "blueprint" not in changes:
            fewest, most = (int(bound) for bound in self.blueprint.total())
            if changes.get("stop", self.stop):
                settings["min_length"] = min(fewest, changes.get("length") or most)
            else:
                settings["length"] = most
        return Design(**settings | changes)

    def under_first_method(self) -> "Design":
        """For a test or a year that 0.1.0 saved. Its past is fixed, so it ends as it would have then.

        θ is cut at ±4, skips count towards the minimum length, and any estimate may stop a test or route.
        Only the last Order rule holds, within passages, and not for field-test items.
        """
        design, grid = copy.copy(self), self.grid or Grid()
        changes: dict[str, Any] = {"grid": grid, "theta_grid": grid, "first_method": True}
        changes["blueprint"] = as_first_ordered(self.blueprint)
        for name, estimator in ("estimator", self.estimator), ("interim", self.interim):
            if isinstance(estimator, MLEF) and estimator.fence_difficulty is None:
                changes[name] = replace(estimator, fence_difficulty=USUAL_FENCES)
        for name, value in changes.items():
            object.__setattr__(design, name, value)
        return design

    def settings(self) -> dict[str, Any]:
        """Every setting but the pool and the rules, as plain values."""
        fewest, most = self.blueprint.total()
        always = _ALWAYS_RECORDED.split()
        names = [name for name, f in SETTINGS.items() if name in always or getattr(self, name) != f.default]
        head = {"length": int(most), "min_length": int(fewest), "scaling": self.pool.items.scaling}
        names += [] if self.panels is None else ["panels"]
        return head | {name: describe(getattr(self, name)) for name in names}

    def batch(self, examinees: Examinees) -> Batch:
        """Begin the tests of several examinees at once, as a selector does to calibrate itself."""
        return Batch(self, examinees)

    def start(self, **examinee: Any) -> Session:
        """Begin one live test. Takes the arguments of `Session`.

        Under exposure control, tests with neither an `exposure` nor a `seed` share the design's own counts.
        """
        if self.exposure is not None and examinee.get("exposure") is None and examinee.get("seed") is None:
            return start_counted(self, examinee)
        return Session(self, **examinee)


SETTINGS = {field.name: field for field in fields(Design) if field.metadata}
# `help(Design)` shows each declared setting as an argument, and with its description.
Design.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
    list(signature(Design.__init__).parameters.values())[:-1]
    + [Parameter(name, Parameter.KEYWORD_ONLY, default=field.default) for name, field in SETTINGS.items()]
)
Design.__doc__ = f"{Design.__doc__}\n" + "".join(
    f"    `{name}`: {field.metadata['description']}\n" for name, field in SETTINGS.items()
)


def _as_declared(name: str, value: Any, hint: Any) -> Any:
    """The value in its declared type. It may be given as a part's name, in short, or as one of a list."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType) and inner[1:] == (NoneType,):
        return None if value is None else _as_declared(name, value, inner[0])
    if origin is tuple:
        entries = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(_as_declared(name, entry, inner[0]) for entry in entries)
    if origin is Annotated:
        hint, short = inner[:2]
        if isinstance(short, Short) and isinstance(value, _NUMBERS.get(short.given, short.given)):
            return short.makes(value)
    if isinstance(hint, type) and issubclass(hint, Named) and isinstance(value, str):
        return hint.of(value)
    if isinstance(hint, type) and not isinstance(value, _NUMBERS.get(hint, hint)):
        raise InputError(f"{value!r} is not a setting for `{name}`")
    return value


def _with_minimum(blueprint: Blueprint, min_length: int | None, can_stop: bool) -> Blueprint:
    fewest, most = (int(bound) for bound in blueprint.total())
    if min_length is None:
        return blueprint.with_length(max(fewest, 1) if fewest < most else 1, most) if can_stop else blueprint
    if not can_stop:
        raise InputError("a minimum length needs a rule to stop by, such as a standard error")
    if min_length not in range(1, most + 1):
        raise InputError(
            f"the minimum length, {min_length}, must be a whole number from 1 to the test length, {most}"
        )
    return blueprint.with_length(min_length, most)
