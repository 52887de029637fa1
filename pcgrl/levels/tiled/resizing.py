"""Changes the size of a Tiled map that is the template for a level of another size."""

from pcgrl.core import InputError, Size
from pcgrl.levels.tiled.cells import Cells
from pcgrl.levels.tiled.parts import set_numbers
from pcgrl.levels.tiled.reading import TiledMap


def resized(template: TiledMap, size: Size) -> TiledMap:
    """Returns the map cut or extended at its right and bottom, without the objects cut off.

    Raises:
        InputError: The map is infinite, so it has no edges to move.
    """
    root = template.root
    for layer in root.iter("layer"):
        if (cells := Cells(root, layer, template.spend)).is_infinite:
            raise InputError(f"the level is {size}, which is not the size of {template.path}")
        template.spend(size.cells)
        cells.resize(size)
        cells.store()
        set_numbers(layer, **size._asdict())
    set_numbers(root, **size._asdict())
    for marker, (rows, columns) in template.placed:
        if rows.start >= size.height or columns.start >= size.width:
            marker.group.remove(marker.element)
    return TiledMap(template.problem, template.path, root)
