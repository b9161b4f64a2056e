"""Input past a limit is refused by a process that has little memory and time."""

import json
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from shadowcat.blueprint import syntax
from shadowcat.io import limits

CHILD = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
import numpy as np, shadowcat as sc
from shadowcat.studies.settings.design import PoolStudy
from shadowcat.studies.settings.reader import read_study
pool = sc.Pool(sc.Items.of(b=np.zeros(50_000)))
readers = {
    "pool": sc.read_pool,
    "rules": lambda path: sc.read_blueprint(path).validate(pool),
    "study": lambda path: read_study(PoolStudy, path),
}
for kind, path in json.loads(sys.argv[1]):
    try:
        readers[kind](path)
        print("read")
    except sc.InputError as error:
        print(error.problems[0][:500])
"""
RULES = "TYPE,WHAT,CONDITION\n"


def workbook(folder, name, rows, padding=0):
    pd.DataFrame({"b": [0]}).to_excel(folder / "good.xlsx", index=False)
    with (
        zipfile.ZipFile(folder / "good.xlsx") as good,
        zipfile.ZipFile(folder / name, "w", 8, True, 1) as book,
    ):
        for member in good.namelist():
            text = good.read(member).decode()
            book.writestr(member, text.replace("</sheetData>", rows + "</sheetData>"))
        with book.open("padding", "w") as filler:
            for _ in range(padding // 10**6):
                filler.write(bytes(10**6))
    return folder / name


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_limits(save, tmp_path):
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_TEXT_BYTES + 1)
    far = "".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(3, 2000))
    conditions = {
        "(" * 20_000 + "T" + ")" * 20_000: "50 levels",
        "^".join(["(INDEX+1)"] * 2000) + " > 0": "50 levels",
        "!" * 20_000 + "T": "5,000 operations",
        "T" + " " * syntax.MAX_LENGTH + "| T": "100,000 characters",
        "INDEX %in% 1:1e12": "200,000 values",
        "|".join(["INDEX %in% 1:150000"] * 1000): "200,000 values",
    }
    cases = [
        ("pool", huge, "200,000,000 bytes"),
        ("pool", save("b\n" + "0\n" * (limits.MAX_ITEMS + 1), "items.csv"), "200,000 items"),
        ("pool", save("b\n" + "0\n" * 10**7, "rows.csv"), "400,000 rows"),
        ("pool", save("b" + "," * 10**6, "wide.csv"), "columns"),
        ("pool", save("id,b" + "," * 100_000 + "\n" + "x,0\n" * 10_000, "ragged.csv"), "50,000,000 cells"),
        ("pool", save(",".join(f"b{n}" for n in range(1, 500)) + "\n0", "steps.csv"), "parameter columns"),
        ("pool", workbook(tmp_path, "packed.xlsx", "", limits.MAX_WORKBOOK_BYTES), "bytes in a workbook"),
        ("pool", workbook(tmp_path, "wide.xlsx", far), "cells in a sheet"),
        ("pool", workbook(tmp_path, "long.xlsx", '<row r="999999999"><c r="A999999999"/></row>'), "rows"),
        ("rules", save(RULES + "Order,Item,ID\n" * (limits.MAX_RULES + 1), "rules.csv"), "20,000 rules"),
        ("study", save("a = " + "[" * 50_000, "deep.toml"), "20 levels"),
        ("study", save("a." * 100_000 + "a = 1", "dotted.toml"), "20 levels"),
        *(
            ("rules", save(f"{RULES}Include,Item,{condition}", f"{n}.csv"), limit)
            for n, (condition, limit) in enumerate(conditions.items())
        ),
    ]
    tasks = json.dumps([(kind, str(path)) for kind, path, _ in cases])
    done = subprocess.run([sys.executable, "-c", CHILD, tasks], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    for (_, path, limit), message in zip(cases, done.stdout.splitlines(), strict=True):
        assert str(path) in message and "the limit of" in message and limit in message
