import unicodedata
import warnings

import numpy as np
import pandas as pd
import pytest

import shadowcat as sc

AREAS = ["Algebra", "Geometry", "Data", "Data", "data", "Algebra"]


def make_pool(**columns):
    parameters = pd.DataFrame({"id": list("uvwxyz"), "b": np.zeros(6)})
    return sc.read_pool(parameters, pd.DataFrame({"ID": list("uvwxyz"), "AREA": AREAS, "N": 1} | columns))


def warned(pool, *rules):
    with warnings.catch_warnings(record=True, action="always") as caught:
        sc.Blueprint(rules).validate(pool)
    return "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (sc.Number("AREA in ['Algebra', 'Geomtry']"), "value 'Geomtry'; did you mean 'Geometry'"),
        (sc.Number("AREA != 'algebra'"), "did you mean 'Algebra'"),
        (sc.Sum("N['Algbra' == AREA]"), "did you mean 'Algebra'"),
        (sc.Enemy("ID in ['u', 'v', 'ww']"), "unknown ID value 'ww'"),
        (sc.Exclude("AREA == 'Data'"), "also has 'data', which does not count as 'Data'"),
    ],
)
def test_a_doubtful_text_is_pointed_out_once(rule, message):
    pool = make_pool()
    assert message in warned(pool, rule)
    assert not warned(pool, rule)


@pytest.mark.parametrize(
    "use",
    [
        sc.Blueprint([sc.Number("Area")]).validate,
        sc.Blueprint([sc.Order("AREA")]).validate,
        lambda pool: sc.score(pool, [[1, 0, 1, 0, 1, 0]], subscores="AREA"),
        lambda pool: sc.assemble(pool, split=2, balance="AREA"),
        lambda pool: sc.assemble(pool, length=3, sequence=sc.SequenceRules({"AREA": 1})),
    ],
)
def test_a_value_in_two_letter_cases_forms_no_group_of_its_own(use):
    with pytest.raises(sc.InputError, match="AREA is 'data' for item y, but 'Data' elsewhere"):
        use(make_pool())


def test_sound_rules_get_no_warning():
    conditions = ["AREA in ['Data', 'data']", "AREA != ''", "AREA > 'B'", "N == '1'", "AREA == 'Algebra'"]
    assert not warned(make_pool(), *map(sc.Number, conditions), sc.Number("AREA != 'x'", enabled=False))


@pytest.mark.parametrize("kind", [sc.Number, sc.Include])
def test_a_rule_that_matches_nothing_suggests_a_value(kind):
    with pytest.raises(sc.InputError, match="did you mean 'Geometry'"):
        sc.Blueprint([kind("AREA == 'geometry'")]).validate(make_pool())


def test_a_sum_names_the_cell_that_is_no_number():
    with pytest.raises(sc.InputError, match="item w has '2 min'"):
        sc.Blueprint([sc.Sum("N")]).validate(make_pool(N=[1, "", "2 min", 3, 4, 5]))


def test_a_bare_column_may_be_typed_as_the_sheet_has_it():
    pool = make_pool(**{"Calculator?": ["yes", "no"] * 3})
    for name in ("Calculator?", "`Calculator?`"):
        assert [len(rows) for rows in sc.Number(name).groups(pool).values()] == [3, 3]


def test_accents_match_however_they_are_stored():
    forms = [unicodedata.normalize(form, "géométrie") for form in ("NFC", "NFD")]
    pool = make_pool(AREA=[*forms, *"abcd"])
    for text in forms:
        assert sc.Include(f"AREA == '{text}'").positions(pool).tolist() == [0, 1]


def test_codes_that_are_one_number_are_refused():
    with pytest.raises(sc.InputError, match=r"column STANDARD: 3\.1 and 3\.10 may be one number"):
        make_pool(STANDARD=["3.1", "3.2", "3.10"] * 2)


@pytest.mark.parametrize("other", ["Data.", "Da ta", "\uff24ata"])
def test_other_spellings_in_a_column(other):
    assert "counted apart" in warned(make_pool(AREA=["Data", other] * 3), sc.Number("AREA"))
