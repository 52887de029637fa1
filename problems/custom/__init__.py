"""Users' own games: described in a TOML file, or written in Python."""
