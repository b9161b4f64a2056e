"""Plots, each drawn on Matplotlib axes. `sc.report` exports them."""
