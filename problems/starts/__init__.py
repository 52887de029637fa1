"""The ways of drawing the level that an episode starts from, one in each file."""
