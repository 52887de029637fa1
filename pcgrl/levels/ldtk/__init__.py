"""Reads and writes LDtk projects."""
