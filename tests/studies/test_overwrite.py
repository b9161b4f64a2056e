"""`resume = true` at the top of a study file reaches every command, and `overwrite` still replaces a run."""

import pytest

import shadowcat as sc

STUDY = """
pool = "pool.csv"
resume = true
no_report = true
out = "out"
length = 2
examinees = 3
seed = 1
[assemble]
theta = [0]
[compare]
selectors = ["max-info", "random"]
"""


@pytest.mark.parametrize("kind", ["assemble", "simulate", "compare"])
def test_overwrite_replaces_a_finished_run_with_other_inputs(tmp_path, kind):
    (tmp_path / "pool.csv").write_text("id,b\nA,0\nB,1\nC,2\nD,3\n")
    study, summary = tmp_path / "study.toml", tmp_path / "out/summary.json"
    study.write_text(STUDY)
    sc.run_study(study, kind)
    before = summary.read_bytes()
    with pytest.raises(sc.InputError, match="use --overwrite"):
        sc.run_study(study, kind, length=3)
    assert summary.read_bytes() == before

    sc.run_study(study, kind, length=3, overwrite=True)
    sc.run_study(study, kind, length=3, out=tmp_path / "fresh")
    assert before != summary.read_bytes() == (tmp_path / "fresh/summary.json").read_bytes()
