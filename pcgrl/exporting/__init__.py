"""A generator as files that run with no Python."""
