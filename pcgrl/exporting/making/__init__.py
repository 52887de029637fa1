"""The makers of an export that need no designer, and the starts that any maker draws."""
