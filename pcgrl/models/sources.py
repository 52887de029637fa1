"""Opens a SOURCE: a run, a model folder, an exported model, a game file or a problem's name."""

import os
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Problem, Starts
from pcgrl.core.errors import refuse_unused
from pcgrl.core.metric import Targets
from pcgrl.core.request import DEFAULT_BUDGET, STORED, Request
from pcgrl.core.size import SizeLike
from pcgrl.engine import Task
from pcgrl.engine.task import Sketch
from pcgrl.models.agent import Agent, load_agent
from pcgrl.models.guide import GuideModel, load_guide
from pcgrl.models.model import load_model
from pcgrl.models.network_policy import NetworkPolicy
from pcgrl.models.runs import holds_guide, model_folder
from pcgrl.models.shipped import shipped_folder
from pcgrl.problems import PROBLEMS, ProblemLike, built_in_name, get_problem, is_game_file
from pcgrl.problems.guiding.guide import Guidance
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import SPARE_PART, Parts

SourceLike = PathLike | Problem | Agent | NetworkPolicy


@dataclass(frozen=True)
class Source:
    """A generator: a task, and the trained policy for it if there is one."""

    name: str
    own_task: Task
    policy: NetworkPolicy | Agent | None  # None: there is only search
    is_shipped: bool = False
    starts: str | Starts | None = None  # an agent's own, which it keeps in every job
    guide: GuideModel | None = None  # its own, in place of the general one

    def asked_for(self, request: Request) -> "Source":
        """Returns the source with the stored options of `request` in place of its own.

        Targets are added to its own. Raises InputError if an option does not suit the game.
        """
        own = self.own_task
        given = {k: v for k, v in request.items() if k in STORED and v is not None}
        targets = {**own.targets, **own.problem.parse_targets(request.get("targets"))}
        options: dict[str, Any] = {**own.request, **given, "targets": targets}
        task = Task.create(
            own.problem, own.representation, agents=own.agents, max_steps=own.max_steps, **options
        )
        return replace(self, own_task=task)

    def task(
        self,
        starts: str | Starts,
        size: SizeLike | None = None,
        budget: float | None = None,
        targets: Targets | None = None,
        sketch: Sketch | None = None,
    ) -> Task:
        """Returns the source's task with these options, starting from `sketch` if there is one.

        Raises InputError if the policy cannot work at the size, or the sketch has another.
        """
        if sketch and size is None:
            size = sketch.grid.shape[1], sketch.grid.shape[0]
        request = Request(starts=starts, size=size, budget=budget, targets=targets)
        task = self.asked_for(request).own_task
        if self.policy:
            self.policy.check_size(task.size)
        return task.with_sketch(sketch) if sketch else task

    def refuse_spare_parts(self, parts: Parts | None) -> None:
        """Raises InputError if there are `parts`, and opening the source needed none."""
        own = getattr(self.policy, "parts", ()), self.own_task.representation.reference
        needs_any = any(own) and not isinstance(self.policy, Agent)
        refuse_unused({"--part": bool(parts) and not needs_any}, SPARE_PART)

    @property
    def guidance(self) -> Guidance | None:
        """Its own guide, as a search uses it."""
        return self.guide.guidance if self.guide else None

    @property
    def problem(self) -> Problem:
        """The game that it makes levels of."""
        return self.own_task.problem

    def playing(self, problem: Problem) -> "Source":
        """Returns the source with `problem`, which is its game in another style or tile set."""
        return replace(self, own_task=replace(self.own_task, problem=problem))


def open_source(
    source: SourceLike, game: ProblemLike | None = None, *, shipped: bool = True, parts: Parts = ()
) -> Source:
    """Returns the generator that `source` names.

    Args:
        source: A run, a model or its folder, an .onnx file, an `Agent` or its `FILE.py:NAME`, a
            game file, or a problem or its name.
        game: The Python game that the model was trained on.
        shipped: With False, a problem's shipped model is left unread.
        parts: The files of the model's own representation or middleware.

    Raises:
        InputError: There is no such source, it is damaged, or `game` is not its game.
    """
    given = None if game is None else get_problem(game)
    found = _open(source, shipped, parts)
    if given and given.name != found.problem.name:
        raise InputError(f"{found.name} makes levels of {found.problem.name}, not {given.name}")
    if given and "python" not in given.record():
        raise InputError(f"--game is only for a .py game, and {found.name} holds its own game")
    return found


def _open(source: SourceLike, shipped: bool, parts: Parts) -> Source:
    """A folder that holds a model wins over a problem of the same name."""
    if isinstance(source, Problem):
        return _of_problem(source.name, source, shipped)
    if isinstance(source, NetworkPolicy):
        return Source(f"a {source.task.name} model", source.task, source)
    if isinstance(source, Agent):
        return Source(source.name, source.task, source, starts=source.own_starts)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{source!r:.60} is not a source; a policy of your own becomes one as "
            "pcgrl.Agent(policy, game, representation)"
        )
    name = os.fspath(source)
    if re.search(r"\.py:\w+$", name):
        return replace(_open(load_agent(name), shipped, parts), name=name)
    path = Path(name)
    if is_game_file(name) and not path.is_dir():
        return Source(name, Task.create(name, budget=DEFAULT_BUDGET), None)
    if built_in_name(name) and model_folder(path) is None:
        return _of_problem(name.lower(), get_problem(name), shipped)
    if path.is_file() and path.suffix.lower() == ".onnx":
        from pcgrl.models.onnx_runner import OnnxRunner

        runner = OnnxRunner(path, parts)
        return Source(name, runner.task, runner)
    if not path.is_dir():
        beside = [str(each) for each in path.parent.glob("*") if each.is_dir()]
        nearest = get_close_matches(name, [*PROBLEMS, *beside], n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        known = ", ".join(PROBLEMS)
        raise InputError(
            f"{name!r} is not a run, a model, a game file or a problem ({known}){hint}"
        )
    if (folder := model_folder(path)) and holds_guide(folder):
        if not (guide := load_guide(folder)).task:
            raise InputError(f"{name} is a guide for any game: give it to `train --init-from`")
        return Source(name, guide.task, None, guide=guide)
    model = load_model(path, parts)
    return Source(name, model.task, model)


def _of_problem(name: str, problem: Problem, shipped: bool) -> Source:
    folder = shipped_folder(problem.name) if shipped and not problem.record() else None
    model = load_model(folder) if folder else None
    if model and model.task.problem.metrics != problem.metrics:  # a changed copy of the game
        model = None
    return Source(name, Task.create(problem, budget=DEFAULT_BUDGET), model, model is not None)
