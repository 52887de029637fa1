"""The settings of a run, their defaults, and how a user changes them."""
