"""Checks what is known about one examinee, and puts it in the loop's terms."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from shadowcat.adaptive.examinees import Examinees
from shadowcat.arrays import Bools, Floats
from shadowcat.blueprint.named_items import named_mask
from shadowcat.errors import InputError
from shadowcat.irt.priors import Prior
from shadowcat.irt.responses import MISSING, Responses
from shadowcat.pool.pool import Pool
from shadowcat.streams import Streams


def one_examinee(
    pool: Pool,
    seed: int,
    index: int | None,
    start_theta: float | None,
    prior: Prior | None,
    excluded: Iterable[object],
    avoided: Iterable[object],
    penalty: Mapping[str, float] | Floats | None,
    earlier: Mapping[str, int | None] | Responses | Sequence[Responses],
) -> Examinees:
    """From the arguments of `Session`."""
    streams = Streams.of(seed, [index or 0])
    # Field-test items rotate with the index. Someone who has none gets a place by chance.
    place = int(streams.fork("place").uniform(1)[0, 0] * 2**40) if index is None else index
    if prior is not None and (not isinstance(prior, Prior) or len(prior.log_density(np.zeros((1, 1)))) != 1):
        raise InputError(f"the prior must be one examinee's, such as Normal(0.5, 1), not {prior!r}")
    avoid = _mask(pool, avoided)
    if isinstance(earlier, Mapping):
        earlier = earlier_responses(pool, list(earlier.items()))
        avoid[earlier.item] = True
    parts = (earlier,) if isinstance(earlier, Responses) else tuple(earlier)
    if not all(isinstance(part, Responses) and len(part.item) == 1 for part in parts):
        raise InputError("earlier responses are a mapping of item IDs to scores, or one examinee's Responses")
    return Examinees(
        streams,
        np.array([place]),
        start_theta=None if start_theta is None else np.array([_finite(start_theta, "the starting θ")]),
        prior=prior,
        excluded=_mask(pool, excluded)[None],
        avoided=avoid[None] if avoid.any() else None,
        penalty=None if penalty is None else _penalties(pool, penalty)[None],
        earlier=parts,
    )


def _finite(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def whole(value: Any, what: str, most: float) -> int:
    is_number = isinstance(value, Real | np.bool_)
    if not (is_number and 0 <= value <= most and value < np.inf and int(value) == value):
        limit = f"0 to {most}" if most < np.inf else "0"
        raise InputError(f"{what} must be a whole number from {limit}, not {value!r}")
    return int(value)


def checked_score(pool: Pool, item: int, score: Any) -> int:
    if score is None:
        return MISSING
    return whole(score, f"the score on item {pool.ids[item]}", int(pool.items.max_score[item]))


def checked_seconds(seconds: Any) -> float | None:
    if seconds is not None and _finite(seconds, "the seconds of a response") < 0:
        raise InputError(f"the seconds of a response must be 0 or more, not {seconds}")
    return None if seconds is None else float(seconds)


def earlier_responses(pool: Pool, scores: Sequence[tuple[Any, int | None]]) -> Responses:
    """From pairs of an item's ID and its score."""
    items = pool.index([name for name, _ in scores])
    checked = [checked_score(pool, item, score) for item, (_, score) in zip(items, scores, strict=True)]
    return Responses(pool.items, np.array([items], dtype=int), np.array([checked], dtype=int))


def _mask(pool: Pool, named: Iterable[object]) -> Bools:
    """From item IDs, passage IDs and conditions, or a mask over the pool."""
    if isinstance(named, np.ndarray) and named.dtype == bool and named.shape == (len(pool),):
        return named.copy()
    return named_mask(pool, named)


def _penalties(pool: Pool, penalty: Mapping[str, float] | Floats) -> Floats:
    if isinstance(penalty, np.ndarray) and penalty.shape == (len(pool),) and np.isfinite(penalty).all():
        return penalty.astype(float)
    if not isinstance(penalty, Mapping):
        raise InputError(
            "a penalty maps item or passage IDs to numbers, or is an array of one number an item"
        )
    total = np.zeros(len(pool))
    for name, amount in penalty.items():
        total[pool.mask([name])] += _finite(amount, f"the penalty on {name}")
    return total
