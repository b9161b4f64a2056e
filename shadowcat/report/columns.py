"""Table columns that several sections show."""

from shadowcat.report.parts import Column

ITEM = Column("item_id", "Item")
FORM = Column("form", "Form", "d")
EXAMINEES = Column("n", "Examinees")
MODULE = [Column("test", "Test"), Column("phase", "Phase"), Column("grade", "Grade")]
MOVE = [Column("next_grade", "Next grade"), Column("reason", "Why")]
ACCURACY = [Column("bias", "Bias"), Column("rmse", "RMSE"), Column("mean_se", "Mean SE")]
USE = [Column("max_exposure", "Top exposure", ".0%"), Column("pool_use", "Pool used", ".0%")]
LISTING = [Column("position", "Position"), ITEM, Column("passage_id", "Passage"), Column("scored", "Scored")]
