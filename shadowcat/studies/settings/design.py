"""The settings that name a pool and a blueprint."""

from collections.abc import Generator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveInt

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.rules import FieldTest
from shadowcat.errors import InputError
from shadowcat.forms.inputs import listed_rules, named_items
from shadowcat.io.blueprints import read_blueprint
from shadowcat.io.enemies import read_enemies
from shadowcat.io.pools.reader import Layout, is_classical_table, read_pool
from shadowcat.named import REQUIRED, setting
from shadowcat.pool.pool import Pool
from shadowcat.studies.settings.base import (
    TEXT,
    AlsoWritten,
    RuleFiles,
    Study,
    StudyPath,
    Texts,
)


def _pairs(value: Any) -> Any:
    """The option's THEIRS=OURS, given once or more, as the study file's table."""
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple):
        return value
    columns: dict[str, str] = {}
    for pair in listed:
        theirs, equals, ours = (part.strip() for part in str(pair).rpartition("="))
        if not equals:
            raise InputError(f"write your header, = and ours, as in code=id, not {pair!r}")
        if columns.setdefault(theirs, ours) != ours:
            raise InputError(f"the column {theirs} is mapped twice")
    return columns


class PoolFormat(Study):
    """How to read a table of parameters."""

    scaling: Annotated[float, Field(gt=0, allow_inf_nan=False)] = setting(
        "The scaling constant D.", 1.0, usual=True, title="Scaling constant D"
    )
    pool_layout: Layout | None = setting(
        "testdesign (by position), mirt, shortirt, catsim, or classical (no parameters)."
    )
    pool_model: Literal["GR", "GPC"] | None = setting("GR or GPC, where no column says which.")
    pool_columns: (
        Annotated[
            dict[str, str], BeforeValidator(_pairs), AlsoWritten({"type": ["string", "array"], "items": TEXT})
        ]
        | None
    ) = setting('One of your headers and ours, such as code=id or "d#=b-step#".', repeat=True)

    def format_arguments(self) -> dict[str, Any]:
        return {
            # Some formats need D to be stated.
            "scaling": self.scaling if "scaling" in self.model_fields_set else None,
            "layout": self.pool_layout,
            "model": self.pool_model,
            "columns": self.pool_columns,
        }


class PoolStudy(PoolFormat):
    pool: StudyPath = setting("Item parameters.", REQUIRED)
    attributes: StudyPath | None = setting("Item attributes.", usual=True)
    passages: StudyPath | None = setting("Passage attributes.", usual=True)
    item_errors: StudyPath | None = setting("Standard errors of the item parameters, for fb.")
    pool_steps: StudyPath | None = setting("Winsteps' structure file.")

    def read_pool(self) -> Pool:
        try:
            return self._read_pool(self.pool_layout)
        except InputError:
            if self.needs_parameters() or self.pool_layout or not is_classical_table(self.pool):
                raise
        return self._read_pool("classical")

    def needs_parameters(self) -> bool:
        """If not, a table in which none is found is read as a classical pool."""
        return True

    def _read_pool(self, layout: Layout | None) -> Pool:
        arguments: dict[str, Any] = self.format_arguments() | {"layout": layout}
        return read_pool(
            self.pool,
            self.attributes,
            self.passages,
            errors=self.item_errors,
            steps=self.pool_steps,
            attribute_names=self.attribute_names(),
            uncalibrated=self.has_field_test(),
            **arguments,
        )

    def attribute_names(self) -> list[str]:
        """The columns that the study or its designs name, which are then no doubtful parameters."""
        timings = (
            getattr(part, "testing_time", None) for part in (self, *getattr(self, "designs", {}).values())
        )
        return [name for timing in timings if timing for name in (timing.intensity, timing.discrimination)]

    def has_field_test(self) -> bool:
        """Whether some items are unscored, and so may lack parameters."""
        return False


class RulesStudy(PoolStudy):
    constraints: RuleFiles | None = setting(
        "The blueprint. Several files are joined.", usual=True, repeat=True
    )

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        """The settings, then each of several rule files, so that a run protects and fingerprints them."""
        # Empty lists of items stay out, so that runs which began without these keys can be resumed.
        yield from (
            (k, v) for k, v in super().__iter__() if v or k not in ("anchors", "withdrawn", "enemies")
        )
        if isinstance(self.constraints, tuple):
            yield from ((f"constraints {number}", path) for number, path in enumerate(self.constraints, 1))

    def read_constraints(self) -> Blueprint | None:
        return None if self.constraints is None else read_blueprint(self.constraints)

    def has_field_test(self) -> bool:
        return any(isinstance(rule, FieldTest) for rule in self.read_constraints() or ())


class DesignStudy(RulesStudy):
    length: PositiveInt | None = setting("Test length; replaces the blueprint's.", usual=True)
    enemies: StudyPath | None = setting("Enemy items or passages: two or more IDs a row.", usual=True)
    anchors: Texts = setting("Items for every test: IDs as A,B,C, or a condition.", ())
    withdrawn: Texts = setting("Items for no test: IDs as A,B,C, or a condition.", ())

    def listed(self, pool: Pool) -> dict[str, list[str]]:
        """The IDs that `anchors` and `withdrawn` name."""
        texts = {"anchors": self.anchors, "withdrawn": self.withdrawn}
        return {key: [item for text in texts[key] for item in named_items(pool, text)] for key in texts}

    def read_blueprint(self, pool: Pool) -> Blueprint | None:
        """The constraint tables, with the anchors and withdrawn items as rules."""
        rules = [*self.read_constraints_for(pool), *listed_rules(pool, **self.listed(pool))]
        return Blueprint(rules) if rules else None

    def read_rule_files(self, pool: Pool) -> Blueprint:
        """The constraint tables and the enemy list."""
        rules = self.read_constraints() or Blueprint()
        return rules if self.enemies is None else Blueprint([*rules, *read_enemies(self.enemies, pool)])

    def read_constraints_for(self, pool: Pool) -> Blueprint:
        rules = self.read_rule_files(pool)
        if pool.passages.has("LB") and pool.passages.has("UB") and not rules.uses_passages:
            raise InputError(
                f"{self.passages} bounds the items of each passage, but passages take effect only with a "
                "rule about them: add one, such as Number,Passage,,0,Inf, or leave out --passages"
            )
        return rules
