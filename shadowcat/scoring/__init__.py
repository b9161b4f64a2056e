"""What is reported of an estimate: scores on a reporting scale."""

from shadowcat.scoring.scale import ScoreScale, with_scale

__all__ = ["ScoreScale", "with_scale"]
