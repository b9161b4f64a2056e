"""Study files: one TOML file holds the settings of any command."""
