"""Draws sprites, levels and contact sheets. None of it needs pygame or curses."""
