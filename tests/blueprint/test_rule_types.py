"""Says what a new rule type still lacks."""

from pathlib import Path

import pytest

import shadowcat as sc
from shadowcat.blueprint import checker, rows, rules

PAGE = Path(__file__).parents[2] / "docs/reference/blueprints.md"


@pytest.mark.parametrize("kind", dict.fromkeys(rules.rule_types().values()))
def test_a_rule_type_is_stated_audited_public_and_documented(kind):
    assert rows._rows.dispatch(kind) is not rows._rows.dispatch(rules.Rule)
    assert checker._measure.dispatch(kind) is not checker._measure.dispatch(rules.Rule)
    assert getattr(sc, kind.__name__) is kind
    assert f"\n| {kind.__name__} " in PAGE.read_text(encoding="utf-8")
