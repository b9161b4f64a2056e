"""Compiled code, kept apart as any change in its folder has it compiled again."""
