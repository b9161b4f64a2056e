"""The real pools, which live outside the repository, and a way to run the command line."""

from functools import cache
from pathlib import Path

import pytest

import shadowcat as sc
from shadowcat.blueprint.checker import findings

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real pools in ../shared are absent")

TESTDESIGN = {
    "science": "science_1000",
    "reading": "reading_303",
    "fatigue": "fatigue_95",
    "bayes": "bayes_320",
}
REAL_POOLS = [*TESTDESIGN, "maat", "naep_math", "naep_reading", "mars"]


def real_files(name):
    """The design options of a real pool, as {option: path}."""
    data = SHARED / "data"
    if name in TESTDESIGN:
        kinds = {"pool": "itempool", "attributes": "itemattrib", "constraints": "constraints"}
        kinds |= {"passages": "stimattrib"} if name == "reading" else {}
        return {
            option: data / "testdesign" / f"{kind}_{TESTDESIGN[name]}.csv" for option, kind in kinds.items()
        }
    if name == "maat":
        return {
            "pool": data / "maat/pool_MATH_normal_N500_Grade04.csv",
            "attributes": data / "maat/item_attrib_MATH_normal_N500_Grade04.csv",
            "constraints": data / "maat/constraints_MATH4_P1.csv",
        }
    return {option: data / name / f"{option}.csv" for option in ("pool", "attributes", "constraints")}


def real_options(name):
    return [word for option, path in real_files(name).items() for word in (f"--{option}", str(path))]


@cache
def real(name):
    """(pool, blueprint)"""
    files = real_files(name)
    pool = sc.read_pool(files["pool"], files["attributes"], files.get("passages"))
    return pool, sc.read_blueprint(files["constraints"])


def overridden(words, *more):
    """A command line with more options, which replace those of the same name."""
    words = list(words)
    for option in [word for word in more if str(word).startswith("--") and word in words]:
        at = words.index(option)
        del words[at : at + 2]
    return [*words, *more]


def broken_rules(pool, blueprint, items, soft=False):
    """For each hard rule (or each soft one) that any of these tests misses, which tests miss it."""
    broken = {}
    for finding in findings(pool, blueprint, items):
        if finding.soft == soft and not (met := finding.met).all():
            broken[finding.rule] = broken.get(finding.rule, False) | ~met
    return broken
