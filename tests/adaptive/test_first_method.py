"""Tests and years that 0.1.0 saved open whole, and end as it would have ended them."""

from pathlib import Path

import numpy as np
import pytest

import shadowcat as sc
from shadowcat.io.stored.sessions import read_session, session_from_json, session_to_json
from shadowcat.io.stored.years import read_year, year_from_json, year_to_json
from tests.routing.years import assessment_of

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["open", "finished"])
def test_a_saved_test_ends_as_it_began(name):
    pool, stop = sc.Pool(sc.Items.of(b=np.linspace(3, 9, 40))), sc.StopAtSE(0.45)
    design = sc.Design(pool, length=30, prior=sc.Normal(5.5, 2), interim="eap", estimator="mlef", stop=stop)
    session = read_session(HERE / f"saved_1_{name}.json", design)
    assert session.finished == (name == "finished")
    while not session.finished:
        session.next_item()
        session.record(1)
        session = session_from_json(session_to_json(session), design)
    assert (session.items, session.stop_reason) == (["1", "3", "4"], "se")
    assert (session.theta, session.se) == pytest.approx((4.609492, 0.558088), abs=1e-6)
    assert design.grid is None and not design.theta_grid.fixed


def test_a_saved_year_ends_as_it_began():
    plan = assessment_of(design={"estimator": "mle"})
    year = read_year(HERE.parent / "routing" / "saved_year_1.json", plan)
    for answered in range(19, 24):
        year.next_item()
        year.record(int(answered % 3 > 0))
        year = year_from_json(year_to_json(year), plan)
    assert year.tables()["examinees"].grade.tolist() == [4, 5, 5, 6, 6, 6]
    assert year.tables()["years"].theta[0] == pytest.approx(2.600514, abs=1e-6)
