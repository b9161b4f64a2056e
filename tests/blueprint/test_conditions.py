import random
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadowcat import InputError
from shadowcat.blueprint.conditions import select
from shadowcat.pool.attributes import Attributes

FRAME = pd.DataFrame(
    {
        "ID": list("abcde"),
        "X": [1, 2, 3, np.nan, 10],
        "Y.2": [0.5, -2, 0, 4, np.nan],
        "AREA": ["alg", "Alg", "", None, "it's"],
        "OK": pd.array([True, False, None, True, False], dtype="boolean"),
        "F": [1, 0, 0, 0, 0],
        "WORDS": ["9", "10", "n/a", "120", ""],
    }
)


def chosen(condition):
    return "".join(FRAME.ID[select(Attributes(FRAME, "ID"), condition)])


@pytest.mark.parametrize(
    "truth",
    [
        "2L == 2 & .5 == 0.5 & 1e-3 == 0.001",
        "2^3^2 == 512 & -2^2 == -4 & 2^-1 == 0.5",
        "-1 %in% -1:1 & 2 %in% 3:1 & 6 %in% (1:3 * 2)",
        "2 * 7 %% 4 == 6 & -7 %/% 2 == -4 & -7 %% 2 == 1 & 1 + 2 * 3 == 7",
        "2 * 7 % 4 == 2 and 7 // 2 == 3 and 2 ** 3 == 8",
        "TRUE | FALSE & FALSE",
        "!(FALSE & NA) & (TRUE | NA) & is.na(TRUE & NA) & is.na(!NA) & is.na(NA + 1) & is.na(NA > 1)",
        "1 == '1' & 1 != '1.0' & 10 < '9' & 'B' < 'a' & 1/3 == '0.333333333333333'",
        "'2' %in% c(1:3, 'x') & 2 %in% c('2') & TRUE == 1 & T + T == 2",
        "!is.na('') & !(NA %in% 1) & NA %in% c(1, NA)",
        r"""'a\'b' == "a'b" & "\u00e9\t" == 'é\x09'""",
    ],
)
def test_constants(truth):
    assert chosen(truth) == "abcde"


@pytest.mark.parametrize(
    ("r", "python", "ids"),
    [
        ("X != 1", "not X == 1", "bce"),
        ("!(X %in% 1)", "X not in [1]", "bcde"),
        ("!X %in% c(1:2, 10)", "not X in (1, 2, 10,)", "cd"),
        ("X > 1 & `Y.2` <= 0 | OK", "x > 1 and y.2 <= 0 or ok == True", "abcd"),
        ("is.na(AREA)", "area is None", "cd"),
        ("AREA == ''", "AREA is None and AREA in {''}", "c"),
        ("AREA != 'alg'", "'alg' != AREA", "bce"),
        ("F == 1", "F in (1,)", "a"),
        ("Y.2 < -1", "Y.2< -1", "b"),
        ("WORDS %in% 9:10", "WORDS in [9, 10]", "ab"),
    ],
)
def test_both_spellings(r, python, ids):
    assert chosen(r) == chosen(python) == ids


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("X = 1", "write == to compare"),
        ("X > 1 && OK", "singly"),
        ("X > 1 || OK", "singly"),
        ("X<-1", "assignment"),
        ("X == c(1, 2)", "belongs on the right of %in%"),
        ("1 < X < 3", "cannot be chained"),
        ("X > 1 AND OK", "small letters"),
        ("AREA == “alg”", "straight quotes"),
        ("AREA == 'alg", "not closed"),
        ("(X > 1", "ends too early"),
        ("X + 1", "must be true or false"),
        ("ARAE == 1", "did you mean 'AREA'"),
        ("system('ls')", "unknown function"),
        ("'alg' in AREA", "not a column"),
        ("ID %in% c(AREA)", "cannot hold a column"),
        ("AREA + 1 > 0", "column AREA holds text"),
        ("WORDS > 50", "column WORDS is text, because of its value 'n/a'"),
        ("X == 1 or 2", r"write X in \[1, 2\]"),
        ("X == (1 | 2)", "a value alone is no condition"),
        ("AREA == 'alg' | 'Alg'", "a value alone is no condition"),
        ("AREA == alg", 'put it in quotes: "alg"'),
        ("Y 2 > 0", "write the column as `Y 2`, with the backquotes, or as Y.2"),
        ("Y > 0", "did you mean 'Y.2'"),
        ("X == 1, OK", "not with a comma"),
        ("a, b", "list items as ID in"),
        ("OK orOK", "at character 4"),
        ("X in 1:1e9", "limit of 200,000 values"),
        ("X in 1:Inf", "limit of 200,000 values"),
    ],
)
def test_refusals(condition, message):
    with pytest.raises(InputError, match=message):
        chosen(condition)


def test_a_caller_cannot_spoil_the_saved_result():
    table = Attributes(FRAME, "ID")
    select(table, "X > 1")[:] = False
    assert select(table, "X > 1").sum() == 3


def number(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(["X", "Y.2", "OK", "2", "3L", ".5", "0", "NA", "T"])
    left, right = number(rng, depth - 1), number(rng, depth - 1)
    joined = [f"{left} {symbol} {right}" for symbol in ("+", "-", "*")]
    by_constant = [f"{left} {symbol} 2" for symbol in ("/", "%%", "%/%", "^")]
    return rng.choice([*joined, *by_constant, f"- {left}", f"({left})"])


def truth(rng, depth):
    if depth == 0:
        left, listed = (
            number(rng, 2),
            rng.choice(["c(1, 2)", "-1:3", "4:2", "c(NA, 0:1)", "c('1', 0.5)", "c()"]),
        )
        return rng.choice(
            [
                f"{left} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {number(rng, 2)}",
                f"({left}) %in% {listed}",
                f"is.na({left})",
                f"{rng.choice(['AREA', 'X', 'OK'])} {rng.choice(['==', '!='])} {rng.choice(TEXTS)}",
                f"({rng.choice(['AREA', 'OK'])} < {rng.choice(TEXTS)} | AREA == '')",  # R orders blanks too
                f"AREA %in% c({rng.choice(TEXTS)}, {rng.choice([*TEXTS, 'NA', '1'])})",
            ]
        )
    left, right = truth(rng, depth - 1), truth(rng, rng.randrange(depth))
    return rng.choice([f"{left} & {right}", f"{left} | {right}", f"!{left}", f"!({left})", f"({left}) == OK"])


TEXTS = ["'alg'", "''", '"it\'s"', "'2'", "'TRUE'", "'9'"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_agrees_with_r(tmp_path):
    rng = random.Random(1)
    conditions = [truth(rng, rng.randrange(4)) for _ in range(1500)]
    FRAME.to_csv(tmp_path / "rows.csv", index=False, na_rep="NA")
    (tmp_path / "conditions.txt").write_text("\n".join(conditions) + "\n")
    script = """invisible(Sys.setlocale("LC_COLLATE", "C")); d <- read.csv("rows.csv")
        d$OK <- as.logical(d$OK)
        for (line in readLines("conditions.txt"))
            cat(d$ID[which(rep_len(eval(parse(text = line), d), 5))], "\\n", sep = "")"""
    (tmp_path / "select.R").write_text(script)
    done = subprocess.run(["Rscript", "select.R"], cwd=tmp_path, capture_output=True, text=True, check=True)
    theirs = dict(zip(conditions, done.stdout.splitlines(), strict=True))
    assert len(set(theirs.values())) > 25
    assert {condition: chosen(condition) for condition in conditions} == theirs


WORDS = "X AREA OK WORDS T NA Inf None 0 1e308 1e999 .5 'a' '\\ud800' \" ` ( ) [ ] { } , : "
WORDS += "+ - * / ^ %% %in% == < ! & | in not is and c( is.na( c()"


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join) | st.text(max_size=12))
def test_any_text_is_a_selection_or_a_clear_error(condition):
    with suppress(InputError):
        assert set(chosen(condition)) <= set("abcde")
