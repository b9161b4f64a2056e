"""Multistage tests: finished panels, the paths through them, and what a design with panels must satisfy."""
