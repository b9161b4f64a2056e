"""Checks on selectors' settings, which may come straight from a study file."""

from numbers import Integral, Real

from shadowcat.errors import InputError


def require_count(what: str, value: object) -> None:
    """None leaves the setting to its default."""
    if value is not None and (isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1):
        raise InputError(f"{what} must be a whole number of 1 or more, not {value!r}")


def require_positive(what: str, value: object, most: float) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= most:
        raise InputError(f"{what} must be above 0 and at most {most:g}, not {value!r}")
