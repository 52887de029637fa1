"""A play by a game file's rules or a user's. Its state is a `play` of `rules.showing`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.problem import Problem
from pcgrl.core.tile import Tile
from pcgrl.kernels.addresses import call_for, call_or
from pcgrl.kernels.binding import Bound
from pcgrl.kernels.compiler import kernel
from pcgrl.problems import portable as p
from pcgrl.problems.refereeing import own_looks
from pcgrl.problems.rules import showing
from pcgrl.problems.rules.own_rules import OwnRules
from pcgrl.problems.rules.showing import LENGTH, POSITION, TOUCHED
from pcgrl.problems.rules.tile_rules import FLIES, TileRules
from pcgrl.problems.solving import plays, searching
from pcgrl.problems.solving.compiled import move_address, search_address
from pcgrl.problems.solving.graph import MOVE

_MORE_WORDS = 2000  # than one for each cell. A compiled tuple has at most a thousand numbers.


class Play(NamedTuple):
    """Those members of a `Referee`."""

    begin: Bound
    move: Bound
    show: Bound
    hint: Bound
    words: int
    looks: Sequence[Tile]
    health: int

    def referee(self, measure: Bound, solve: Bound, more_letters: str = "") -> p.Referee:
        """Returns the whole referee."""
        return p.Referee(*self[:3], measure, solve, *self[3:6], more_letters, self.health)


def play_of(problem: Problem, rules: TileRules | OwnRules) -> Play:
    """Returns how a game with these `tile_rules` is played and drawn, with the player on top."""
    does, is_walk = getattr(rules, "traits", None), rules.is_general_walk
    drawn, looks = showing.table_for(problem, does, rules.explorer.table, draws=True)
    table = getattr(rules, "shown", rules).table()
    follow: Bound | int = 0
    if isinstance(rules, OwnRules):
        show, follow = own_looks.looks_of(problem, rules, drawn)
    else:
        usual = showing.show_physics if rules.movement == FLIES else showing.show
        show = Bound(showing.show_walk if is_walk else usual, (p.GRID, p.STATE, p.PICTURE), drawn)
    move = Bound(_move, (p.GRID, p.STATE, 0), move_address(), table, follow)
    hint = Bound(_hint, (p.GRID, p.STATE, 0), search_address(), rules.table())
    words = (1 + is_walk + bool(rules.health)) * p.MOST_CELLS + _MORE_WORDS
    health = (POSITION + searching.HEALTH_LEFT) * bool(rules.health)
    return Play(Bound(_begin, (p.GRID, p.STATE), move), move, show, hint, words, looks, health)


@kernel
def _begin(grid: Bytes, play: Ints, move: int) -> int:
    return call_for(0, move, grid, play, 0)


@kernel
def _move(grid: Bytes, play: Ints, move: int, moved: int, rules: Ints, follow: int) -> int:
    at = play[POSITION : POSITION + play[LENGTH]]
    after, touched = call_for((at, at), moved, rules, grid, at, move)
    if not len(after):
        return p.NO_START
    marks = play[len(play) - grid.size :]
    for cell in touched:
        marks[cell] |= TOUCHED
    if follow and len(at):
        call_or(0, follow, grid, at, after, marks)  # it tries `begin` on levels of its own making
    play[p.X], play[p.Y], play[LENGTH] = after[p.X], after[p.Y], len(after)
    for word in range(len(after)):
        play[POSITION + word] = after[word]
    return int(after[searching.OUTCOME])


@kernel
def _hint(grid: Bytes, play: Ints, cap: int, search: int, rules: Ints) -> int:
    at = play[POSITION : POSITION + play[LENGTH]]
    found = call_for(plays.no_plays(), search, rules, grid, at, searching.WIN, cap)
    return int(np.int64(found.win[0, MOVE]) if len(found.win) else found.notes[plays.LENGTH])
