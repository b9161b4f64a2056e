"""The columns that a year's table of examinees may have."""

import re
from collections.abc import Collection

import pandas as pd

from shadowcat.errors import Fault, InputError, refuse
from shadowcat.pool.attributes import column_name
from shadowcat.routing.structure import parse_number
from shadowcat.simulation.people import NUMBERS, People

COLUMNS = re.compile(r"examinee|grade|true_theta(_t\d+)?|start_t\d+_p\d+")
# A header that may be meant as one of the COLUMNS, or as one that only `simulate` acts on.
DOUBTFUL = re.compile(r"gr[ad]+e|th?et+a|θ|start|^(exclude|avoid|prior.?(mean|sd))", re.IGNORECASE)


def people_of_year(frame: pd.DataFrame, groups: Collection[str] = ()) -> People:
    """Checked, with whole numbers for grades. Other columns are left alone, unless they look meant for us."""
    people = People.of(frame, COLUMNS)
    has_theta = any(name.startswith("true_theta") and COLUMNS.fullmatch(name) for name in people.given)
    named = set(map(column_name, groups))
    known = "examinee, grade, true_theta, true_theta_t1, ... and start_t1_p1, ..."
    refuse(
        Fault(f"unknown column; a cohort has {known}", people.source, column=name)
        for name in people.given
        if not COLUMNS.fullmatch(name)
        and (DOUBTFUL.search(name) or not (has_theta or column_name(name) in named))
    )
    faults = list(people.number_faults(list(filter(NUMBERS.fullmatch, people.given))))
    if "grade" in people.given:
        written, grades = people.table["grade"].map(str), {}
        for row, text in written.drop_duplicates().items():
            try:
                grades[text] = parse_number(text, "G")
            except InputError as error:
                faults.append(people.fault(row, "grade", str(error)))
        people.table["grade"] = written.map(grades)
    refuse(faults)
    return people
