"""Sokoban levels as text: `.xsb`, `.sok` and Boxoban's files."""
