"""Who is tested: true θ or recorded responses, and what is known of each examinee beforehand."""

import hashlib
import re
import secrets
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shadowcat.adaptive.design import Design
from shadowcat.adaptive.examinees import Examinees
from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.named_items import entries, named_mask
from shadowcat.errors import Fault, InputError, refuse
from shadowcat.irt.priors import Normal, Prior
from shadowcat.irt.responses import MISSING
from shadowcat.pool.pool import Pool
from shadowcat.simulation.administer import Respondents
from shadowcat.simulation.carried import with_carried
from shadowcat.simulation.people import LISTS, NUMBERS, People, only_numbered, require_one_source
from shadowcat.simulation.recorded import carried_columns, score_matrix
from shadowcat.simulation.response_times import pace_of, recorded_seconds
from shadowcat.streams import Streams

COLUMNS = ("examinee", "true_theta", "start_theta", "prior_mean", "prior_sd", "true_speed", *LISTS)


def chosen_seed(seed: int | None) -> int:
    """The seed given, or a new one."""
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
    return int(seed)


@dataclass(frozen=True, eq=False)
class Cohort:
    """`people` has `examinee` and `true_theta`, any of the other COLUMNS, and the user's own."""

    seed: int
    people: pd.DataFrame
    scores: Ints | None = None  # (examinees, items), to replay
    seconds: Floats | None = None  # likewise

    @classmethod
    def of(
        cls,
        pool: Pool,
        seed: int,
        examinees: int | None = None,
        thetas: ArrayLike | pd.DataFrame | None = None,
        responses: ArrayLike | pd.DataFrame | None = None,
        population: Prior | None = None,
    ) -> "Cohort":
        require_one_source(examinees, thetas, responses)
        if population is not None and examinees is None:
            raise InputError("a population goes with a number of examinees, not with thetas or responses")
        if examinees is not None:
            thetas = draw_thetas(population or Normal(), Streams.of(seed, np.arange(examinees)))
        if responses is None:
            return cls(seed, _people(pool, thetas, replay=False).table)
        labels, scores = score_matrix(pool, responses)
        people = _people(pool, pd.DataFrame({"examinee": labels}) if thetas is None else thetas, replay=True)
        if not only_numbered(labels):
            people = people.named_after(labels)
        in_order = people.table.iloc[np.argsort(people.rows_in(labels))]
        own = carried_columns(pool, responses)
        # A column beside the responses is only carried, even under a name that steers a test.
        own = own.rename(columns={name: f"input_{name}" for name in COLUMNS})
        table = in_order.reset_index(drop=True)
        return cls(seed, with_carried(table, own) if own.size else table, scores)

    def with_times(self, pool: Pool, times: pd.DataFrame) -> "Cohort":
        """With recorded response times. A cohort that has no labels of its own takes theirs."""
        labels, seconds = recorded_seconds(pool, times)
        people = People.of(self.people, re.compile("examinee")).named_after(labels)
        return replace(self, people=people.table, seconds=seconds[people.rows_in(labels, "response times")])

    def __len__(self) -> int:
        return len(self.people)

    def digest(self) -> str:
        digest = hashlib.sha256(repr(list(self.people)).encode())
        digest.update(pd.util.hash_pandas_object(self.people, index=False).to_numpy().tobytes())
        digest.update(b"" if self.scores is None else np.ascontiguousarray(self.scores).data)
        digest.update(b"" if self.seconds is None else np.ascontiguousarray(self.seconds).data)
        return digest.hexdigest()

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """As arrays, since a table takes as long to slice as a small batch takes to set up."""
        return {name: self.people[name].to_numpy() for name in COLUMNS if name in self.people}

    def batch(self, design: Design, rows: range, first_index: int = 0) -> tuple[Examinees, Respondents]:
        """`first_index` is the number of examinees whom earlier runs have tested."""
        people = {name: column[rows.start : rows.stop] for name, column in self._columns.items()}
        index = np.arange(rows.start, rows.stop)
        scores = None if self.scores is None else self.scores[rows.start : rows.stop]
        excluded, avoided = (_masks(design.pool, people[name]) if name in people else None for name in LISTS)
        if scores is not None and (missing := scores == MISSING).any():
            avoided = missing if avoided is None else avoided | missing
        start = people.get("start_theta")
        streams, prior = Streams.of(self.seed, index), _priors(people, design.prior)
        labels = people["examinee"]
        examinees = Examinees(streams, index + first_index, start, prior, excluded, avoided, labels=labels)
        seconds = None if self.seconds is None else self.seconds[rows.start : rows.stop]
        pace = pace_of(design, people, streams, seconds)
        return examinees, Respondents(people["true_theta"], scores, pace)


def draw_thetas(population: Prior, streams: Streams) -> Floats:
    streams = streams.fork("true theta")
    if isinstance(population, Normal):
        return population.mean + population.sd * streams.normal(1)[:, 0]
    points = np.linspace(max(population.support[0], -100), min(population.support[1], 100), 20_001)
    density = np.exp(population.log_density(points[None])[0])
    below = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return np.interp(streams.uniform(1)[:, 0], below / below[-1], points)


def _people(pool: Pool, thetas: Any, replay: bool) -> People:
    """Checked, with floats in the columns of numbers and tuples in the lists of IDs and conditions."""
    if not isinstance(thetas, pd.DataFrame):
        if np.ndim(thetas) != 1:
            raise InputError("thetas must be a list of numbers, or a table with a true_theta column")
        thetas = pd.DataFrame({"true_theta": np.asarray(thetas)})
    people = People.of(thetas, re.compile("|".join(COLUMNS)))
    table = people.table
    if not (replay or "true_theta" in people.given):
        raise InputError(Fault("needs a true_theta column", people.source))
    # A misspelt column would otherwise be carried along as the user's own, and do nothing.
    refuse(
        Fault(
            f"did you mean {close[0]}? Rename it, or give it a more distinct name", people.source, column=name
        )
        for name in people.given
        if name not in COLUMNS and (close := get_close_matches(name.lower(), {*COLUMNS} - {*table}, 1, 0.85))
    )
    own = [name for name in COLUMNS if name in table]
    numbers = list(filter(NUMBERS.fullmatch, own))
    faults = list(people.number_faults(numbers, theta_required=not replay))
    for name in (name for name in own if name in LISTS):
        table[name] = pd.Series([_ids(cell) for cell in table[name]], dtype=object)
        for row, item in table[name].explode().dropna().drop_duplicates().items():
            try:
                named_mask(pool, [item])
            except InputError as error:
                faults.append(people.fault(row, name, str(error)))
    refuse(faults)
    for name in numbers:
        table[name] = people.numbers(name)
    return people


def _ids(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, str):
        return () if cell == "NA" else entries(cell)
    if pd.api.types.is_list_like(cell):
        return tuple(sorted(map(str, cell)))
    return () if pd.isna(cell) else (str(int(cell)) if cell % 1 == 0 else str(cell),)


def _masks(pool: Pool, lists: Any) -> Bools:
    masks = {ids: named_mask(pool, ids) for ids in set(lists)}
    return np.array([masks[ids] for ids in lists])


def _priors(people: dict[str, Any], default: Prior) -> Prior | None:
    if "prior_mean" not in people and "prior_sd" not in people:
        return None
    given = pd.DataFrame(people).reindex(columns=["prior_mean", "prior_sd"])
    if isinstance(default, Normal):
        given = given.fillna({"prior_mean": default.mean, "prior_sd": default.sd})
    elif given.isna().any(axis=None):
        raise InputError("the design's prior is not normal, so each examinee needs prior_mean and prior_sd")
    return Normal(given["prior_mean"].to_numpy(), given["prior_sd"].to_numpy())
