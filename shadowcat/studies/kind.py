"""What a kind of study gives the pipeline, and what it gets."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, NamedTuple

from shadowcat.io.checkpoints import Checkpoint
from shadowcat.studies.monitor import Monitor


class SummaryTable(NamedTuple):
    """A table of a study's summary. Without a `header`, each of its `rows` is a label and a value.

    Example: `SummaryTable(["form", "items"], [[1, 30], [2, 30]])`
    """

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


Block = str | SummaryTable


def facts(values: Mapping[str, Any]) -> SummaryTable:
    """Labels and their values, without those that are None."""
    return SummaryTable((), [row for row in values.items() if row[1] is not None])


@dataclass(frozen=True)
class Context:
    """What a run has besides its settings."""

    monitor: Monitor
    overrides: Mapping[str, Any]  # the settings that did not come from the study file
    overwrite: bool = False
    checkpoint: Checkpoint | None = None

    @property
    def store(self) -> Checkpoint:
        assert self.checkpoint is not None, "the kind must be declared as checkpointed"
        return self.checkpoint


@dataclass(frozen=True)
class Product:
    """What a run has made, for the pipeline to save and report."""

    result: Any
    files: Mapping[str, str] = field(default_factory=dict)  # text to save with the tables, by file name
    advice: Callable[[set[str] | None], Any] | None = None  # pool advice, from the IDs of the items used
    remarks: Sequence[Block] = ()  # the summary's opening, for a kind that saves no results to summarize


@dataclass(frozen=True)
class Kind:
    """A kind of study. A finished run is summarized from its saved tables and summary alone."""

    run: Callable[[Any, Context], Product]  # given the settings; reads the inputs and does the work
    summarize: Callable[[Any, Any], list[Block]]  # given the settings and the result
    passed: Callable[[Any], bool] = lambda result: True  # False if it is infeasible or breaks a hard rule
    tables: Collection[str] = ()  # all that it may save; with none, it has no folder of results
    checkpointed: bool = False
    reported: bool = True
    companion: Callable[[Any, Any], None] | None = None  # saves a plot or a workbook of a result in a folder
    inputs: Callable[[Any], Any] = lambda study: study  # the settings as the summary records them


def figure(value: float | None) -> str:
    return f"{value:.6g}" if value is not None and isfinite(value) else "none yet"


def warning_lines(summary: Mapping[str, Any]) -> list[str]:
    return [f"warning: {warning}" for warning in summary["warnings"]]


def no_rule_broken(result: Any) -> bool:
    return not result.summary()["statistics"]["broken_rules"]
