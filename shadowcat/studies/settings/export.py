"""The settings of what is written with finished forms: conversion tables, the test map and QTI tests."""

from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator

from shadowcat.errors import InputError
from shadowcat.forms.conversion import Method
from shadowcat.forms.mapping import attribute_columns, map_forms
from shadowcat.io.qti import HREF, check_href, item_references
from shadowcat.irt.grid import Grid
from shadowcat.irt.priors import Prior
from shadowcat.irt.scales import ScoreScale
from shadowcat.named import setting
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import Texts
from shadowcat.studies.settings.design import DesignStudy
from shadowcat.studies.settings.unions import Part

EXPORTS = ("test_map", "qti")


class ExportStudy(DesignStudy):
    conversion: Method = setting("Raw scores to θ: by summed-score EAP, by the inverse TCC, or none.", "eap")
    scale: Part[ScoreScale] | None = setting("The scale on which scores are reported.")
    prior: Part[Prior] | None = setting("The prior of θ in the conversion tables. Default: N(0, 1).")
    grid: Part[Grid] | None = setting("Fixed θ points for the conversion tables: low, high and size.")
    map_attributes: Texts | None = setting("The attributes in the test map, as A,B,C. Default: all.")
    qti: bool = setting("Also write qti.zip, with a QTI 3 assessment test for each form.", False)
    qti_sections: str | None = setting("The attribute whose values name the sections of the QTI tests.")
    qti_href: Annotated[str, AfterValidator(check_href)] | None = setting(
        f"Where the QTI tests find each item. Default: {HREF}."
    )

    def conversion_arguments(self) -> dict[str, Any]:
        return self.given("conversion", "scale", "prior", "grid")

    def _mapped(self) -> list[str] | None:
        if self.map_attributes is None:
            return None
        return [name.strip() for text in self.map_attributes for name in text.split(",")]

    def check_exports(self, pool: Pool) -> None:
        """Refuses a mistake before the search, and not after it."""
        if not self.qti and (stray := self.given("qti_sections", "qti_href")):
            raise InputError(f"{' and '.join(stray)} would need qti = true, or --qti")
        attribute_columns(pool, [*(self._mapped() or ()), *filter(None, [self.qti_sections])])

    def exports(self, pool: Pool, forms: pd.DataFrame) -> dict[str, Any]:
        """The tables `test_map` and, if it is asked for, `qti`."""
        test_map = map_forms(pool, forms, self._mapped(), self.listed(pool)["anchors"])
        if not self.qti:
            return {"test_map": test_map}
        sections = None
        if self.qti_sections is not None:
            sections = attribute_columns(pool, self.qti_sections).iloc[pool.index(forms["item_id"]), 0]
        return {"test_map": test_map, "qti": item_references(test_map, sections, self.qti_href or HREF)}
