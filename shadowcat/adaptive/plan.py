"""The part of a design that the test loop reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from shadowcat.adaptive.exposure.control import ExposureControl
from shadowcat.adaptive.exposure.counts import ExposureState
from shadowcat.adaptive.refresh import Refresh
from shadowcat.adaptive.selectors.base import Selector
from shadowcat.adaptive.starts import Start
from shadowcat.adaptive.stopping import Stopper
from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.irt.estimators import Estimator
from shadowcat.irt.grid import Grid, OpenGrid
from shadowcat.irt.priors import Prior
from shadowcat.mip.model.program import Program, compile_blueprint
from shadowcat.pool.pool import Pool


@dataclass(frozen=True, eq=False, init=False)
class Plan(ABC):
    """The settings of an adaptive test. The loop reads a Plan; `Design` is a Plan that also runs the loop."""

    pool: Pool
    blueprint: Blueprint
    selector: Selector
    estimator: Estimator
    interim: Estimator
    prior: Prior
    grid: Grid | None
    start_theta: Start | None
    stop: tuple[Stopper, ...]
    refresh: Refresh
    exposure: ExposureControl | None
    time_limit: float
    first_method = False  # see `under_first_method`

    @cached_property
    def program(self) -> Program:
        return compile_blueprint(self.pool, self.blueprint)

    @cached_property
    def theta_grid(self) -> Grid:
        """The points on which likelihoods are kept: `grid`, or points that fit the pool and the prior."""
        return self.grid or OpenGrid.around(self.pool.items, self.prior)

    @abstractmethod
    def exposure_state(self, counts: ExposureState | None = None) -> ExposureState:
        """An empty exposure state for these settings, or one with these counts if they fit."""
