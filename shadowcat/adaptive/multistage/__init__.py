"""Multistage tests: finished panels, the paths through them, and the routing of a batch along those."""
