import pandas as pd
import pytest

from shadowcat.report.headlines.findings import precision_findings


@pytest.mark.parametrize(
    ("tail", "ending"), [(0.2, "at 0.33."), (1.8, "at 0.33, among the bands of θ with 20 examinees or more.")]
)
def test_the_least_precise_band_is_qualified_when_a_sparse_one_is_worse(tail, ending):
    bands = pd.DataFrame({"theta": [-1, 0, 4], "examinees": [50, 50, 1], "rmse": [0.33, 0.25, tail]})
    ((_, text),) = precision_findings({"rmse": 0.34}, bands)
    assert text.endswith(ending)
