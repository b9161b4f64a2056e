"""What is reported of an estimate: scales, levels, subscores and conversion tables."""

from shadowcat.irt.summed import summed_score_distribution
from shadowcat.scoring.conversion import Conversion, conversion_table
from shadowcat.scoring.scale import ScoreScale, scale_of, with_scale

__all__ = [
    "Conversion",
    "ScoreScale",
    "conversion_table",
    "scale_of",
    "summed_score_distribution",
    "with_scale",
]
