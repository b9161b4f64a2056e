"""Pools from parameter tables and calibration output."""
