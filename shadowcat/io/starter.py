"""The study that `shadowcat init` writes, for a user to edit."""

from pathlib import Path

import pandas as pd

from shadowcat.errors import InputError, refuse, require_choice
from shadowcat.io.atomic import write_text
from shadowcat.io.tables.typed_csv import write_csv
from shadowcat.pool.generator import Attribute, Numeric, generate_pool

ITEMS = 60

STUDY = """\
# A study: the settings of shadowcat's commands. Run it from this folder with
#     shadowcat check --config study.toml
#     shadowcat simulate --config study.toml
#     shadowcat assemble --config study.toml
#     shadowcat shorten --config study.toml
# A key has the name of its option, with _ for -. An option on the command line overrides it.
# Paths are relative to this file. A table may be CSV or Excel ("bank.xlsx#Sheet").

# Item parameters; these ones are synthetic. A file from TestDesign, flexMIRT, PARSCALE, Winsteps or
# mirt can go here as it is.
pool = "pool.csv"

# One row an item: its ID, then any columns that the rules use.
attributes = "attributes.csv"

# The blueprint: one row a rule, with the test length in the first.
constraints = "constraints.csv"

# passages = "passages.csv"   # one row a passage; the attributes then need an STID column
# length = 15                 # replaces the blueprint's test length
# scaling = 1.7               # the constant D in D·a·(θ - b); 1 unless given

# The keys of a section are for that command alone.
[simulate]
examinees = 500
seed = 1
out = "simulation"
# selector = "max-info"       # or "urry", "random", { name = "randomesque", size = 5 }, ...
# estimator = "eap"           # or "map", "mle", "mlef", "wle"
# max_exposure = 0.4          # the highest share of examinees who may see an item
# stop_se = 0.5               # stop below this standard error; the length is then the maximum
# workers = 2
# overwrite = true            # replace earlier results

[assemble]
theta = [-1, 0, 1]            # where a fixed form should measure well
out = "forms"
# forms = 2                   # parallel forms
# max_overlap = 0             # the most items that two forms share
# overwrite = true

[shorten]
out = "short-form"
# method = "optimal"          # or "bench", "theta-target", "isa"
"""

CONSTRAINTS = """\
CONSTRAINT_ID,TYPE,WHAT,CONDITION,LB,UB,ONOFF,WEIGHT,NOTE
length,Number,Item,,12,12,,,The test length
areas,Number,Item,AREA,3,5,,,A bare column bounds each of its values
reasoning,Number,Item,DOK >= 2,6,10,,,A condition bounds the items that meet it
hard algebra,Number,Item,AREA == 'algebra' and DOK == 3,1,2,,,R's & and Python's and both work
time,Sum,Item,SECONDS,0,750,,,The total of a column
enemies,Enemy,Item,"ID in ['I01', 'I02', 'I03']",,,,,At most one of these
retired,Exclude,Item,ID == 'I60',,,OFF,,OFF switches a rule off
recall,Number,Item,DOK == 1,4,12,OFF,0.1,A weight makes a rule soft
"""


def example_files(name: str) -> list[Path]:
    """The files of a tutorial's example: a folder of the package's data with a study file, which is first."""
    studies = {
        study.parent.name: study for study in sorted(Path(__file__).parents[1].glob("data/*/study.toml"))
    }
    require_choice("example", name, list(studies))
    return [studies[name], *sorted(studies[name].parent.glob("*.csv"))]


def write_starter(folder: str | Path, example: str | None = None) -> list[Path]:
    """Write a study file and its tables into a new or existing `folder`. No file is ever replaced.

    `example` names the files of a tutorial, such as "summative", to write in place of the small starter.

    Example: `study, *tables = write_starter("first")`.
    """
    folder = Path(folder)
    sources = [] if example is None else example_files(example)
    names = [path.name for path in sources] or ["study.toml", "pool.csv", "attributes.csv", "constraints.csv"]
    paths = [folder / name for name in names]
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    taken = [path for path in paths if path.exists() or path.is_symlink()]
    refuse(f"{path} exists already, so nothing was written; name another folder" for path in taken)
    folder.mkdir(parents=True, exist_ok=True)
    if sources:
        for source, path in zip(sources, paths, strict=True):
            write_text(source.read_text(encoding="utf-8"), path)
        return paths
    levels: dict[str, Attribute] = {"AREA": ["algebra", "geometry", "data"], "DOK": [1, 2, 3]}
    seconds = Numeric(60, 15, minimum=20, decimals=0)
    pool = generate_pool(ITEMS, "3PL", attributes={**levels, "SECONDS": seconds}, seed=1)
    ids, items = [f"I{n:02}" for n in range(1, ITEMS + 1)], pool.items
    parameters = pd.DataFrame(
        {"id": ids, "model": items.model, "a": items.a[:, 0], "b": items.b[:, 0], "c": items.c}
    )
    attributes = pool.attributes.frame.assign(ID=ids).astype({"SECONDS": int})
    write_text(STUDY, paths[0])
    write_csv(parameters.round(2), paths[1])
    write_csv(attributes[["ID", *levels, "SECONDS"]], paths[2])
    write_text(CONSTRAINTS, paths[3])
    return paths
