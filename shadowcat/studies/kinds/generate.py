"""Writes a synthetic pool. Its files are inputs to other studies, so it has no summary.json."""

import numpy as np
import pandas as pd

from shadowcat.errors import counted
from shadowcat.io.results import claimed
from shadowcat.io.tables.typed_csv import holds_table, write_csv
from shadowcat.pool.generator import generate_pool
from shadowcat.pool.pool import Pool
from shadowcat.studies.kind import Context, Kind, Product
from shadowcat.studies.monitor import Progress
from shadowcat.studies.settings.generate import GenerateStudy

FILES = ("pool", "attributes", "passages")


def run(study: GenerateStudy, context: Context) -> Product:
    context.monitor.running()
    pool = generate_pool(
        study.items,
        study.models,
        correlation=study.correlation,
        categories=study.categories,
        attributes=study.attribute,
        passages=study.passage_count,
        standalone=study.standalone,
        passage_attributes=study.passage_attribute,
        seed=study.seed,
    )
    context.monitor.stop_if_cancelled()
    tables, paths = pool_tables(pool), {name: study.out / f"{name}.csv" for name in FILES}
    # A resumed run writes again only what it would have written anyway.
    ours = [name for name in tables if study.resume and holds_table(paths[name], tables[name])]
    with claimed(study.out, study.overwrite, tables=[name for name in FILES if name not in ours]):
        context.monitor.report(Progress("saving"))
        for name, path in paths.items():
            if name in tables:
                write_csv(tables[name], path)
            else:
                path.unlink(missing_ok=True)  # it described the pool just replaced
    passages = f" in {counted(len(pool.passages), 'passage')}" if len(pool.passages) else ""
    return Product(
        pool, remarks=[f"{len(pool)} synthetic items{passages}:", *(str(paths[name]) for name in tables)]
    )


def pool_tables(pool: Pool) -> dict[str, pd.DataFrame]:
    """The parameters in TestDesign's layout, and the attribute tables that hold anything."""
    items = pool.items
    cells = np.column_stack(
        [
            np.where(np.isin(items.model, ["1PL", "PC"]), np.nan, items.a[:, 0]),
            items.b,
            np.where(np.isin(items.model, ["3PL", "4PL"]), items.c, np.nan),
            np.where(items.model == "4PL", items.d, np.nan),
        ]
    )
    cells = np.take_along_axis(cells, np.isnan(cells).argsort(axis=1, kind="stable"), axis=1)
    parameters = {f"PAR{n}": column for n, column in enumerate(cells.T, 1) if not np.isnan(column).all()}
    tables = {"pool": pd.DataFrame({"ID": pool.ids, "MODEL": items.model, **parameters})}
    if len((attributes := pool.attributes.frame.drop(columns="INDEX")).columns) > 1:
        tables["attributes"] = attributes
    if len(pool.passages):
        tables["passages"] = pool.passages.frame.drop(columns="STINDEX")
    return tables


KIND = Kind(run, summarize=lambda study, pool: [])
