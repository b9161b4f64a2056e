"""The values that conditions compute with, and R's rules for missing values and mixed types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shadowcat.arrays import Bools, Floats, Ints
from shadowcat.blueprint.spelling import Spellings
from shadowcat.errors import InputError
from shadowcat.pool.dates import holds_dates, iso_dates

Shape = Literal["constant", "rows", "list"]  # a list holds constants, as c(1, 2) does


@dataclass(frozen=True, eq=False)
class Value:
    kind: Literal["logical", "number", "text"]
    data: NDArray[Any]
    missing: Bools
    shape: Shape = "constant"
    column: str = ""  # its name, if the value is a whole column

    @classmethod
    def logical(cls, data: Bools, missing: ArrayLike, shape: Shape = "constant") -> "Value":
        return cls("logical", data, np.zeros(len(data), dtype=bool) | missing, shape)

    @classmethod
    def numbers(cls, data: Floats, shape: Shape = "constant") -> "Value":
        return cls(
            "number", data, np.isnan(data), "constant" if shape == "list" and len(data) == 1 else shape
        )

    @classmethod
    def of(cls, constant: bool | float | str | None) -> "Value":
        if isinstance(constant, str):
            return cls("text", np.array([constant], dtype=object), np.array([False]))
        if isinstance(constant, float):
            return cls.numbers(np.array([constant]))
        return cls.logical(np.array([bool(constant)]), constant is None)

    @classmethod
    def of_column(cls, column: pd.Series) -> "Value":
        missing, name = column.isna().to_numpy(), str(column.name)
        values = column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype) else column
        kind = pd.api.types.infer_dtype(values)
        if kind == "boolean":
            return cls("logical", values.to_numpy(dtype=bool, na_value=False), missing, "rows", name)
        if kind in ("integer", "floating", "mixed-integer-float"):
            return cls("number", values.to_numpy(dtype=float, na_value=np.nan), missing, "rows", name)
        texts = [str(value) for value in values.to_numpy(dtype=object, na_value="")]
        return cls("text", np.array(texts, dtype=object), missing, "rows", name)

    @classmethod
    def joined(cls, parts: Sequence["Value"]) -> "Value":
        if columns := [part for part in parts if part.shape == "rows"]:
            hint = f"; put {columns[0].column} in quotes if it is a text" if columns[0].column else ""
            raise InputError(f"a list of values cannot hold a column{hint}")
        if not parts:
            return cls.numbers(np.empty(0), "list")
        missing = np.concatenate([part.missing for part in parts])
        shape: Shape = "constant" if len(missing) == 1 else "list"
        if any(part.kind == "text" for part in parts):
            return cls("text", np.concatenate([part.as_text for part in parts]), missing, shape)
        if all(part.kind == "logical" for part in parts):
            return cls("logical", np.concatenate([part.data for part in parts]), missing, shape)
        return cls.numbers(np.concatenate([part.as_numbers() for part in parts]), shape)

    def single(self) -> "Value":
        if self.shape == "list":
            raise InputError("a list of values belongs on the right of %in%, as in X %in% c(1, 2)")
        return self

    def shape_with(self, other: "Value") -> Shape:
        return other.shape if self.shape == "constant" else self.shape

    def constant(self) -> float:
        if self.shape != "constant" or self.missing[0]:
            raise InputError("the ends of a range must be single numbers")
        return float(self.as_numbers()[0])

    def as_numbers(self) -> Floats:
        if self.kind == "text":
            what = f"column {self.column} holds text, which" if self.column else "text"
            raise InputError(f"{what} cannot be used as a number, or as true or false")
        return self.data if self.kind == "number" else np.where(self.missing, np.nan, self.data)

    @cached_property
    def as_text(self) -> NDArray[Any]:
        if self.kind == "logical":
            return np.where(self.data, "TRUE", "FALSE").astype(object)
        if self.kind == "number":
            return np.array(
                [f"{x + 0.0:.15g}".replace("inf", "Inf") for x in self.data.tolist()], dtype=object
            )
        return self.data

    @cached_property
    def _distinct(self) -> tuple[Ints, dict[str, int]]:
        codes, texts = pd.factorize(self.as_text)
        return codes, {text: code for code, text in enumerate(texts)}

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.column, frozenset(self._distinct[1]))

    @property
    def absent(self) -> Bools:
        """Missing, or a blank cell of a text column."""
        return self.missing | (self.data == "") if self.kind == "text" and self.column else self.missing

    @cached_property
    def has_dates(self) -> bool:
        return self.kind == "text" and bool(self.column) and holds_dates(self._distinct[1])

    @cached_property
    def dates(self) -> dict[str, str]:
        """If this is a column of dates, the spelling of each that sorts in order of time."""
        return iso_dates(self._distinct[1], self.column) if self.has_dates else {}

    def as_dates(self, precision: int | None = None) -> "Value":
        """The dates year first, cut to `precision` characters. Other texts stay as they are."""
        codes, texts = self._distinct
        spelt = [self.dates[text][:precision] if text in self.dates else text for text in texts]
        return Value("text", np.array(spelt, dtype=object)[codes], self.missing, self.shape)

    def among(self, listed: "Value") -> Bools:
        """Texts are looked up, not compared row by row, so thousands of rules on IDs stay quick."""
        if "text" not in (self.kind, listed.kind):
            return np.isin(self.as_numbers(), listed.as_numbers()[~listed.missing])
        codes, code_of = self._distinct
        found = np.zeros(len(code_of), dtype=bool)
        found[[code_of[text] for text in listed.as_text[~listed.missing] if text in code_of]] = True
        return found[codes]

    def alike(self, other: "Value") -> tuple[NDArray[Any], NDArray[Any]]:
        """Both as text if either is text, else both as numbers."""
        if "text" in (self.kind, other.kind):
            return self.as_text, other.as_text
        return self.as_numbers(), other.as_numbers()

    @cached_property
    def spelled_numbers(self) -> Floats | None:
        """What a column of text says as numbers, if most of it does."""
        if self.kind != "text" or not self.column:
            return None
        texts = pd.Series([text.replace(",", ".").rstrip("%") for text in self.data], dtype=object)
        numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
        return numbers if 2 * np.isfinite(numbers).sum() > (self.data != "").sum() else None

    @property
    def is_true(self) -> Bools:
        if self.shape == "constant" and self.kind != "logical":
            raise InputError("a value alone is no condition; for X == 1 or 2, write X in [1, 2]")
        truth = self.data if self.single().kind == "logical" else self.as_numbers() != 0
        return truth & ~self.missing

    @property
    def is_false(self) -> Bools:
        return ~(self.is_true | self.missing)
