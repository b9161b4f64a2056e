"""Where a simulation's response times come from: a record, or the examinee's true speed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shadowcat.adaptive.plan import Plan
from shadowcat.arrays import Floats, Ints, RowWise
from shadowcat.errors import InputError, refuse
from shadowcat.irt.response_times import ItemTimes
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams


@dataclass(frozen=True, eq=False)
class Pace(RowWise):
    items: ItemTimes
    streams: Streams
    true_speed: Floats  # NaN where it is known only from the record
    speed: Floats  # at which times are drawn
    recorded: Floats | None  # (examinees, items), with NaN where there is none

    def seconds(self, rows: Ints, item: Ints) -> Floats:
        """A draw belongs to the examinee and the item, so every design meets the same times."""
        normal = self.streams.take(rows).fork("seconds", item).normal(1)[:, 0]
        drawn = self.items.draw(item, self.speed[rows], normal)
        if self.recorded is None:
            return drawn
        return np.where(np.isnan(self.recorded[rows, item]), drawn, self.recorded[rows, item])


def pace_of(design: Plan, people: dict[str, Any], streams: Streams, recorded: Floats | None) -> Pace | None:
    """Speed is the cohort's `true_speed`, or else what the recorded times show, or else drawn."""
    settings, items = design.testing_time, design.item_times
    if settings is None or items is None:
        return None
    mean, sd = design.prior.moments()
    standard, own = (people["true_theta"] - mean) / sd, streams.fork("speed").normal(1)[:, 0]
    tied = settings.correlation * standard + np.sqrt(1 - settings.correlation**2) * own
    true = speed = settings.speed_mean + settings.speed_sd * np.where(np.isnan(tied), own, tied)
    if recorded is not None:
        every = np.arange(len(design.pool))[None]
        shown = items.speed(every, recorded, settings.speed_mean, settings.speed_sd)[0]
        timed = (recorded > 0).any(axis=1)
        true, speed = np.where(timed, np.nan, true), np.where(timed, shown, speed)
    if "true_speed" in people:
        given = people["true_speed"]
        true, speed = (np.where(np.isnan(given), other, given) for other in (true, speed))
    return Pace(items, streams, true, speed, recorded)


def recorded_seconds(pool: Pool, times: Any) -> tuple[Any, Floats]:
    """The labels, and the seconds shaped (examinees, pool items), of a table laid out as responses are."""
    if not isinstance(times, pd.DataFrame) or times.empty:
        raise InputError("response times are a table with a row an examinee, and item IDs as its columns")
    table = times.set_index("examinee") if "examinee" in times else times
    plain = table.index.equals(pd.RangeIndex(len(table))) and table.index.name is None
    labels = np.arange(1, len(table) + 1) if plain else table.index.to_numpy()
    refuse(f"examinee {name} has two rows of response times" for name in labels[table.index.duplicated()])
    refuse(f"item {name} has two columns of times" for name in table.columns[table.columns.duplicated()])
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    refuse(
        f"examinee {labels[row]}, item {table.columns[column]}: "
        f"a response time must be 0 seconds or more, not {table.iloc[row, column]}"
        for row, column in np.argwhere(table.notna().to_numpy() & ~(np.isfinite(values) & (values >= 0)))
    )
    seconds = np.full((len(table), len(pool)), np.nan)
    seconds[:, pool.index(table.columns)] = values
    return labels, seconds
