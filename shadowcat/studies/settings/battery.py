"""The settings of `shadowcat battery`."""

from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

from pydantic import FiniteFloat, PositiveInt

from shadowcat.adaptive.battery import Battery
from shadowcat.adaptive.design import Design
from shadowcat.errors import InfeasibleError, InputError, refuse
from shadowcat.io.examinees import read_thetas
from shadowcat.named import REQUIRED, setting
from shadowcat.studies.settings.adaptive import (
    AdaptiveSettings,
    ExamineeSettings,
    ScoreReportSettings,
    SubscoreSettings,
)
from shadowcat.studies.settings.base import ReportSettings, StudyPath, Text
from shadowcat.studies.settings.design import DesignStudy, PoolFormat


class DomainStudy(SubscoreSettings, DesignStudy, AdaptiveSettings):
    """One [[domain]] table. What it leaves out, it takes from the battery's own keys."""

    name: Text = setting("The domain's name.", REQUIRED)

    def written(self) -> dict[str, Any]:
        return {key: value for key, value in self if key in self.model_fields_set}


class BatteryStudy(ScoreReportSettings, ReportSettings, AdaptiveSettings, ExamineeSettings, PoolFormat):
    domain: tuple[DomainStudy, ...] = setting(
        "The domains in order, each with its name, its pool and any settings of its own.",
        (),
        usual=True,
        options=(),
    )
    correlations: FiniteFloat | tuple[tuple[FiniteFloat, ...], ...] = setting(
        "Of θ between the domains: one number, or a matrix in their order.", 0.0, usual=True
    )
    length: PositiveInt | None = setting("The test length of each domain that sets none.", usual=True)
    thetas: StudyPath | None = setting(
        "True θ, in a column named after each domain.", usual=True, title="Examinee table"
    )
    responses: StudyPath | None = setting("Recorded responses to all the domains, to replay.", usual=True)

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        """The settings, then each domain's files, so that a run protects and fingerprints those too."""
        yield from ((key, getattr(self, key)) for key in type(self).model_fields if key != "domain")
        yield "domain", [domain.written() for domain in self.domain]
        paths = dict.fromkeys(
            value for domain in self.domain for _, value in domain if isinstance(value, Path)
        )
        yield from ((f"file {number}, {path.name}", path) for number, path in enumerate(paths, start=1))

    def read_battery(self) -> Battery:
        if len(self.domain) < 2:
            raise InputError("a battery needs at least 2 [[domain]] tables in the study file")
        counts = Counter(domain.name for domain in self.domain)
        refuse(f"{count} domains are called {name}" for name, count in counts.items() if count > 1)
        shared = self.given(*self.model_fields_set & DomainStudy.model_fields.keys())
        domains = {d.name: d.model_copy(update=shared | d.overriding(d.written())) for d in self.domain}
        return Battery(
            {name: _design(domain) for name, domain in domains.items()},
            self.correlations,
            scale={name: domain.scale for name, domain in domains.items()},
            subscores={name: domain.subscores for name, domain in domains.items()},
        )

    def cohort_arguments(self, battery: Battery) -> dict[str, Any]:
        """The keyword arguments of `simulate_battery` that say who is tested."""
        if (self.examinees is None) == (self.thetas is None and self.responses is None):
            raise InputError("give either --examinees, or --thetas or --responses")
        cohort: dict[str, Any] = {"examinees": self.examinees}
        if self.thetas is not None:
            cohort["thetas"] = read_thetas(self.thetas, required=False)
        if self.responses is not None:
            cohort["responses"] = self.read_recorded(self.responses, battery.pool, self.groups)
        return cohort


def _design(domain: DomainStudy) -> Design:
    try:
        pool = domain.read_pool()
        return Design(pool, domain.read_blueprint(pool), length=domain.length, **domain.design_arguments())
    except InputError as error:
        raise InputError(*(f"domain {domain.name}: {problem}" for problem in error.problems)) from None
    except InfeasibleError as error:
        raise InfeasibleError(f"domain {domain.name}: {error}", error.rules) from None
