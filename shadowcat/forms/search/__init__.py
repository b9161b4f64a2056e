"""The search for the best set of forms."""
