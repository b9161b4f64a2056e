"""The tests that the service has stored, as the results and the report of a simulation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa

from shadowcat.adaptive.log import Log
from shadowcat.errors import InputError
from shadowcat.io.checkpoints import LONG_TABLES, OTHER_TABLES
from shadowcat.io.results import EXPOSURE_STATE, claimed, publish
from shadowcat.io.stored.exposure import exposure_to_json
from shadowcat.io.stored.sessions import session_from_json
from shadowcat.irt.priors import Normal
from shadowcat.report.page import write_report
from shadowcat.service.counts import StoredCounts
from shadowcat.service.database import OPEN, TESTS, Database
from shadowcat.service.protocol import datestamp
from shadowcat.service.served import Served
from shadowcat.simulation.cohort import Cohort
from shadowcat.simulation.reporting import Reporting
from shadowcat.simulation.runner import RunOutput
from shadowcat.simulation.simulate import MODULE, Simulation, SimulationJob, concluded, reported_cuts
from shadowcat.simulation.statistics.tally import merged

TESTS_AT_ONCE = 500


class Exported(NamedTuple):
    result: Simulation
    still_open: int
    under_other_designs: int


def export(served: Served, database: Database, out: Path, overwrite: bool, report: bool = True) -> Exported:
    """Write the study's closed tests to the folder `out`. The service may go on running."""
    database.check()
    columns = (column for column in TESTS.c if column.name not in ("saved", "exchanges"))
    rows = database.read(sa.select(*columns).filter_by(study=served.name).order_by(TESTS.c.start_number))
    own = [row for row in rows if row.design == served.digest]
    if not (closed := [row for row in own if row.status != OPEN]):
        raise InputError(
            f"{database} holds no ended test of {served.name}: {len(own)} are open, and "
            f"{len(rows) - len(own)} were given under another design"
        )
    inputs = {key: value for key, value in served.study if key != "out"}
    with claimed(out, overwrite, inputs, LONG_TABLES + OTHER_TABLES):
        result = _results(served, database, closed)
        counted = served.design.exposure is not None or served.design.selector.usage_interval() is not None
        publish(
            result,
            out,
            inputs,
            files={EXPOSURE_STATE: exposure_to_json(result.exposure_state)} if counted else {},
        )
        if report:
            write_report(out)
    return Exported(result, len(own) - len(closed), len(rows) - len(own))


def _results(served: Served, database: Database, rows: Sequence[sa.Row]) -> Simulation:
    design, study, people = served.design, served.study, _people(rows)
    reporting = Reporting.of(design.pool, people, study.scale, study.subscores, None)
    job = SimulationJob(design, Cohort(study.seed or 0, people), reporting=reporting)
    parts = []
    for part, texts in _saved(database, rows):
        sessions = (session_from_json(text, design) for text in texts)  # one at a time, as each is large
        logs, priors = zip(*((session.log, session.examinee.prior) for session in sessions), strict=True)
        examinees, unknown = job.cohort.batch(design, part)
        if any(priors):
            own = [(prior or design.prior).moments() for prior in priors]
            examinees = replace(examinees, prior=Normal(*np.array(own, dtype=float).T))
        parts.append(job.results(part, examinees, Log.joined(logs), unknown.true_theta))
    tables = {name: pd.concat([part[name] for part, _ in parts], ignore_index=True) for name in parts[0][0]}
    if design.testing_time is not None:
        tables["examinees"]["true_speed"] = np.nan
    with database.transaction() as connection:
        exposure = StoredCounts(database, served).stored(connection)
    output = RunOutput(tables, {MODULE: exposure}, {MODULE: reduce(merged, (tally for _, tally in parts))})
    settings = design.settings() | reporting.settings()
    settings |= {"examinees": len(rows), "source": "live", "cuts": reported_cuts(design, study.cuts)}
    return concluded(job, output, settings, study.seed)


def _people(rows: Sequence[sa.Row]) -> pd.DataFrame:
    """An examinee goes by the platform's label, if it is theirs alone, or else by their session's ID."""
    labels = pd.Series([row.examinee for row in rows], dtype=object)
    sessions = [row.id for row in rows]
    return pd.DataFrame(
        {
            "examinee": labels.where((labels != "") & ~labels.duplicated(keep=False), sessions),
            "true_theta": np.nan,
            "label": labels,
            "session": sessions,
            "start_number": [row.start_number for row in rows],
            "started": [datestamp(row.started_at) for row in rows],
            "last_changed": [datestamp(row.changed_at) for row in rows],
        }
    )


def _saved(database: Database, rows: Sequence[sa.Row]) -> Iterator[tuple[range, list[str]]]:
    for first in range(0, len(rows), TESTS_AT_ONCE):
        wanted = [row.id for row in rows[first : first + TESTS_AT_ONCE]]
        found = database.read(sa.select(TESTS.c.id, TESTS.c.saved).where(TESTS.c.id.in_(wanted)))
        texts = {row.id: row.saved for row in found}
        yield range(first, first + len(wanted)), [texts[test] for test in wanted]
