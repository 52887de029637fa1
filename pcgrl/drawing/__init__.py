"""Sprites, a level as a picture, and contact sheets. None of it needs pygame or curses."""
