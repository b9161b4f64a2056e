"""The report's folded rules, and its sections on reported scores at the edges."""

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.report.sections.rules import rules_section
from shadowcat.result import Result


def test_rows_of_passages_and_enemies_fold_unless_they_were_missed():
    rows = [("size", f"items from P{n}", 2, 4 + n % 2, 1 + n, 2, 3 + n % 2, 4, int(n == 7)) for n in range(8)]
    rows += [(f"E{n}", "enemy items", 0, 1, 9, 0, 0.5, 1, 0) for n in range(300)]
    rows += [("skill", f'items with SKILL == "infer from {n}"', 1, 2, 9, 1, 1, 1, 0) for n in range(6)]
    rules = pd.DataFrame(
        rows, columns=["rule", "quantity", "lb", "ub", "tests", "min", "mean", "max", "missed"]
    )
    rules = rules.assign(soft=False, share_met=1 - rules.missed / rules.tests)
    (table,) = rules_section(Result({"rules": rules}, {})).blocks
    shown = [[cell.text for cell in row.cells] for row in table.rows()]
    assert len(shown) == 9 and shown[0][1] == "items from P7"
    assert shown[1] == [
        "size",
        "items from each of 7 passages",
        "each its own",
        "2",
        f"{3 + 12 / 28:.2f}",
        "4",
        "0",
    ]
    assert shown[2][:3] == ["E0 and 299 more", "enemy items", "0 to 1"]


@pytest.mark.parametrize("scores", [[1, 1, 1, 1], [np.nan] * 4])
def test_one_examinee_with_a_perfect_score_or_none(tmp_path, scores):
    pool = sc.Pool(sc.Items.of(b=[-1, 0, 1, 2]), list("wxyz"), pd.DataFrame({"part": list("aabb")}))
    scale = sc.ScoreScale(slope=0.1, intercept=1, lowest=0.5, highest=1.5, decimals=2, cuts=(1,))
    responses = pd.DataFrame([[*scores, "north"]], columns=[*"wxyz", "site"])
    design = sc.Design(pool, length=2, estimator="mle")
    run = sc.simulate(design, responses=responses, seed=1, scale=scale, subscores="part", groups="site")
    assert run.levels.examinees.tolist() == [0, int(scores[0] == 1)]
    assert run.summary()["statistics"]["at_highest_score"] == (scores[0] == 1)
    sc.write_results(run, tmp_path)
    page = sc.report.write_report(tmp_path).read_text(encoding="utf-8")
    assert "<h2>Subgroups</h2>" in page and ">nan" not in page
