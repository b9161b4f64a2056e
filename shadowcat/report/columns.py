"""Table columns that several sections show."""

import pandas as pd

from shadowcat.report.parts import Column

ITEM = Column("item_id", "Item")
FORM = Column("form", "Form", "d")
EXAMINEES = Column("n", "Examinees")
MODULE = [Column("test", "Test"), Column("phase", "Phase"), Column("grade", "Grade")]
MOVE = [Column("next_grade", "Next grade"), Column("reason", "Why")]
ACCURACY = [Column("bias", "Bias"), Column("rmse", "RMSE"), Column("mean_se", "Mean SE")]
USE = [Column("max_exposure", "Top exposure", ".0%"), Column("pool_use", "Pool used", ".0%")]
LISTING = [Column("position", "Position"), ITEM, Column("passage_id", "Passage"), Column("scored", "Scored")]


def precision_columns(table: pd.DataFrame) -> list[Column]:
    """Bias, RMSE and mean SE: in scale units, where the table has them."""
    if "scale_mean_se" not in table:
        return ACCURACY
    return [Column(f"scale_{column.name}", column.heading, scale_format(table)) for column in ACCURACY]


def scale_format(table: pd.DataFrame) -> str:
    """Enough decimals for an SE, on a scale of any width."""
    se = table["scale_mean_se"].min()
    return ".1f" if se >= 10 else ".2f" if se >= 1 else ".3f"
