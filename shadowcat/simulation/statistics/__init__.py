"""Precision, exposure and rule attainment of finished tests."""
