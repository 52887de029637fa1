"""Tiled maps, in XML (`.tmx`) and in JSON (`.tmj`)."""
