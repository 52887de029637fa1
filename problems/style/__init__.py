"""Levels in the style of examples: what those share, and how to draw more like them."""
