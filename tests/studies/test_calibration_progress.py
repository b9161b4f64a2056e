"""A study says how far the calibration of its selector has come."""

import shadowcat as sc
from shadowcat import data


def test_a_calibration_reports_each_round_before_the_run(tmp_path):
    selector = {"name": "sympson-hetter", "rounds": 2, "examinees": 4}
    settings = {"selector": selector, "examinees": 2, "no_report": True, "out": tmp_path / "out"}
    seen = []
    sc.run_study(None, "simulate", progress=seen.append, **data.files("discrete"), **settings)
    assert [(at.done, at.total) for at in seen if at.step == "calibrating"] == [(0, 8), (1, 8)]
    steps = [at.step for at in seen]
    assert steps.index("calibrating") < steps.index("running")
