"""Scale scores, levels, subscores and subgroups of each test of a year."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from shadowcat.adaptive.scores import scored_responses, scoring_estimator
from shadowcat.errors import InputError
from shadowcat.irt.items import Items
from shadowcat.irt.responses import Responses
from shadowcat.pool.attributes import column_name
from shadowcat.pool.pool import Pool
from shadowcat.routing.plan import YearPlan
from shadowcat.routing.router import Sitting
from shadowcat.scoring import ScoreScale
from shadowcat.scoring.scorer import Scorer
from shadowcat.scoring.subscores import one_or_more
from shadowcat.simulation.reporting import Names, Reporting, Tables
from shadowcat.simulation.tables import stacked


@dataclass(frozen=True, eq=False)
class YearScores:
    plan: YearPlan
    pool: Pool  # every place of the bank, with the attributes that subscores go by
    reporting: Reporting

    @classmethod
    def of(
        cls, plan: YearPlan, people: pd.DataFrame, scale: ScoreScale | None, subscores: Names, groups: Names
    ) -> Self:
        names, pools = one_or_more(subscores), plan.bank.pools
        try:
            columns = {
                column_name(n): pd.concat([p.attributes.column(n) for p in pools]).array for n in names
            }
        except InputError as error:
            raise InputError(f"subscores: every module's pool needs the attribute; {error}") from None
        errors = [pool.item_errors for pool in pools if pool.item_errors is not None]
        joined = Items.joined(errors) if len(errors) == len(pools) else None
        pool = Pool(plan.bank.items, None, pd.DataFrame(columns) if names else None, item_errors=joined)
        return cls(plan, pool, Reporting.of(pool, people, scale, names, groups))

    def batch_tables(self, sittings: Iterable[Sitting], labels: Any) -> Tables:
        """`subscores`, by examinee and then by test, from all the phases of each test."""
        if self.reporting.subscores is None:
            return {}
        parts = []
        for sitting in (sitting for sitting in sittings if sitting.slot.phase == self.plan.structure.phases):
            design, people = sitting.batch.design, sitting.batch.examinees
            own = scored_responses(design, sitting.batch.log)
            item = np.hstack([*(p.item for p in people.earlier), self.plan.bank.place(design.pool, own.item)])
            responses = Responses(self.pool.items, item, np.hstack([p.score for p in (*people.earlier, own)]))
            scorer = Scorer(
                self.pool, scoring_estimator(design), sitting.prior, design.theta_grid, people.streams
            )
            parts.append(
                self.reporting.subscores.table(scorer, responses, sitting.rows, self.reporting.scale)
            )
            parts[-1].insert(1, "test", sitting.slot.test)
        table = pd.concat(parts).sort_values("examinee", kind="stable", ignore_index=True)
        return {"subscores": table.assign(examinee=labels[table["examinee"].to_numpy()])}

    def evidence(self, tables: Tables) -> Tables:
        """`by_test` with more columns, and the tables of `Reporting.evidence` with a `test` column."""
        shrinks = all(scoring_estimator(design).shrinks for design in self.plan.designs.values())
        parts: dict[str, dict[Any, pd.DataFrame]] = {}
        figures = []
        for test, rows in tables["tests"].groupby("test"):
            own = {"examinees": rows}
            if "subscores" in tables:
                own["subscores"] = tables["subscores"][tables["subscores"]["test"] == test]
            found, statistics = self.reporting.evidence(own, shrinks)
            figures.append(statistics)
            for name, table in found.items():
                parts.setdefault(name, {})[test,] = table
        by_test = tables["by_test"].join(pd.DataFrame(figures))
        return {"by_test": by_test} | {name: stacked(by_part, ["test"]) for name, by_part in parts.items()}
