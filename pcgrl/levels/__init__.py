"""Level files: one module for each format."""

from pcgrl.levels.reading import level_files, read_entries, read_levels
from pcgrl.levels.tilesets import with_tileset
from pcgrl.levels.writing import FORMATS, LevelOutput, write_levels

__all__ = [
    "FORMATS",
    "LevelOutput",
    "level_files",
    "read_entries",
    "read_levels",
    "with_tileset",
    "write_levels",
]
