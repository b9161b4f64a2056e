import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc
from shadowcat.irt.models import FAMILIES
from shadowcat.pool.generator import Numeric
from tests.support import overridden


def test_default_distributions_and_correlation():
    items = sc.generate_pool(20_000, correlation=0.6).items
    for values, mean, sd in [
        (items.a, 1.2, 0.25),
        (items.b, 0, 1),
        (items.c, 0.25, 0.02),
        (items.d, 0.97, 0.0173),
    ]:
        assert (values.mean(), values.std()) == pytest.approx((mean, sd), abs=0.03 * sd)
    assert np.corrcoef(items.a[:, 0], items.b[:, 0])[0, 1] == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(
    ("model", "free"), [("1PL", ""), ("2pl", "a"), ("3PL", "ac"), ("PC", ""), ("GR", "a")]
)
def test_simpler_models_keep_the_defaults(model, free):
    items = sc.generate_pool(9, model).items
    varied = [
        name for name, usual in zip("acd", (1, 0, 1), strict=True) if (getattr(items, name) != usual).any()
    ]
    assert "".join(varied) == free


def test_shares_are_exact_and_numbers_follow_their_settings():
    attributes = {"area": {"x": 3, "y": 1}, "time": Numeric(60, 15, minimum=20, decimals=0, correlation=0.7)}
    pool = sc.generate_pool(4000, {"3PL": 0.9, "GPC": 0.1}, categories=6, attributes=attributes)
    assert np.bincount(pool.items.max_score).tolist() == [0, 3600, 0, 0, 0, 400]
    assert pool.attributes.column("area").value_counts().to_dict() == {"x": 3000, "y": 1000}
    time = pool.attributes.column("time")
    assert (time.min(), time.dtype.kind, round(time.mean())) == (20, "i", 60)
    assert np.corrcoef(time, pool.items.a[:, 0])[0, 1] == pytest.approx(0.7, abs=0.03)


def test_the_seed_fixes_the_pool_and_attributes_leave_it_alone():
    plain, described = sc.generate_pool(30, seed=4), sc.generate_pool(30, seed=4, attributes={"x": [1, 2]})
    assert (plain.items.b == described.items.b).all()
    assert (plain.items.b != sc.generate_pool(30, seed=5).items.b).all()


@settings(max_examples=40)
@given(
    st.sets(st.sampled_from(list(FAMILIES)), min_size=1),
    st.integers(1, 9),
    st.integers(0, 30),
    st.integers(0, 5),
)
def test_any_mix_is_a_valid_pool_with_even_passages(models, passages, extra, standalone):
    size = passages + extra + standalone
    pool = sc.generate_pool(size, sorted(models), categories=[2, 7], passages=passages, standalone=standalone)
    alone, *sizes = np.bincount(pool.passage_of + 1)
    assert (len(pool), alone, len(sizes)) == (size, standalone, passages)
    assert min(sizes) >= max(max(sizes) - 1, 1)
    assert set(pool.items.model) <= models


def test_the_command_writes_the_pool_that_python_makes(cli, tmp_path):
    mix = ",".join(FAMILIES)
    words = [
        "--items",
        70,
        "--model",
        mix,
        "--categories",
        "3,5",
        "--passages",
        4,
        "--standalone",
        6,
        "--seed",
        3,
    ]
    words += ["--attribute", "DOK=1:0.7,2:0.3", "--attribute", "Time=normal(60, 15, decimals=0)"]
    assert cli("generate", *words, "--passage-attribute", "GENRE=poem,story", "--out", tmp_path).status == 0
    (tmp_path / "study.toml").write_text(
        f'items = 70\nmodels = "{mix}"\ncategories = [3, 5]\npassage_count = 4\nstandalone = 6\nseed = 3\n'
        'passage_attribute.GENRE = ["poem", "story"]\nout = "again"\n'
        "[attribute]\nDOK = {1 = 0.7, 2 = 0.3}\nTime = {mean = 60, sd = 15, decimals = 0}\n"
    )
    assert cli("generate", "--config", tmp_path / "study.toml").status == 0
    made = sc.generate_pool(
        70,
        list(FAMILIES),
        categories=[3, 5],
        attributes={"DOK": {1: 0.7, 2: 0.3}, "Time": Numeric(60, 15, decimals=0)},
        passages=4,
        standalone=6,
        passage_attributes={"GENRE": ["poem", "story"]},
        seed=3,
    )
    for folder in (tmp_path, tmp_path / "again"):
        read = sc.read_pool(*(folder / f"{name}.csv" for name in ("pool", "attributes", "passages")))
        assert (read.items.model == made.items.model).all()
        assert read.items.probabilities([-1, 2]) == pytest.approx(
            made.items.probabilities([-1, 2]), abs=1e-12
        )
        assert read.attributes.frame.to_dict("list") == made.attributes.frame.to_dict("list")
        assert read.passages.frame.to_dict("list") == made.passages.frame.to_dict("list")


def test_the_command_keeps_an_existing_pool(cli, tmp_path):
    (tmp_path / "pool.csv").write_text("mine")
    assert cli("generate", "--items", 5, "--out", tmp_path).status == 2
    assert (tmp_path / "pool.csv").read_text() == "mine"
    assert cli("generate", "--items", 5, "--out", tmp_path, "--overwrite").status == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--items", 2_000_000], "2,000,000"),
        (["--model", "5PL"], "5PL"),
        (["--model", "3PL:x"], "'x' is not a number"),
        (["--model", "3PL:-1,GR:2"], "shares"),
        (["--passages", 11], "at least 11 items, but the pool has 10"),
        (["--categories", 1], "categories"),
        (["--correlation", 2], "correlation"),
        (["--attribute", "AREA"], "NAME=a,b,c"),
        (["--attribute", "AREA=a,,b"], "different levels"),
        (["--attribute", "ID=a,b"], "taken"),
        (["--attribute", "T=normal(1,-1)"], "sd"),
        (["--attribute", "T=normal(1,2,3)"], "normal(mean, sd"),
        (["--attribute", "T=uniform(1,2)"], "normal(mean, sd"),
        (["--passage-attribute", "G=a,b"], "need passages"),
    ],
)
def test_bad_settings_are_refused(cli, tmp_path, words, cause):
    done = cli("generate", *overridden(["--items", 10], *words), "--out", tmp_path / "pool")
    assert (done.status, (tmp_path / "pool").exists()) == (2, False)
    assert cause in done.err
