"""Each statistic, against a direct count over the responses or a worked example."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat import data
from shadowcat.adaptive.log import Log
from shadowcat.simulation.statistics import accuracy
from shadowcat.simulation.statistics.exposure_verdict import exposure_verdict
from shadowcat.simulation.statistics.tally import merged, tally
from shadowcat.simulation.statistics.usage import rule_table, usage_statistics


@pytest.fixture(scope="module")
def run():
    files = data.files("passages")
    pool = sc.read_pool(files["pool"], files["attributes"], files["passages"])
    design = sc.Design(pool, sc.read_blueprint(files["constraints"]))
    return design, sc.simulate(design, 24, seed=1, batch_size=5)


def test_overlap_pool_use_and_chi_square(run):
    design, result = run
    tests = [set(items) for _, items in result.responses.groupby("examinee")["item_id"]]
    length, size = np.mean([len(test) for test in tests]), len(design.pool)
    rates = np.array([np.mean([item in test for test in tests]) for item in design.pool.ids])
    found = result.summary()["statistics"]
    assert result.items["exposure_rate"].to_numpy() == pytest.approx(rates)
    assert found["overlap_rate"] == pytest.approx(
        np.mean([len(a & b) for a, b in combinations(tests, 2)]) / length
    )
    assert found["pool_use"] == len(set().union(*tests)) / size
    assert found["chi_square"] == pytest.approx(sum((rates - length / size) ** 2 / (length / size)))


@pytest.mark.parametrize(
    ("theta", "column"), [("theta", "exposure_rate"), ("true_theta", "true_exposure_rate")]
)
def test_exposure_by_segment(run, theta, column):
    result = run[1]
    for row in result.exposure.query("count > 0").itertuples():
        inside = result.examinees["examinee"][result.examinees[theta].between(row.low, row.high, "right")]
        had = result.responses["examinee"][result.responses["item_id"] == row.item_id]
        assert getattr(row, column) == pytest.approx(inside.isin(had).mean(), nan_ok=True)
    assert result.exposure["count"].sum() == len(result.responses)


def test_passage_exposure(run):
    result = run[1]
    had = result.responses.merge(result.items, on="item_id").groupby("passage_id")["examinee"].nunique()
    assert result.passages.query("count > 0").set_index("passage_id")["count"].to_dict() == had.to_dict()


def test_rules_match_an_audit_of_each_test(run):
    design, result = run
    tests = result.responses.groupby("examinee")["item_id"]
    audits = pd.concat([sc.audit(design.pool, design.blueprint, items) for _, items in tests])
    expected = audits.groupby(["rule", "quantity"])["value"].agg(["min", "mean", "max", "size"])
    found = result.rules.set_index(["rule", "quantity"]).loc[expected.index]
    assert found[["min", "mean", "max", "tests"]].to_numpy() == pytest.approx(expected.to_numpy())


def logged(items):
    log = Log.blank(len(items), len(items[0]), np.zeros(1))
    log.item[:], log.final.theta[:] = items, 0
    return log, np.zeros(len(items))


def test_broken_and_missed_rules_are_counted_once_a_test():
    pool = sc.Pool(sc.Items.of(b=[0, 1, 2, 3]), attributes=pd.DataFrame({"AREA": list("aabb")}))
    rules = [
        sc.Length(2),
        sc.Number("AREA", 1, 1, id="areas"),
        sc.Number("INDEX == 4", 1, 1, id="wish", weight=1),
    ]
    design = sc.Design(pool, rules)
    counts = merged(
        tally(design, *logged([[0, 1], [0, 3]])), tally(design, *logged([[2, 3], [0, 2], [1, 3]]))
    )
    found = usage_statistics(design, counts)
    assert (found["broken_rules"], found["soft_rules_missed"]) == ({"areas": 2}, {"wish": 2})
    assert found["tests_with_broken_rules"] == 2
    assert rule_table(design, counts).query("rule == 'areas'")["share_met"].tolist() == [0.6, 0.6]


@pytest.mark.parametrize(("uses", "over"), [(270, []), (400, ["1"])])
def test_only_an_excess_beyond_chance_is_reported(uses, over):
    design = sc.Design(sc.Pool(sc.Items.of(b=np.zeros(11))), length=1, exposure=0.25)
    items = np.append(np.zeros(uses, dtype=int), 1 + np.arange(1000 - uses) % 10)[:, None]
    found = exposure_verdict(design, tally(design, *logged(items)))
    assert [item["item_id"] for item in found["over_maximum"]] == over
    assert found["held"] == (not over)


WORKED = pd.DataFrame(
    {"true_theta": [-1, -1, 0.25, 1], "theta": [-0.5, 0.5, 0.25, 0], "se": [0.2, 0.4, 0.3, 0.7], "n_items": 5}
)


def test_accuracy_and_precision():
    found = accuracy.accuracy(WORKED)  # the errors are 0.5, 1.5, 0 and -1
    assert (found["bias"], found["rmse"], found["mean_se"]) == pytest.approx((0.25, (3.5 / 4) ** 0.5, 0.4))
    bands = accuracy.precision_table(WORKED)[["theta", "examinees", "bias", "rmse", "mean_se"]]
    assert bands.to_numpy() == pytest.approx(
        np.array([[-1, 2, 1, 1.25**0.5, 0.3], [0, 1, 0, 0, 0.3], [1, 1, -1, 1, 0.7]])
    )


def test_classification():
    # True bands 0, 0, 1, 2 and estimated 0, 1, 1, 1: chance agreement is 1/2 · 1/4 + 1/4 · 3/4.
    found = accuracy.classification(WORKED, [0, 1])
    assert (found["accuracy"], found["kappa"]) == pytest.approx((0.5, (0.5 - 5 / 16) / (11 / 16)))
    assert [list(cut.values()) for cut in found["cuts"]] == [[0, 0.75, 0.25, 0], [1, 0.75, 0, 0.25]]
