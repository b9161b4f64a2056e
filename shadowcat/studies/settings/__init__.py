"""The settings of each kind of study, and the TOML file that holds them."""
