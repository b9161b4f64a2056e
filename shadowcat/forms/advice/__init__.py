"""Advice on a pool under a blueprint."""
