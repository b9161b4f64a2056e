"""A damaged file is read or refused with an InputError. Nothing else may escape."""

import os
import random
import re
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.io.examinees import read_thetas
from shadowcat.io.starter import CONSTRAINTS
from shadowcat.studies.settings.reader import read_study
from shadowcat.studies.settings.simulate import SimulateStudy
from tests.io import samples

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 120))
PIECES = [
    *',;\t\n\r" -.#=[]{}',
    "",
    "",
    "NA",
    "nan",
    "inf",
    "-1",
    "0",
    "1",
    "2",
    "3",
    "7",
    "1e308",
    "1e-320",
    "9" * 30,
]
PIECES += [
    "²",
    "٣",
    "x",
    "a",
    "a1",
    "a2",
    "b",
    "b1",
    "d",
    "d0",
    "d1",
    "id",
    "model",
    "PAR9",
    "GR",
    "4PL",
    "true",
    "''",
]
STUDY = """\
pool = "p.csv"
out = "o"
length = 5
selector = { name = "randomesque", size = 3 }
stop = [{ name = "all", stoppers = ["se", { name = "classification", cuts = [0, 1] }] }]
[exposure]
max_rate = 0.3
method = "big-m"
[simulate]
prior = { name = "normal", mean = 0, sd = 1 }
"""
PAIR = pd.DataFrame({"id": ["1", "I01"], "a": 1, "b": 0})
FACTS = pd.DataFrame({"ID": ["1", "I01"], "AREA": "algebra", "DOK": [1, 3], "SECONDS": 60, "STID": "S1"})
POOL = sc.read_pool(PAIR, FACTS)

READERS = {
    "testdesign": ("ID,MODEL,PAR1,PAR2,PAR3\nx,3PL,1,0,0.2\ny,GR,1,0,1\nz,PC,0,1,", sc.read_pool),
    "named": ("id,model,a,b,c,b1,b2\nx,3PL,1,0,0.2,,\ny,GR,1,,,0,1", sc.read_pool),
    "shortirt": (",a1,a2,b1,b2\nx,1,2,0,1\ny,1,1,0,1", sc.read_pool),
    "catsim": ("1.5 0.3 0.2 0.9\n0.5 -1 0.1 1", sc.read_pool),
    "flexmirt": (samples.FLEXMIRT, sc.read_pool),
    "mirt": (samples.MIRT, sc.read_pool),
    "parscale": (samples.parscale(), lambda path: sc.read_pool(path, scaling=1.7)),
    "winsteps": (samples.WINSTEPS, sc.read_pool),
    "steps": (samples.WINSTEPS_STEPS, lambda path: sc.read_pool(path.with_name("items.txt"), steps=path)),
    "errors": ("id,a,b\n1,0.1,0.2\nI01,0.1,0.2", lambda path: sc.read_pool(PAIR, errors=path)),
    "attributes": ("ID,X,STID\n1,0.5,S1\nI01,TRUE,", lambda path: sc.read_pool(PAIR, path)),
    "passages": ("STID,LB,UB\nS1,1,2", lambda path: sc.read_pool(PAIR, FACTS, path)),
    "constraints": (CONSTRAINTS, lambda path: sc.read_blueprint(path).validate(POOL)),
    "responses": ("examinee,1,I01\na,1,0\nb,,1", lambda path: sc.read_responses(path, POOL)),
    "bare responses": ("1,0\n0,NA\n1,1", lambda path: sc.read_responses(path, POOL)),
    "thetas": ("id,theta,grade\na,0.5,G3\nb,-1,G4", read_thetas),
    "study": (STUDY, lambda path: read_study(SimulateStudy, path)),
}


def damaged(text, rng):
    parts = re.findall(r"[\w.]+|\W", text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(parts) + 1)
        piece = rng.choice(PIECES)
        if parts[start:] and rng.random() < 0.5:
            piece = piece.rjust(len(parts[start]))  # keeps fixed columns in place
        parts[start : start + rng.choice([0, 1, 1, 1, 1, 2, 9, 999])] = [piece]
    return "".join(parts)


@pytest.mark.parametrize("name", READERS)
def test_damaged_text(save, name):
    (text, read), rng, refused = READERS[name], random.Random(name), 0
    save(samples.WINSTEPS, "items.txt")
    for _ in range(ROUNDS):
        try:
            result = read(save(attempt := damaged(text, rng)))
        except sc.InputError:
            refused += 1
        except Exception as error:
            raise AssertionError(repr(attempt)) from error
        else:
            if isinstance(result, sc.Pool):
                assert np.isfinite(result.items.b[:, 0]).all(), attempt
    assert refused


def test_damaged_workbooks(tmp_path):
    PAIR.to_excel(tmp_path / "good.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "good.xlsx") as good:
        members = {name: good.read(name).decode() for name in good.namelist() if "theme" not in name}
    rng = random.Random(0)
    for _ in range(ROUNDS // 2):
        victim = rng.choice([*members, *["xl/worksheets/sheet1.xml"] * 5])
        with zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
            for name, text in members.items():
                bad.writestr(name, damaged(text, rng) if name == victim else text)
        with suppress(sc.InputError):
            assert len(sc.read_pool(tmp_path / "bad.xlsx")) <= 2
