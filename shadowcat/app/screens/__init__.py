"""The five screens. Each has a template of the same name."""
