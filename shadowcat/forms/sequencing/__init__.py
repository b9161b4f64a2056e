"""Puts the items of fixed forms in an order that meets the sequence rules."""
