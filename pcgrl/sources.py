"""SOURCE: a run folder, a model folder, an exported model, or a problem's name."""

import os
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Problem
from pcgrl.core.metric import Targets
from pcgrl.core.size import SizeLike
from pcgrl.engine import Task
from pcgrl.policies import NetworkPolicy
from pcgrl.problems import ALIASES, PROBLEMS
from pcgrl.runs import model_folder
from pcgrl.storage import PathLike

DEFAULT_BUDGET = 0.4

SourceLike = PathLike | Problem


@dataclass(frozen=True)
class Source:
    name: str
    own_task: Task
    policy: NetworkPolicy | None  # None: there is only search

    def task(
        self,
        starts: str,
        size: SizeLike | None = None,
        budget: float | None = None,
        targets: Targets | None = None,
    ) -> Task:
        """The source's own task, but for what is given."""
        own = self.own_task
        representation: Any = own.representation
        task = Task.create(
            own.problem,
            representation.name,
            size=own.size if size is None else size,
            budget=own.budget if budget is None else budget,
            targets={**own.targets, **own.problem.parse_targets(targets)},
            starts=starts,
            agents=own.agents,
            **asdict(representation),
        )
        if self.policy:
            self.policy.check_size(task.size)
        return task


def open_source(source: SourceLike) -> Source:
    """A folder that holds a model wins over a problem of the same name."""
    if isinstance(source, Problem):
        return Source(source.name, Task.create(source, budget=DEFAULT_BUDGET), None)
    name = os.fspath(source)
    path = Path(name)
    if name.lower() in (*PROBLEMS, *ALIASES) and model_folder(path) is None:
        return Source(name.lower(), Task.create(name, budget=DEFAULT_BUDGET), None)
    if path.is_file() and path.suffix.lower() == ".onnx":
        from pcgrl.training.runner import OnnxRunner

        runner = OnnxRunner(path)
        return Source(name, runner.task, runner)
    if not path.is_dir():
        beside = [str(each) for each in path.parent.glob("*") if each.is_dir()]
        nearest = get_close_matches(name, [*PROBLEMS, *beside], n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        known = ", ".join(PROBLEMS)
        raise InputError(f"{name!r} is not a run, a model or a problem ({known}){hint}")
    # Only a model needs torch, which takes a second to import.
    from pcgrl.training.model import load_model

    model = load_model(path)
    return Source(name, model.task, model)
