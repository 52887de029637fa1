"""The searches over a game's move."""
