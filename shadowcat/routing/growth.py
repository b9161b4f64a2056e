"""True θ over the year."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Ints
from shadowcat.errors import InputError
from shadowcat.streams import Streams


@dataclass(frozen=True)
class Growth:
    """True θ is multivariate normal, with one value a test.

    `means` and `sds` are one number, or one a test; the means default to 0, 0.5, 1, ... `correlation` is one
    number for all pairs, or a matrix. `offsets` adds to the means by grade of record.

    Example:
        route(assessment, 1000, growth=Growth(means=(0, 0.3, 0.6), correlation=0.9))
    """

    means: float | tuple[float, ...] | None = None
    sds: float | tuple[float, ...] = 1.0
    correlation: float | tuple[tuple[float, ...], ...] = 0.8
    offsets: Mapping[int, float] | None = None

    def moments(self, tests: int) -> tuple[Floats, Floats, Floats]:
        """The means, the SDs and the correlation matrix."""
        means = np.arange(tests) / 2 if self.means is None else self.means
        try:
            means, sds = (np.broadcast_to(np.asarray(x, dtype=float), tests) for x in (means, self.sds))
            matrix = np.asarray(self.correlation, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"true θ needs one mean and SD, or one for each of {tests} tests") from None
        if not np.isfinite([*means, *sds, *(self.offsets or {}).values()]).all() or (sds < 0).any():
            raise InputError("true θ needs finite means, and SDs of 0 or more")
        if matrix.ndim == 0:
            matrix = np.where(np.eye(tests), 1.0, matrix)
        square = matrix.shape == (tests, tests) and np.allclose(matrix, matrix.T)
        if not (square and np.allclose(matrix.diagonal(), 1) and (abs(matrix) <= 1).all()):
            raise InputError(
                f"the correlation of true θ must be from -1 to 1: one number, or a symmetric {tests} by "
                f"{tests} matrix with 1 on its diagonal"
            )
        if np.linalg.eigvalsh(matrix)[0] < -1e-9:
            raise InputError("no true θ has these correlations: the matrix is not positive semidefinite")
        return means, sds, matrix

    def settings(self, tests: int) -> dict[str, Any]:
        means, sds, matrix = (part.tolist() for part in self.moments(tests))
        return {"means": means, "sds": sds, "correlation": matrix, "offsets": dict(self.offsets or {})}

    def draw(self, streams: Streams, record: Ints, tests: int) -> Floats:
        means, sds, matrix = self.moments(tests)
        values, vectors = np.linalg.eigh(matrix)
        # The symmetric root is unique, and exists for perfect correlations too.
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        shift = sum((record == grade) * offset for grade, offset in (self.offsets or {}).items())
        normal = streams.fork("true theta").normal(tests)
        return means + np.reshape(shift, (-1, 1)) + sds * np.einsum("ek,kt->et", normal, root)
