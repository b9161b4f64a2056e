"""The shadow-test solver."""
