"""Trains a guide: the network that chooses the edits of a search."""
