"""`simulate`, `route` and the readers agree on what a table of examinees means."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.routing import Structure
from tests.routing.years import assessment_of


@pytest.fixture(scope="module", params=["simulate", "route"])
def study(request):
    """The item IDs, and a function that gives the scored examinees of a short study."""
    year = assessment_of(structure=Structure(tests=1, phases=1), policy="on-grade")
    pool = year.bank.pool
    if request.param == "route":
        return pool.ids, lambda **cohort: sc.route(year, seed=1, **cohort).examinees
    return pool.ids, lambda **cohort: sc.simulate(sc.Design(pool, length=4), seed=1, **cohort).examinees


@pytest.mark.parametrize("headers", [("ID", "Ability"), ("Student ID", "θ"), ("person", "True.Theta")])
def test_a_header_means_the_same_in_a_file_and_in_a_dataframe(study, headers, tmp_path):
    table, path = pd.DataFrame([("a", 0.5), ("b", -1.0)], columns=headers), tmp_path / "people.csv"
    table.to_csv(path, index=False)
    for thetas in table, sc.read_thetas(path), sc.io.read_cohort(path):
        found = study[1](thetas=thetas)
        assert found[["examinee", "true_theta"]].to_numpy().tolist() == [["a", 0.5], ["b", -1]]


@pytest.mark.parametrize("read", [list, sc.read_thetas])
def test_thetas_without_labels_go_row_by_row_with_numbered_responses(study, read):
    ids, run = study
    responses = pd.DataFrame(np.repeat([[1], [0]], len(ids), axis=1), index=[2, 1], columns=ids)
    found = run(thetas=read([2.0, -2.0]), responses=responses)
    assert found[["examinee", "true_theta"]].to_numpy().tolist() == [[2, 2], [1, -2]]
    assert found["theta"][0] > 0 > found["theta"][1]


def test_labels_outrank_the_order_of_the_rows(study):
    ids, run = study
    responses = pd.DataFrame(np.repeat([[1], [0], [0]], len(ids), axis=1), index=[2, 3, 1], columns=ids)
    thetas = pd.DataFrame({"examinee": [1, 2, 3], "theta": [-1, 2, -2]})
    found = run(thetas=thetas, responses=responses).set_index("examinee")
    assert found["true_theta"].to_dict() == {1: -1, 2: 2, 3: -2}
    assert (np.sign(found["theta"]) == np.sign(found["true_theta"])).all()


@pytest.mark.parametrize("header", ["excluded", "Prior Mean", "start_theta"])
def test_a_year_refuses_a_column_that_only_a_simulation_acts_on(header):
    with pytest.raises(sc.InputError, match=f"column {header}: unknown column"):
        sc.io.read_cohort(pd.DataFrame({"theta": [0.0], header: [1]}))


def test_a_fault_has_its_file_row_and_header(tmp_path):
    (path := tmp_path / "people.csv").write_text("Autumn\nID,Grade\na,G4\n\nb,fourth\n")
    with pytest.raises(sc.InputError) as raised:
        sc.io.read_cohort(path)
    assert [(f.file, f.row, f.column) for f in raised.value.faults] == [(str(path), 5, "Grade")]
