"""Members that `LevelStream` was released with, and that its `runner` has taken over."""

from collections.abc import Iterator

from pcgrl.core import Level
from pcgrl.engine import Engine
from pcgrl.generation.stream import LevelStream
from pcgrl.system.time_limit import TimeLimit


def new_engine(self: LevelStream, rows: int) -> Engine:
    """Returns an engine for so many attempts."""
    return self.runner.new_engine(rows)


def begin(self: LevelStream, engine: Engine, first_attempt: int) -> None:
    """Draws the starts of `first_attempt` and those after it."""
    self.runner.begin(engine, first_attempt)


def edit(self: LevelStream, engine: Engine) -> Iterator[str]:
    """Takes the engine's attempts to their ends, and yields who made each step."""
    return self.runner.edit(engine)


def block_from(self: LevelStream, first_attempt: int, by_search: bool) -> list[Level]:
    """Returns the levels of one block of attempts, good and bad, in the attempts' order."""
    runner = self.runner
    if by_search:
        runner.policy = None
    engine = runner.new_engine(runner.block_size)
    results = (each for some in runner.block(engine, first_attempt, TimeLimit()) for each in some)
    good = {each.details["attempt"]: each for each in results if isinstance(each, Level)}
    details = {"seed": self.seed, "source": self.source, "method": self.method}
    return [
        good.get(attempt) or engine.level(row, details | {"attempt": attempt})
        for row, attempt in enumerate(range(first_attempt, first_attempt + engine.count))
    ]
