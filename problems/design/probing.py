"""Finds out what each tile does, by exploring a few starts with it and without it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcgrl.core import Problem, Size
from pcgrl.core.arrays import PLANE_ON, Bytes, Cells, Flags, Ints, edge_cells
from pcgrl.core.design import SearchRequest
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems.design import chain as c
from pcgrl.problems.design.edits import fit_counts
from pcgrl.problems.design.planning import Planner, usual_starts
from pcgrl.problems.design.python_entry import PythonEntry
from pcgrl.problems.guiding import inputs as seen
from pcgrl.problems.guiding.guide import CHOICE, IS_ON, LOOK_COST, Guidance, Guide, new_guide
from pcgrl.problems.solving.explorer import ONLY_STATES, STATES, most_contacts, new_space
from pcgrl.problems.solving.findings import compiled_rules
from pcgrl.problems.solving.graph import CELL, DEPTH

# Is given a table's number and a level, and returns the states; or none, if the rules refuse it.
Explore = Callable[[int, Bytes], Cells]

_STARTS, _MOST_STATES, _ROOM, _WIDTH = 48, 1_500_000, 16, 16
_FOR_TRAITS, _FOR_A_NEED = 8, 4  # so many starts; for a need, of those in which it matters
_COST_WITH_PHYSICS, _COST_IN_PYTHON = 8.0, 50.0
_FAR, _MORE_STATES = 2**20, 1.3


class TileFacts(NamedTuple):
    """A game's tiles, as a guide is told of them."""

    traits: Bytes  # [tile, trait]
    ties: Bytes  # [table, tile]: how often that need has ceased to matter without the tile


class _Reach(NamedTuple):
    moves: Ints  # by cell
    states: int

    def differs(self, other: "_Reach") -> bool:
        """More states alone say nothing: a key doubles them, with or without its door."""
        return bool((self.moves != other.moves).any())


def state_cost(problem: Problem) -> float:
    """Returns about what exploring a state costs, beside one in a game of walking."""
    if (rules := compiled_rules(problem)) is None:
        return _COST_IN_PYTHON
    return 1.0 if rules.generous is rules else _COST_WITH_PHYSICS


def guide_for(planner: Planner, guidance: Guidance | None, seed: int) -> tuple[Guide, Bytes]:
    """Returns the guide of one attempt, for `brief_guide` to finish, and its ties by switch."""
    guide = new_guide(guidance, planner.shape, len(planner.problem.tiles), seed)
    if not guide.marks[IS_ON]:
        return guide, guide.ties
    guide.traits[:], ties = _facts(planner)
    habits, cost = guide.habits.copy(), state_cost(planner.problem)
    habits[CHOICE], habits[LOOK_COST] = habits[CHOICE] * cost, habits[LOOK_COST] / cost
    return guide._replace(ties=np.zeros_like(ties), habits=habits), ties


@functools.lru_cache(maxsize=8)
def _facts(planner: Planner) -> TileFacts:
    """They depend on no attempt's aims or locks, or its level would depend on earlier attempts."""
    problem, shape, explorers = planner.problem, planner.shape, planner.explorers
    locks, tables = edge_cells(*shape) & (problem.border is not None), planner.reader.tables
    usual = SearchRequest(planner.usual_start, locks, problem.goal(Size(*shape[::-1])), 0)
    plan = planner.planned(usual, seeded_streams(0, 0, 1), 0)[0]._replace(tables=tables)
    asked = [each for effects in planner.switches for each in effects if isinstance(each, int)]
    plan.tiles[asked, c.IS_ASKED] = True
    space = new_space(
        _ROOM * int(plan.settings[c.FREE_STATES]), _WIDTH, most_contacts(locks.view(np.uint8))
    )
    chain, starts = c.new_chain(plan, shape, space, 0), usual_starts(problem, shape, _STARTS)
    for start in starts:
        chain.trial[:] = start
        fit_counts(plan, chain, True)
        start[:] = chain.trial
    entry = explorers[0].entry if explorers else PythonEntry(problem, planner.switches)

    def explore(table: int, grid: Bytes) -> Cells:
        try:
            entry(tables[table], grid, space, ONLY_STATES)
        except Exception:  # these levels are ours, and need not suit a user's rules
            return space.states[:0]
        return space.states[: space.tally[STATES]]

    cost = state_cost(problem)
    return probe(plan, starts, explore, _MOST_STATES / cost)


def probe(plan: c.Plan, starts: Bytes, explore: Explore, most_states: float) -> TileFacts:
    """Returns what `starts` show of the tiles. It stops early after `most_states`."""
    tiles, tables, spent = plan.tiles, len(plan.tables), 0
    # Sums, and in how many cases
    effects, ties = np.zeros((2, len(tiles), 3)), np.zeros((2, tables, len(tiles)))
    entries, cases = np.zeros_like(ties), np.zeros(tables, int)

    def reach(table: int, grid: Bytes) -> _Reach:
        nonlocal spent
        states, moves = explore(table, grid)[::-1], np.full(grid.size, _FAR)
        moves[states[:, CELL]] = states[:, DEPTH]  # the first state is written last
        spent += len(states)
        return _Reach(moves, len(states))

    def note_entries(table: int, grid: Bytes, found: _Reach) -> Flags:
        is_reached = found.moves.reshape(grid.shape) < _FAR
        for row, cells in enumerate((is_reached, is_near := _beside(is_reached))):
            entries[row, table] += np.bincount(grid[cells], minlength=len(tiles))
        return is_near

    for grid in starts:
        if spent > most_states or (cases[0] >= _FOR_TRAITS and (cases[1:] >= _FOR_A_NEED).all()):
            break
        if (usual := reach(0, grid)).states < 2:
            continue
        is_near, mattering = note_entries(0, grid, usual), []
        for table in (table for table in range(1, tables) if cases[table] < _FOR_A_NEED):
            note_entries(table, grid, found := reach(table, grid))
            mattering += [table] * found.differs(usual)
        cases[[0, *mattering]] += 1
        for tile in np.unique(grid[is_near]) if mattering or cases[0] <= _FOR_TRAITS else ():
            if tiles[tile, c.KIND] == c.TERRAIN or tile == grid.flat[usual.moves.argmin()]:
                continue
            bare = _without(plan, grid, tile, ~is_near)
            if (found := reach(0, bare)).states < 2:
                continue
            elsewhere = grid.ravel() != tile
            change = (found.moves - usual.moves)[elsewhere]
            shrinks = _MORE_STATES * found.states < usual.states
            effects[0, tile] += (change > 0).any(), (change < 0).any(), shrinks
            effects[1, tile] += 1
            for table in mattering:
                ties[:, table, tile] += not reach(table, bare).differs(found), 1
    traits = np.zeros((len(tiles), seen.TRAITS))
    traits[plan.settings[c.FLOOR], seen.IS_FLOOR] = 1
    traits[:, [seen.IS_SOLID, seen.IS_CARRIED]] = tiles[:, [c.IS_SOLID, c.IS_CARRIED]]
    traits[:, seen.IS_GROUND] = tiles[:, c.IS_GROUND] * plan.settings[c.SIDE_VIEW]
    measured = [seen.HELPS, seen.HINDERS, seen.ADDS_STATES]
    traits[:, measured] = effects[0] / np.maximum(1, effects[1])
    shares = np.where(ties[1] > 0, ties[0] / np.maximum(1, ties[1]), tiles[:, c.IS_ASKED])
    entered = entries[0] / np.maximum(1, entries[1])
    traits[:, seen.IS_ENTERED] = np.where(entries[1] > 0, entered, entered[0]).min(axis=0)
    carrying = (shares * tiles[:, c.IS_CARRIED])[1:].max(axis=1, keepdims=True)
    traits[:, seen.OF_CARRIED] = (shares[1:] * carrying).max(axis=0, initial=0)
    return TileFacts((PLANE_ON * traits).astype(np.uint8), (PLANE_ON * shares).astype(np.uint8))


def _beside(marked: Flags) -> Flags:
    wide = np.pad(marked, 1)
    return marked | wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]


def _without(plan: c.Plan, grid: Bytes, tile: int, is_far: Flags) -> Bytes:
    """A landmark is not taken away but walled in, since the rules may insist on it."""
    bare = np.where(grid == tile, np.uint8(plan.settings[c.FLOOR]), grid)
    if plan.tiles[tile, c.KIND] == c.LANDMARK or plan.tiles[tile, c.IS_CARRIED]:
        hidden = np.flatnonzero(is_far & (grid == plan.settings[c.WALL]))
        bare.flat[hidden[: np.count_nonzero(grid == tile)]] = tile
    return bare
