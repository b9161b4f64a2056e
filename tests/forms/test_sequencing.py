"""Sequence rules, against every order of every form of small pools."""

from itertools import combinations, groupby, permutations

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc
from shadowcat.forms import audit_forms
from shadowcat.forms.sequencing.sequencer import Sequencer


def keyed(keys, slopes=None, b=None, **columns):
    slopes = np.linspace(2, 1, len(keys)) if slopes is None else slopes
    items = sc.Items.of(a=slopes, b=np.zeros(len(keys)) if b is None else b)
    return sc.Pool(items, [f"i{n}" for n in range(len(keys))], pd.DataFrame({"KEY": list(keys), **columns}))


def longest_run(values):
    return max(len(list(run)) for _, run in groupby(values))


def is_valid(order, table, rules, passages, sections):
    keys, passage, part = ([column[n] for n in order] for column in table)
    (pinned, place), apart = next(iter(rules.positions.items()), (None, 0)), rules.keep_apart[0]
    spots = [p for p, n in enumerate(order) if f"i{n}" in apart]
    return (
        longest_run(keys) <= rules.max_run["KEY"]
        and (pinned is None or f"i{order[place - 1]}" == pinned)
        and all(b - a > rules.apart_by for a, b in combinations(spots, 2))
        and (not passages or len(list(groupby(passage))) == len(set(passage)))
        and (not sections or part == sorted(part))
    )


@pytest.mark.parametrize("seed", range(24))
def test_the_form_is_the_best_that_has_an_order(seed):
    rng, passages, sections = np.random.default_rng(seed), seed % 3 == 1, seed % 3 == 2
    table = rng.choice(list("AAB"), 7).tolist(), list("PPPQQRR"), rng.integers(1, 3, 7).tolist()
    slopes = rng.uniform(0.5, 2, 7)
    pool = keyed(table[0], slopes, PART=table[2], **({"STID": table[1]} if passages else {}))
    rules = sc.SequenceRules(
        max_run={"KEY": int(rng.integers(1, 3))},
        positions={"i3": int(rng.integers(1, 5))} if seed % 2 else {},
        keep_apart=[list(rng.choice(pool.ids, 2, replace=False))],
        apart_by=int(rng.integers(1, 3)),
    )
    blueprint = [sc.Length(4), *[sc.Order("PART")] * sections]
    blueprint += [sc.Number("Per Passage", 1, 3)] * passages
    orders = [o for o in permutations(range(7), 4) if is_valid(o, table, rules, passages, sections)]
    if not orders:
        with pytest.raises(sc.InfeasibleError, match="can be put in an order"):
            sc.assemble(pool, blueprint, theta=0, sequence=rules)
        return
    result = sc.assemble(pool, blueprint, theta=0, sequence=rules)
    assert tuple(pool.index(result.items[1])) in orders
    assert result.objective == pytest.approx(max((slopes[list(order)] ** 2 / 4).sum() for order in orders))

    tried = {n: [f"i{k}" for k in rng.permutation(7)[:4]] for n in range(40)}
    met = audit_forms(pool, blueprint, tried, sequence=rules).groupby("form")["met"].all()
    assert met.tolist() == [tuple(pool.index(ids)) in orders for ids in tried.values()]


def test_a_pinned_item_leaves_less_room_for_the_best_key():
    """Seven of ten could be A, but after a first item of B there is room for only six."""
    rules = sc.SequenceRules({"KEY": 2}, positions={"i39": 1})
    result = sc.assemble(keyed("A" * 20 + "B" * 20), length=10, theta=0, sequence=rules)
    assert sum(int(item[1:]) < 20 for item in result.items[1]) == 6 and not result.notes


def test_anchors_have_the_same_positions_by_default():
    pool = keyed("ABCD" * 8, np.random.default_rng(1).uniform(0.5, 2, 32))
    result = sc.assemble(pool, length=8, forms=4, theta=0, anchors=["i9", "i20"], gap=0.05)
    assert len({(ids.index("i9"), ids.index("i20")) for ids in result.items.values()}) == 1


@pytest.mark.parametrize("drift", [0, 1])
def test_other_items_are_chosen_to_hold_an_anchor(drift):
    """The anchor is alone in the middle section, so the first section's length is its position."""
    part = [1, 1, 1, 2, 3, 3, 3, 1, 3, 1, 3]
    pool = keyed("A" * 11, [3, 1.8, 1.8, 1, 2.3, 2.3, 2.3, 0.5, 0.5, 0.4, 0.4], PART=part)
    study = {"forms": 2, "objective": "maximin", "theta": 0, "anchors": "i3", "max_uses": 1}
    blueprint = [sc.Length(4), sc.Order("PART")]
    free = sc.assemble(pool, blueprint, **study)
    assert sorted(ids.index("i3") for ids in free.items.values()) == [0, 3] and "by up to 3" in free.notes[0]
    held = sc.assemble(pool, blueprint, sequence=sc.SequenceRules(anchor_drift=drift), **study)
    assert np.ptp([ids.index("i3") for ids in held.items.values()]) <= drift
    audit = audit_forms(pool, blueprint, free, anchors="i3", sequence=sc.SequenceRules(anchor_drift=drift))
    assert audit.query("not met")[["rule", "value"]].to_numpy().tolist() == [["anchor_drift", 3]] * 2


def test_easy_to_hard_gives_way_to_the_rules():
    pool = keyed("AAABAB", b=[0.5, -1, 0, 2, -2, 1])
    plain = sc.assemble(pool, length=6, sequence=sc.SequenceRules(easy_to_hard=True))
    assert plain.items[1] == ["i4", "i1", "i2", "i0", "i5", "i3"]
    ruled = sc.assemble(pool, length=6, sequence=sc.SequenceRules({"KEY": 2}, easy_to_hard=True))
    assert ruled.items[1] == ["i4", "i1", "i5", "i2", "i0", "i3"]


def test_a_conflict_names_both_kinds_of_rule():
    blueprint = [sc.Length(5), sc.Number("KEY == 'A'", 4, 5, id="mostly A"), sc.Number("KEY == 'B'", 0, 3)]
    rules = sc.SequenceRules({"KEY": 1}, keep_apart=[["i0", "i1"]])
    with pytest.raises(sc.InfeasibleError) as caught:
        sc.assemble(keyed("AAAAABBB"), blueprint, sequence=rules)
    assert set(caught.value.rules) == {"max_run KEY", "mostly A", "length"}


def test_replacements_keep_the_sequence():
    review = sc.review(keyed("ABAABC"), None, {1: ["i0", "i1", "i2"]}, sequence=sc.SequenceRules({"KEY": 1}))
    assert review.replacements("i1")["item_id"].tolist() == ["i4", "i5"]


def test_the_command_sequences_and_audits(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.csv").write_text("id,b,KEY\nq,0,A\nr,0,A\ns,0,A\nt,0,\nu,0,\n")
    (tmp_path / "edited.csv").write_text("item_id\nq\nr\ns\nt\nu\n")
    common = "--pool", "pool.csv", "--length", 5, "--max-run", "{ KEY = 1 }"
    assert cli("assemble", *common, "--out", "out", "--no-report").status == 0
    assert set(pd.read_csv("out/forms.csv")["item_id"][::2]) == set("qrs")
    run = cli("check", *common, "--forms-file", "edited.csv")
    assert run.status == 1 and "breaks max_run KEY" in run.out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_run": {"KEY": 0}}, "max_run KEY must be a whole number from 1"),
        ({"max_run": {"KEI": 1}}, "unknown column 'KEI'"),
        ({"positions": {"x": 1}}, "x"),
        ({"keep_apart": [["i1"]]}, "two or more"),
        ({"apart_by": 2}, "needs groups"),
        ({"anchor_drift": 1}, "needs anchors"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(sc.InputError, match=message):
        sc.assemble(keyed("ABAB"), length=2, sequence=sc.SequenceRules(**settings))


def test_an_anchor_takes_a_position_that_suits_every_form_and_not_just_the_first():
    # The first form has the anchor between two passages, but beside a passage of four it is first or last.
    passages = [*"PP", "", *"QQRRRR"]
    pool = keyed("A" * 9, STID=passages)
    blueprint = sc.Blueprint([sc.Length(5), sc.Number("Per Passage", 2, 4)])
    sequencer = Sequencer(pool, sc.SequenceRules(), np.array([2]))
    items = {1: [0, 1, 2, 3, 4], 2: [5, 6, 7, 8, 2], 3: [2, 5, 6, 7, 8]}
    forms = sequencer.sequence({n: sequencer.unplaced(blueprint, np.array(own)) for n, own in items.items()})
    assert {form.tolist().index(2) for form in forms.values()} in ({0}, {4})
    assert all(sorted(forms[n]) == sorted(own) for n, own in items.items())
