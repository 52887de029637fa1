"""Lessons in games that are drawn at random, and the processes that collect them."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.models.guide_network import Arrays, guidance_of
from pcgrl.problems.guiding import guide as g
from pcgrl.training.guiding.climbers import drawn_climb
from pcgrl.training.guiding.family import drawn_game
from pcgrl.training.guiding.lessons import Lesson
from pcgrl.training.guiding.practice import practise
from pcgrl.training.guiding.puzzles import drawn_puzzle

TRAINING_GAMES = 2**32  # the seeds past these are held out
_KINDS = 6  # of so many games in a row, one is a puzzle, one a climb, and the rest are game files
_HABITS = {g.SIFTED: 8, g.CHOICE: 3, g.PATIENCE: 1, g.TRUST: 0}
_ROUNDS_AHEAD = 4  # so that a slow lesson keeps no other process waiting

Practised = tuple[Lesson | None, int]


def drawn_task(seed: int) -> Task:
    """Returns the task of a seed. It passes over the few games whose goals are refused."""
    while True:
        try:
            if seed % _KINDS == 1:
                return drawn_climb(seed)
            game = drawn_game(seed) if seed % _KINDS else drawn_puzzle(seed)
            check_feasible(task := Task.create(game, starts="generate"))
            return task
        except InputError:
            seed += 2 * TRAINING_GAMES


def practise_drawn(weights: Arrays, seed: int) -> Practised:
    """Practises in the game of a seed. It trusts no hope, or it could not learn where that errs."""
    guidance = guidance_of(weights)
    guidance.habits[list(_HABITS)] = list(_HABITS.values())
    return practise(drawn_task(seed), guidance, seed, lambda _: False)


class Collectors:
    """So many processes, which practise while their caller learns. To draw a game takes Python."""

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(count, context, initializer=_serve_parent)
        self._ahead: deque[list[Future[Practised]]] = deque()

    def exchange(self, weights: Arrays, seeds: Sequence[int]) -> list[Practised]:
        """Asks for a lesson for each seed, and returns those that were asked for a while ago."""
        weights = {name: each.copy() for name, each in weights.items()}  # they are sent later
        self._ahead.append([self._pool.submit(practise_drawn, weights, seed) for seed in seeds])
        is_due = len(self._ahead) > _ROUNDS_AHEAD
        return [each.result() for each in self._ahead.popleft()] if is_due else []

    def close(self) -> None:
        """Ends the processes."""
        self._pool.shutdown(cancel_futures=True)


def _serve_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when that does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def outlive() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=outlive, daemon=True).start()
