"""The built-in games. Each is imported on first use, so that listing them needs no compiler."""

import functools
from importlib import import_module

from pcgrl.core import Problem
from pcgrl.core.errors import one_of

# name -> class, in the module of the same name
PROBLEMS = {
    "maze": "Maze",
    "binary": "Binary",
    "platformer": "Platformer",
    "ddave": "DDave",
    "zelda": "Zelda",
    "sokoban": "Sokoban",
    "dungeon": "Dungeon",
    "sidescroller": "Sidescroller",
}
ALIASES = {"mdungeon": "dungeon", "smb": "sidescroller"}  # gym-pcgrl's names


def get_problem(problem: str | Problem) -> Problem:
    if isinstance(problem, Problem):
        return problem
    return _built_in(one_of("problem", ALIASES.get(str(problem).lower(), problem), PROBLEMS))


@functools.cache
def _built_in(name: str) -> Problem:
    problem: Problem = getattr(import_module(f"{__name__}.{name}"), PROBLEMS[name])()
    return problem
