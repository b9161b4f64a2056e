"""Whole studies, from a study file to a folder of results."""
