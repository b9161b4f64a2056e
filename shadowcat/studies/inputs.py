"""What a study file describes, without running it."""

from functools import cached_property
from pathlib import Path
from typing import Any

from shadowcat.adaptive.design import Design
from shadowcat.blueprint.blueprint import Blueprint, for_pool
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.reader import read_study


class StudyInputs:
    """The `pool`, `blueprint` and adaptive `design` of the study file at `path`, as `simulate` reads them.

    `overrides` are study keys, which replace the file's. The file needs no `out` and no examinees, and
    nothing is written. Each part is read at its first use, so an infeasible study still shows its pool.

    Example:
        session = sc.studies.StudyInputs("study.toml", length=20).design.start()
    """

    def __init__(self, path: str | Path | None, **overrides: Any) -> None:
        self._study: Any = read_study("simulate", path, **{"out": Path()} | overrides)

    @cached_property
    def pool(self) -> Pool:
        return self._study.read_pool()

    @cached_property
    def blueprint(self) -> Blueprint:
        """The rules, with the test length, the anchors and the withdrawn items."""
        return for_pool(self.pool, self._study.read_blueprint(self.pool), self._study.length)

    @cached_property
    def design(self) -> Design:
        rules = self._study.read_blueprint(self.pool)
        return Design(self.pool, rules, length=self._study.length, **self._study.design_arguments())
