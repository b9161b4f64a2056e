"""A folder of pools, rules and runs that is edited step by step, as the workbench does."""
