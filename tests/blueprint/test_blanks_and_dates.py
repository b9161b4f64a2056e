import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowcat as sc


def pool_with(column, name="X"):
    ids = list("abcdef")[: len(column)]
    items = sc.Items.of(a=np.linspace(2, 1, len(ids)), b=np.zeros(len(ids)))
    return sc.Pool(items, ids, pd.DataFrame({name: column}))


def chosen(column, condition):
    pool = pool_with(column)
    return "".join(pool.ids[sc.Include(condition).members(pool)])


def ranks(column):
    return sc.Order("X").ranks(pool_with(column)).tolist()


def test_blanks_are_no_family():
    result = sc.assemble(
        pool_with(["F", "F", "", "", " ", "G"]), [sc.Length(4), sc.Number("X", 0, 1)], theta=0
    )
    assert sorted(result.forms.item_id) == list("acde")


def test_blanks_have_no_order_and_no_cluster():
    pool = pool_with(["p", "", "q"], "CLUSTER")
    with pytest.raises(sc.InputError, match="no value for item b"):
        sc.Blueprint([sc.Order("CLUSTER")]).validate(pool)
    with pytest.raises(sc.InputError, match="item b has no cluster"):
        sc.Design(pool, length=2, selector="cluster")
    assert chosen(["p", "", "q"], "X < 'q'") == "a"
    assert chosen(["p", "", "q"], "!is.na(X)") == "ac"


def test_stand_ins_for_a_blank():
    with pytest.warns(UserWarning, match="'n/a', which counts as a value"):
        sc.Blueprint([sc.Number("X", 0, 1)]).validate(pool_with(["p", "n/a", "n/a"]))
    with pytest.raises(sc.InputError, match="#N/A, the error of a spreadsheet formula, for b"):
        chosen(["live", "#N/A"], "X != 'retired'")


FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d/%m/%y", "%d-%b-%y"]
FORMATS += ["%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%m/%d/%Y 3:05 PM", "%Y-%m-%dT23:30:00-05:00", None]
DAYS = st.dates(datetime.date(1995, 1, 1), datetime.date(2035, 1, 1))


@pytest.mark.parametrize("spelling", FORMATS)
@settings(max_examples=4, deadline=None)
@given(st.lists(DAYS, min_size=1, max_size=4))
def test_dates_compare_as_the_calendar_does(spelling, days):
    days = [*days, datetime.date(2021, 3, 25)]
    column = [day.strftime(spelling) for day in days] + [""] if spelling else pd.to_datetime([*days, None])
    for symbol, test in (
        ("<=", datetime.date.__le__),
        (">", datetime.date.__gt__),
        ("==", datetime.date.__eq__),
    ):
        wanted = "".join(name for name, day in zip("abcde", days, strict=False) if test(day, days[0]))
        assert chosen(column, f"X {symbol} '{days[0]}'") == wanted
    assert ranks(column) == [sorted(set(days)).index(day) for day in days] + [-1]


def test_years_months_and_a_cells_own_spelling():
    column = ["28/02/2022", "01/11/2023", "03/04/2023"]
    assert chosen(column, "X == '2023'") == chosen(column, "'2023-04' <= X") == "bc"
    assert chosen(column, "X in ['2022-02-28', '03/04/2023']") == "ac"
    assert chosen(["01/02/2020", "03/04/2021"], "X == '01/02/2020'") == "a"


@pytest.mark.parametrize(
    ("column", "condition", "message"),
    [
        (["01/02/2020", "03/04/2021"], "X > '2020-06-01'", "day and month cannot be told apart"),
        (["13/02/2020", "02/13/2021"], "X > '2020-06-01'", "day first in '13/02/2020'"),
        (["13/02/2020", "2021-02-03"], "X > '2020-06-01'", "in two ways"),
        (["31/02/2020", "13/02/2021"], "X > '2020-06-01'", "'31/02/2020', which is no date"),
        (["2020-01-05", "pending"], "X > '2020-06-01'", "holds 'pending'"),
        (["2020-01-05", "2021-01-05"], "X > 2020-06-01", "in quotes"),
        (["2020-01-05", "2021-01-05"], "X > '01/06/2020'", "year first"),
        (["2020-01-05", "2021-01-05"], "X > '2020-31-01'", "year first"),
        ([43831, 44200], "X > '2020-06-01'", "compared with a date, but holds '43831'"),
        (["5 février 2020", "3 août 2021"], "X > '2020-06-01'", "compared with a date"),
        ([9, 100], "X > '50'", "write the number without them"),
        (["G9", "G10"], "X >= 'G9'", "'G10' comes before 'G9'"),
    ],
)
def test_comparisons_that_would_go_letter_by_letter(column, condition, message):
    with pytest.raises(sc.InputError, match=message):
        chosen(column, condition)


def test_order_of_texts():
    assert ranks(["Part 10", "Part 2", "Intro", "Part 2"]) == [2, 1, 0, 1]
    assert ranks(["3.1.12", "3.1.2"]) == [1, 0]
    assert ranks(pd.Categorical(["low", "high"], categories=["low", "high"])) == [0, 1]
    with pytest.raises(sc.InputError, match="'tbd' has no place"):
        ranks(["9", "10", "tbd"])
