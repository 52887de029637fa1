"""A long run to the right, over gaps, tubes and blocks."""

from types import MappingProxyType
from typing import TYPE_CHECKING

from pcgrl.core import InputError, Metric, PlayState, Problem, Range, Size, Tile, Verdict
from pcgrl.core.arrays import PLANE_ON, Bytes, Ints
from pcgrl.core.play import Outcome
from pcgrl.core.tile import Spelling
from pcgrl.core.tuning import Published, RangeEnd, Tuning
from pcgrl.kernels.compiler import kernel, lean_kernel
from pcgrl.problems.measures.measuring import Measuring
from pcgrl.problems.rules import running
from pcgrl.problems.rules.running import (
    AIRS,
    BRICK,
    COIN,
    EMPTY,
    ENEMY,
    LETTERS,
    QUESTION,
    SOLID,
    TUBE,
    Course,
    cell_of,
    is_solid,
    lay,
    moved,
    new_course,
)
from pcgrl.problems.rules.running_plays import RunningRules
from pcgrl.problems.solving.breadth_first import (
    NO_WIN,
    NOWHERE,
    Search,
    moves_to,
    new_search,
    step_back,
)
from pcgrl.problems.starts.landscape import Landscape

if TYPE_CHECKING:
    from pcgrl.problems.portable import Referee

_NO_START = "there is no ground to start on in the first three columns"
_SAFE_COLUMNS = 5
# Columns of `values`, in the order of `metrics`.
_ENEMIES, _SOLUTION_LENGTH, _JUMPS, _FLOATING, _TUBES, _BROKEN_TUBES, _GAPS = range(7)
_BLOCKS, _OUT_OF_REACH, _CLUTTER, _EMPTIES, _LONGEST_WALK, _TUBE_TILES = range(7, 13)
_REACHED, _ROUTE, _TAKE_OFF, _FARTHEST, _FAULT, _IS_CLUTTER = range(6)


class Sidescroller(Problem):
    """The player wins by passing the last column, and loses by falling out."""

    name = "sidescroller"
    summary = "a long run over gaps, tubes and blocks"
    version = 2
    metrics_added = MappingProxyType({2: ("tube_tiles",)})
    default_size = Size(114, 14)
    side_view = True
    walled = False
    tile_rules = RunningRules()
    tiles = (
        Tile("empty", ".", start=0.75),
        Tile("solid", "#", start=0.1, solid=True),
        Tile("enemy", "e", start=0.01, grounded=True),
        Tile("brick", "B", start=0.04, solid=True),
        Tile("question", "?", start=0.01, solid=True),
        Tile("coin", "c", start=0.02, collectible=True),
        Tile("tube", "T", start=0.02, solid=True),
    )
    starts = Landscape(sidescroller_tiles=True)
    metrics = (
        Metric("enemies", Range(10, 30), scales_with="area", counts=("enemy",), spread=(5, 30)),
        Metric("solution_length", Range(1)),
        Metric("jumps", Range(10), scales_with="length", spread=(7, 18)),
        Metric("floating", Range(0, 0), weight=2),
        Metric("tubes", Range(1), weight=2),
        Metric("broken_tubes", Range(0, 0), weight=2),
        Metric("gaps", Range(3), weight=2, scales_with="area", spread=(2, 8)),
        Metric("blocks", Range(10), scales_with="area", counts=("brick", "question")),
        Metric("out_of_reach", Range(0, 0), weight=0.1, in_goal=False),
        Metric("clutter", Range(0, 0), weight=1.2, in_goal=False),
        Metric("empties", counts=("empty",)),
        Metric("longest_walk"),
        # The first tiles of a tube are broken and clutter. This makes them worth placing.
        Metric("tube_tiles", Range(4), weight=4, in_goal=False, counts=("tube",)),
    )
    moves = dict(
        zip(LETTERS, ("right", "wait", "left", "jump right", "jump", "jump left"), strict=True)
    )
    planes = ("reached", "route", "take_off", "farthest", "fault", "clutter")
    # Of VGLC, Sturgeon, and the Mario AI Framework with TOAD-GAN. They disagree only on Y.
    spelling = Spelling(
        "Mario",
        ("-x{}MF|12", "XBbO#D*%", "EegGkKrRyY", "SsCUL", "?Qq@!", "o", "<>[]tT"),
        "mario",
        common="-xXBbES?Qo<>[]#",
    )
    tuning = Tuning(
        mends="always",
        training={
            "any": {"ppo.gamma": 0.8, "ppo.gae_lambda": 0.3},
            "cursor": {
                "envs": 64,  # its episodes are so long that more envs would see few of them end
                "ppo.idle_gamma": None,  # patience makes it waste edits
                "ppo.gae_lambda": 0.2,
                # With dearer edits or less entropy, it may stop editing for good.
                "edit_cost": 0.03,
                "ppo.ent_decay": 0.3,
            },
            "imitation": {"ppo.gae_lambda": 0.3},
        },
        published=Published(
            {
                "min_jumps": RangeEnd("jumps", "low"),
                "min_enemies": RangeEnd("enemies", "low"),
                "max_enemies": RangeEnd("enemies", "high"),
                "min_empty": RangeEnd("empties", "low", in_goal=False),
            },
            options=("solver_power",),
            rewarded={"empties": Range(900), "longest_walk": Range(0, 0)},
            helper_terms=("tube_tiles",),
        ),
    )

    def measure(self, grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
        _measure(grids, rows, values, planes)

    def measuring(self, planes: Bytes) -> Measuring:
        """Returns the kernel of `measure`, for search."""
        return _measure, (planes,)

    def solve(self, grid: Bytes) -> Verdict:
        course = new_course(*grid.shape)
        search, start = new_search(len(course.solids) * AIRS), lay(course, grid.copy())
        if start == NOWHERE:
            return Verdict("unplayable", _NO_START)
        reached, win = running.run(search, course, start)
        if win == NO_WIN:
            x, _ = cell_of(course, int(search.queue[:reached].max()))
            return Verdict("unplayable", f"the player cannot get past column {x}")
        return self.proven(grid, "".join(LETTERS[move] for move in moves_to(search, win)))

    def begin(self, grid: Bytes) -> PlayState:
        course = new_course(*grid.shape)
        if (start := lay(course, grid.copy())) == NOWHERE:
            raise InputError(_NO_START)
        return PlayState(*cell_of(course, start), memory=(0,))

    def move(self, grid: Bytes, state: PlayState, move: str) -> PlayState:
        x, y, air, fell, won = moved(grid, state.x, state.y, state.memory[0], LETTERS.index(move))
        outcome: Outcome = "lost" if fell else "won" if won else "playing"
        return PlayState(x, y, outcome, (air,))

    def referee(self) -> "Referee":
        """Returns its rules, for an export."""
        from pcgrl.problems.games.referees import parts, sidescroller

        return sidescroller.running_referee(self, parts.measure_by(_measure, len(self.metrics)))


@kernel
def _measure(grids: Bytes, rows: Ints, values: Ints, planes: Bytes) -> None:
    height, width = grids.shape[1:]
    course = new_course(height, width)
    search = new_search(len(course.solids) * AIRS)
    for row in rows:
        grid, out = grids[row], values[row]
        _survey(grid, out, planes[row])
        reached, win = running.run(search, course, lay(course, grid))
        farthest = 0
        for index in range(reached):
            farthest = max(farthest, search.queue[index])
        out[_OUT_OF_REACH] = width - max(0, cell_of(course, farthest)[0])
        if win != NO_WIN:
            out[_SOLUTION_LENGTH], out[_JUMPS] = search.length[win], search.tally[win]
            out[_LONGEST_WALK] = _trace(search, course, win, planes[row])
        if planes.size:
            last_column = width - out[_OUT_OF_REACH]
            for index in range(reached):
                x, y = cell_of(course, search.queue[index])
                if y >= 0 and x < width:
                    planes[row, y, x, _REACHED] = PLANE_ON
                    planes[row, y, x, _FARTHEST] = PLANE_ON * (x == last_column)


@lean_kernel
def _trace(search: Search, course: Course, state: int, planes: Bytes) -> int:
    """Draws the route, if there are planes. Returns the most columns between two of its jumps."""
    longest, last_jump = 0, planes.shape[1]
    while search.length[state] > 0:
        after, state = state, step_back(search, state)[0]
        x, y = cell_of(course, state)
        jumped = search.tally[after] > search.tally[state]
        longest = max(longest, last_jump - x)
        last_jump = x if jumped else last_jump
        if planes.size and y >= 0:
            planes[y, x, _ROUTE] = PLANE_ON
            planes[y, x, _TAKE_OFF] |= PLANE_ON * jumped
    return longest


@lean_kernel
def _tile_at(grid: Bytes, x: int, y: int) -> int:
    return int(grid[y, x]) if 0 <= y < grid.shape[0] and 0 <= x < grid.shape[1] else EMPTY


@lean_kernel
def _is_block(tile: int) -> bool:
    return tile in (BRICK, QUESTION)


@kernel
def _survey(grid: Bytes, out: Ints, planes: Bytes) -> None:
    """Fills in the metrics that need no search, and clears the others and the planes."""
    height, width = grid.shape
    for metric in range(len(out)):
        out[metric] = 0
    flat = planes.reshape(planes.size)
    for index in range(len(flat)):
        flat[index] = 0
    empties = 0
    for y in range(height):
        for x in range(width):
            tile = grid[y, x]
            empties += tile == EMPTY
            if tile == EMPTY and y < height - 1:
                continue
            left, right = _tile_at(grid, x - 1, y), _tile_at(grid, x + 1, y)
            is_fault = tile == ENEMY and not is_solid(_tile_at(grid, x, y + 1))
            out[_ENEMIES] += tile == ENEMY
            out[_TUBE_TILES] += tile == TUBE
            out[_FLOATING] += is_fault
            out[_BLOCKS] += _is_block(tile)
            if tile == TUBE and left != TUBE:
                is_fault = right != TUBE or _tile_at(grid, x + 2, y) == TUBE
                out[_BROKEN_TUBES] += is_fault
                out[_TUBES] += not is_fault and _tile_at(grid, x, y - 1) != TUBE
            if y == height - 1 and x + 1 < width and not (is_solid(tile) or is_solid(right)):
                out[_GAPS] += x == 0 or is_solid(left)
            is_clutter = _is_clutter(grid, x, y)
            out[_CLUTTER] += is_clutter
            if len(flat):
                planes[y, x, _FAULT] = PLANE_ON * is_fault
                planes[y, x, _IS_CLUTTER] = PLANE_ON * is_clutter
    out[_EMPTIES] = empties


@lean_kernel
def _is_clutter(grid: Bytes, x: int, y: int) -> bool:
    """Returns whether the tile would look out of place to a player."""
    tile, left, right = grid[y, x], _tile_at(grid, x - 1, y), _tile_at(grid, x + 1, y)
    above, below = _tile_at(grid, x, y - 1), _tile_at(grid, x, y + 1)
    if y == grid.shape[0] - 1:
        return bool(tile != SOLID and (tile != EMPTY or is_solid(above)))
    if tile == SOLID:
        return below != SOLID and (is_solid(below) or (left != SOLID and right != SOLID))
    if tile == TUBE:
        return not (below == TUBE or (below == SOLID and above == TUBE))
    if tile == ENEMY:
        is_stuck = is_solid(left) and is_solid(right)
        return x < _SAFE_COLUMNS or is_stuck or left == ENEMY or _tile_at(grid, x - 2, y) == ENEMY
    if tile == COIN:
        return left != COIN and right != COIN
    return is_solid(below) or not (_is_block(left) or _is_block(right))
