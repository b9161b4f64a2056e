"""An adaptive test's pool, blueprint and settings."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import NEVER_BANNED, ExposureState
from shadowcat.adaptive.loop.batch import Batch
from shadowcat.adaptive.plan import Plan
from shadowcat.adaptive.refresh import Refresh
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.information import MaxInfo
from shadowcat.adaptive.session import Session
from shadowcat.adaptive.shared_exposure import start_counted
from shadowcat.adaptive.starts import FixedStart, Start
from shadowcat.adaptive.stopping import Stopper
from shadowcat.adaptive.warm_up import first_prices
from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.blueprint.ordering import as_first_ordered
from shadowcat.blueprint.rules import Rule
from shadowcat.errors import InputError
from shadowcat.irt.estimators import EAP, MLEF, USUAL_FENCES, Estimator
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Normal, Prior
from shadowcat.mip.conflicts.feasibility import require_feasible
from shadowcat.mip.model.forced import forced_columns
from shadowcat.named import describe
from shadowcat.pool.pool import Pool

_KINDS: dict[str, Any] = {
    "prior": Prior,
    "grid": Grid | None,
    "start_theta": Start | None,
    "refresh": Refresh,
    "exposure": ExposureControl | None,
}


@dataclass(frozen=True, eq=False, init=False)
class Design(Plan):
    """Making one checks it: bad settings raise InputError, and an impossible blueprint InfeasibleError.

    `length` replaces the blueprint's. With `stop`, the length is the maximum and `min_length` the minimum.
    `estimator` gives the final estimate, and the interim ones too unless `interim` is set.
    `grid` fixes the θ range, which is otherwise the whole line.
    `start` defaults to the prior mean. `time_limit` is the seconds that one shadow test may take.
    """

    def __init__(
        self,
        pool: Pool,
        blueprint: Blueprint | Iterable[Rule] | None = None,
        *,
        length: int | None = None,
        min_length: int | None = None,
        selector: Selector | str = MaxInfo(),
        estimator: Estimator | str = EAP(),
        interim: Estimator | str | None = None,
        prior: Prior = Normal(),
        grid: Grid | None = None,
        start_theta: Start | float | None = None,
        stop: Stopper | Iterable[Stopper] = (),
        refresh: Refresh | str = Refresh(),
        exposure: ExposureControl | float | None = None,
        time_limit: float = 60.0,
    ) -> None:
        stoppers = tuple(
            map(Stopper.of, stop if isinstance(stop, Iterable) and not isinstance(stop, str) else [stop])
        )
        vars(self).update(
            pool=pool,
            blueprint=_with_minimum(for_pool(pool, blueprint, length), min_length, bool(stoppers)),
            selector=Selector.of(selector),
            estimator=Estimator.of(estimator),
            interim=Estimator.of(interim or estimator),
            prior=prior,
            grid=grid,
            start_theta=FixedStart(start_theta) if isinstance(start_theta, int | float) else start_theta,
            stop=stoppers,
            refresh=Refresh(refresh) if isinstance(refresh, str) else refresh,
            exposure=ExposureControl(exposure) if isinstance(exposure, int | float) else exposure,
            time_limit=time_limit,
        )
        if not time_limit > 0:
            raise InputError(f"the time limit must be above 0 seconds, not {time_limit}")
        for name, kind in _KINDS.items():
            if not isinstance(getattr(self, name), kind):
                raise InputError(f"{getattr(self, name)!r} is not a setting for `{name}`")
        if self.refresh.policy == "passage" and not self.blueprint.uses_passages:
            raise InputError("refreshing after each passage needs a blueprint with passage rules")
        self.theta_grid.within(prior)
        self.check_feasible()
        self.selector.check(pool, self.program.longest)
        _ = self._fresh_exposure  # worked out here once, and not again by each worker
        vars(self)["selector"] = self.selector.fitted(self)

    def check_feasible(self) -> None:
        require_feasible(self.pool, self.blueprint, self.program)

    @cached_property
    def _forced(self) -> Bools:
        return forced_columns(self.program.model, self.program.n_binary, self.time_limit)

    def forced_items(self) -> list[str]:
        """The IDs of the items that are in every valid test, whose exposure nothing can lower."""
        return list(self.pool.ids[self._forced[: len(self.pool)]])

    @cached_property
    def _fresh_exposure(self) -> ExposureState:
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
        state = self._fresh_exposure if counts is None else self._fresh_exposure.with_counts_of(counts)
        if self.exposure is not None and self.exposure.method == "price" and state.prices is None:
            return replace(state, prices=self._first_prices)
        return state

    @cached_property
    def _first_prices(self) -> Floats:
        """Only a state without prices needs these, so neither a worker nor a saved state pays for them."""
        return first_prices(self, self._fresh_exposure)

    def replace(self, **changes: Any) -> "Design":
        """A design like this one, with some arguments changed."""
        settings = {name: getattr(self, name) for name in self.__dataclass_fields__}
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
        names = [name for name in self.__dataclass_fields__ if name not in ("pool", "blueprint")]
        head = {"length": int(most), "min_length": int(fewest), "scaling": self.pool.items.scaling}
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
