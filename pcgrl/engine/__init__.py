"""The one engine: a batch of levels, edited and scored by compiled kernels."""

from pcgrl.engine.batch import Engine
from pcgrl.engine.task import Task

__all__ = ["Engine", "Task"]
