"""A through-year cohort: each examinee's grade of record, true θ and starts."""

import re

import pandas as pd

from shadowcat.errors import InputError
from shadowcat.io.examinees import EXAMINEE, THETA, examinee_labels
from shadowcat.io.modules import numbered
from shadowcat.io.tables.table import Source, key, read_table

GRADE = ("grade_of_record", "grade")
# The headers that are read, as `key` spells them, and the names that they are given.
VALUES = {
    r"(?:true)?(?:theta|θ)|ability": "true_theta",
    r"(?:true)?(?:theta|θ)(?:t|test)?(\d+)": r"true_theta_t\1",
    r"start(?:theta)?t(\d+)p(\d+)": r"start_t\1_p\2",
}


def read_cohort(source: Source) -> pd.DataFrame:
    """One row an examinee. Every column is optional.

    `examinee` labels them, and `grade` is the grade of record. True θ is `true_theta` for the whole year, or
    `true_theta_t1`, `true_theta_t2`, ... by test. `start_t2_p1` and the like start a module, where filled.
    """
    table = read_table(source, "cohort", (*EXAMINEE, *GRADE, *THETA, "true_theta_t1"))
    if not len(table):
        raise InputError(f"{table.name} has no examinees below its header")
    label, grade = table.find(*EXAMINEE, ""), table.find(*GRADE)
    columns: dict[str, object] = {} if label is None else {"examinee": examinee_labels(table, label)}
    if grade is not None:
        columns["grade"] = numbered(table, table.header[grade], "G")
    others = []
    for place, header in enumerate(table.header):
        names = [
            found.expand(name) for form, name in VALUES.items() if (found := re.fullmatch(form, key(header)))
        ]
        if names and names[0] in columns:
            table.fault(None, place, f"{names[0]} is given twice")
        elif names:
            columns[names[0]] = table.numbers(place, required=names[0].startswith("true"))
        elif header and place not in (label, grade):
            others.append(place)
    # Other columns are left alone, unless they may be meant as one of ours, which would go unused unnoticed.
    has_theta = any(name.startswith("true") for name in columns)
    for place in others:
        if not has_theta or re.search("gr[ad]+e|th?et+a|θ|start", key(table.header[place])):
            known = "examinee, grade, true_theta, true_theta_t1, ... and start_t1_p1, ..."
            table.fault(None, place, f"unknown column; a cohort has {known}")
    table.refuse()
    return pd.DataFrame(columns)
