"""Importers for the output of calibration programs."""
