"""The built-in games, one in each file."""
