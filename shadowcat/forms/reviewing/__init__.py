"""The review of finished forms: what each meets, replacements for an item, locks and rebuilding."""
