"""The part of a design that the test loop reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.lengths import Lengths
from shadowcat.adaptive.multistage.panels import Panels
from shadowcat.adaptive.multistage.paths import Paths
from shadowcat.adaptive.refresh import Refresh
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.selectors.information import MaxInfo
from shadowcat.adaptive.starts import FixedStart, Start
from shadowcat.adaptive.stopping import Stopper
from shadowcat.adaptive.testing_time import TestingTime
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rule_base import Bounds
from shadowcat.blueprint.rules import Average
from shadowcat.blueprint.shares import Share
from shadowcat.blueprint.stages import RoutingCuts
from shadowcat.irt.estimators import EAP, Estimator
from shadowcat.irt.grid import Grid, OpenGrid
from shadowcat.irt.priors import Normal, Prior
from shadowcat.irt.response_times import ItemTimes
from shadowcat.mip.model.program import Program, compile_blueprint
from shadowcat.named import Short, setting
from shadowcat.pool.pool import Pool


@dataclass(frozen=True, eq=False, init=False)
class Plan(ABC):
    """The settings of an adaptive test. The loop reads a Plan; `Design` is a Plan that also runs the loop."""

    pool: Pool
    blueprint: Blueprint
    panels: Panels | None = None
    selector: Selector = setting(
        "How items are chosen: max-info (the default), urry, random, randomesque, loft, ...",
        MaxInfo(),
        usual=True,
    )
    estimator: Estimator = setting(
        "How θ is estimated: eap (the default), map, mle, mlef, wle, summed-eap, eb or fb.", EAP(), usual=True
    )
    interim: Estimator = setting("The estimator during the test, if it is another.")
    prior: Prior = setting("The prior of θ: normal, uniform or density. Default: N(0, 1).", Normal())
    grid: Grid | None = setting("Fixed θ points: low, high and size. Default: the whole line.")
    start_theta: Annotated[Start, Short(float, FixedStart)] | None = setting(
        "Where θ starts: a number, normal or uniform. Default: the prior mean.", title="Starting θ"
    )
    stop: tuple[Stopper, ...] = setting(
        "Rules that end a test early: se, classification, sprt, glr or all.", ()
    )
    refresh: Annotated[Refresh, Short(str, Refresh)] = setting(
        "When the shadow test is assembled again. Default: before every item.", Refresh()
    )
    exposure: Annotated[ExposureControl, Short(float, ExposureControl)] | None = setting(
        "Exposure control: the highest rate, or all of its settings."
    )
    testing_time: Annotated[TestingTime, Short(float, TestingTime)] | None = setting(
        "The examinee's time: a limit in seconds, or that with the risk and the response-time model."
    )
    time_limit: float = setting("The seconds that one shadow test may take. Default: 60.", 60.0)
    shadow_gap: float = setting(
        "The share of its value by which a shadow test may miss the best. Default: 0.", 0.0
    )
    route_by: Literal["information", "number-correct"] = setting(
        "How a panel picks the next module: information (the default) or number-correct.", "information"
    )
    routing_cuts: RoutingCuts | None = setting(
        "A panel's θ cuts by stage, as [[0], [-0.5, 0.5]]. Default: where the modules' information crosses."
    )
    first_method = False  # see `under_first_method`

    @cached_property
    def program(self) -> Program:
        return compile_blueprint(self.pool, self.blueprint)

    @cached_property
    def length_bounds(self) -> Bounds:
        """The fewest and the most scored items."""
        return self.blueprint.total()

    @cached_property
    def paths(self) -> Paths | None:
        """The ways through the `panels`, if this is a multistage test."""
        if self.panels is None:
            return None
        return Paths(self.pool, self.blueprint.unscored(self.pool), self.panels, self.routing_cuts)

    @cached_property
    def lengths(self) -> Lengths | None:
        """The program of each length, where shares or a clock need the length settled before a solve."""
        fewest, most = self.length_bounds
        timed = self.testing_time is not None and fewest < most
        has_means = any(isinstance(rule, Share | Average) for rule in self.blueprint.active)
        if self.panels or not (timed or has_means):
            return None
        lengths = Lengths(self.pool, self.blueprint, self.program)
        return lengths if timed or lengths.has_shares else None

    @cached_property
    def item_times(self) -> ItemTimes | None:
        return None if self.testing_time is None else self.testing_time.item_times(self.pool)

    @cached_property
    def theta_grid(self) -> Grid:
        """The points on which likelihoods are kept: `grid`, or points that fit the pool and the prior."""
        length = int(min(self.length_bounds.ub, len(self.pool)))
        return self.grid or OpenGrid.around(self.pool.items, self.prior, length)

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Every setting but the pool and the rules, as plain values."""

    @property
    @abstractmethod
    def blank_exposure(self) -> ExposureState:
        """An exposure state with no counts, and no prices yet."""

    @abstractmethod
    def exposure_state(self, counts: ExposureState | None = None) -> ExposureState:
        """An empty exposure state for these settings, or one with these counts if they fit."""

    @abstractmethod
    def replace(self, **changes: Any) -> "Plan":
        """These settings, with some of them changed."""
