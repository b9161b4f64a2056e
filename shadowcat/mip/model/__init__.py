"""A mixed-integer program that belongs to no solver, and the HiGHS back end."""
