"""Reads and writes sokoban levels as text: `.xsb`, `.sok` and Boxoban's files."""
