"""Drives a generator's kernels from Python, as a host does, and holds them to `Level`."""

import math

import numpy as np

from pcgrl.core import InputError, Level, Range
from pcgrl.exporting import loop
from pcgrl.exporting.generator import MOST_STEPS, Generator
from pcgrl.problems import portable as p

VERDICTS = {loop.PLAYABLE: "playable", loop.UNPLAYABLE: "unplayable", loop.UNKNOWN: "unknown"}
OUTCOMES = {p.PLAYING: "playing", p.WON: "won", p.LOST: "lost"}


def judge_of(problem):
    """Returns a generator that only checks and plays."""
    size = problem.default_size
    return Generator(problem, size, problem.metrics_at(size), (), p.referee_of(problem), [])


def make(generator, seed, targets=None, most_steps=MOST_STEPS):
    """Returns the level of `seed`, or the code with which the work has ended."""
    problem, desk = generator.problem, generator.desk
    wanted = problem.parse_targets(targets)
    desk.targets[:] = [wanted.get(name, (math.nan, math.nan)) for name in problem.metric_names]
    code = generator.entries["start"](seed, most_steps)
    while code == loop.WORKING:
        code = generator.entries["work"]()
    if code != loop.DONE:
        return code
    own = {m.name: m.target for m in generator.metrics if m.in_goal and m.target != Range()}
    return Level(problem, desk.level, own | wanted)


def give(generator, grid):
    generator.desk.given[: grid.size] = grid.ravel()
    return grid.shape[::-1]


def check(generator, grid, cap=0):
    """Returns the verdict, the solution and the metrics."""
    desk, code = generator.desk, generator.entries["check"](*give(generator, grid), cap)
    moves = desk.checked_moves[: desk.notes[loop.CHECKED_MOVES]]
    metrics = generator.problem.named_values(desk.checked_values)
    return VERDICTS[code], "".join(generator.letters[move] for move in moves), metrics


def assert_judges_as_python(generator, grid, seed=0):
    """The verdict, the metrics, a random play, and hints from the middle of it."""
    problem, level, entries = generator.problem, Level(generator.problem, grid), generator.entries
    verdict, solution, metrics = check(generator, level.grid)
    assert verdict == level.verdict.status, level.rows
    assert len(solution) == len(level.solution or ""), level.rows
    assert metrics == problem.measure_level(level.grid), level.rows
    outcome = entries["play"](*give(generator, level.grid))
    try:
        state = problem.begin(level.grid)
    except InputError:
        assert outcome == loop.NO_START, level.rows
        return
    for move in np.random.default_rng(seed).integers(len(problem.moves), size=12).tolist():
        if state.outcome == "playing":
            state = problem.move(level.grid, state, generator.letters[move])
            outcome = entries["move"](move)
        assert OUTCOMES[outcome] == state.outcome, level.rows
        if state.outcome != "lost":
            assert tuple(generator.desk.notes[[loop.PLAYER_X, loop.PLAYER_Y]]) == state[:2]
            notes = problem.play_notes(level.grid, [state])
            health = next((int(each.split()[1]) for each in notes if each[:7] == "health "), -1)
            assert generator.desk.notes[loop.HEALTH] == health, level.rows
        assert generator.desk.picture.max() < len(generator.referee.looks)
    if problem.has_win and outcome == p.PLAYING and entries["hint"](0) >= 0:
        assert hints_to_the_end(generator) is not None, level.rows
    if problem.has_win and solution and not level.verdict.solution.exact_timing:
        entries["play"](*give(generator, level.grid))
        hints = hints_to_the_end(generator)
        assert hints == len(solution) or (hints and not level.verdict.solution.is_shortest)


def hints_to_the_end(generator):
    """Returns how many hints lead to a win, or None if they do not."""
    for count in range(1, 2000):
        outcome = generator.entries["move"](generator.entries["hint"](0))
        if outcome != p.PLAYING:
            return count if outcome == p.WON else None
    return None


def assert_makes_good_levels(generator, count=4, targets=None):
    """Each level is good by `Level`, is new, and depends on nothing but its seed and targets."""
    levels = [make(generator, seed, targets) for seed in range(count)]
    assert all(isinstance(level, Level) for level in levels), levels
    for level in levels:
        assert level.goal_met, (level.rows, level.faults)
        assert not level.problem.why_unplayable(level.grid)
    assert len(set(levels)) == count
    make(generator, 99, most_steps=2)  # left in the middle
    assert make(generator, 0, targets) == levels[0]
    return levels
