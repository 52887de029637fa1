"""What compiled code is built from: the cached compiler and the random streams."""
