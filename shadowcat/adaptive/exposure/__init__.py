"""Exposure control: its settings, its counts, and the bans and prices that follow from them."""
