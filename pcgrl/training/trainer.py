"""`train`: from settings to a run folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from pcgrl.core import Hooks, InputError
from pcgrl.core.options import takes_options
from pcgrl.core.request import Request
from pcgrl.engine import Engine
from pcgrl.engine.rollout import rollout
from pcgrl.generation.sketches import request_as_settings
from pcgrl.levels.examples import styled
from pcgrl.models import runs
from pcgrl.models.model import Model
from pcgrl.models.networks import Network
from pcgrl.problems import ProblemLike, get_problem, with_puzzle_options
from pcgrl.problems.custom.styled import Styled
from pcgrl.representations import get_representation
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.storage import PathLike
from pcgrl.training import hardware
from pcgrl.training.callbacks.checkpoints import score_again
from pcgrl.training.callbacks.distributed import sync_clock
from pcgrl.training.callbacks.live import muted_by_view, open_view
from pcgrl.training.callbacks.reporting import Progress
from pcgrl.training.clock import RunClock
from pcgrl.training.config.overrides import gathered
from pcgrl.training.learning import Learner, Run
from pcgrl.training.planning import Plan, plan_run
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.resuming import Checkpoint, read_checkpoint, with_examples_of

__all__ = ["Run", "train"]


@takes_options("train")
def train(
    problem: ProblemLike,
    representation: str | None = None,
    *,
    time: str | float | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    agents: int | None = None,
    envs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int | None = None,
    config: PathLike | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    hooks: Sequence[Hooks] = (),
    init_from: PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    render: str | None = None,
    on_message: Callable[[str], None] = lambda _: None,
    on_progress: Callable[[Progress], None] = lambda _: None,
    **request: Unpack[Request],
) -> Run:
    """Train a generator with PPO. Ctrl-C saves it and returns early.

    Named arguments win over `settings` (dotted keys, as for `--set`), those over `config`
    (a TOML or JSON file), and that over the pairing's defaults. With `resume`, `time` and
    `steps` give the length of the whole run. `render` is "window" or "terminal".
    Under `torchrun`, every worker makes the same call.
    """
    if resume and force:
        raise InputError("--resume goes on with a run and --force replaces it; give one of them")
    game = styled(with_puzzle_options(get_problem(problem), request), request.get("like") or ())
    named = {
        "problem": game.name, "representation": representation, "time": time, "steps": steps,
        **request_as_settings(game, request), "agents": agents, "envs": envs, "threads": threads,
        "device": device, "seed": seed, "init_from": init_from and str(Path(init_from)),
    }  # fmt: skip
    given = gathered(config, settings or {}, {k: v for k, v in named.items() if v is not None})
    if not resume and isinstance(game, Styled) and game.example_size:
        given["size"] = given.get("size") or str(game.example_size)
    team = ProcessGroup.from_environment()
    given["game"] = with_examples_of(given.get("game"), game.record())
    plan = plan_run(given, out, hooks, resume, team)
    if not resume:
        runs.check_new_run(plan.folder, force)
    if not team.is_main:
        render, on_message = None, lambda _: None
    for line in plan.task.problem.inferred(plan.task.size, plan.task.targets):
        on_message(line)
    with team.joined(plan.config.device):
        plan = replace(plan, folder=team.gather(plan.folder)[0])
        return _run(plan, resume, force, render, on_message, on_progress)


def _run(
    plan: Plan,
    resume: bool,
    force: bool,
    render: str | None,
    on_message: Callable[[str], None],
    on_progress: Callable[[Progress], None],
) -> Run:
    config, folder, team = plan.config, plan.folder, plan.team
    with ExitStack() as cleanup:
        if is_locked := team.is_main and folder.exists():
            cleanup.enter_context(runs.locked(folder))
        cleanup.enter_context(hardware.torch_threads(config.threads or 1))
        start = _checkpoint(plan) if resume else Checkpoint()
        seconds = start.bookmark.seconds
        clock = RunClock(config.time, config.steps, seconds, start.steps)
        sync_clock(team, clock)
        if start.was_evaluated and clock.fraction >= 1:
            on_message(
                "This run is complete. To train it further, give a longer --time or --steps."
            )
            return Run(folder, start.steps, seconds, start.best_score, False, {}, rank=team.rank)
        begins_wide = clock.fraction < config.wide_share

        hardware.keep_freed_memory()
        network = _compile_kernels(plan)
        view = open_view(render, f"Training {plan.task.name}, rank 0") if render else None
        if view:
            cleanup.callback(view.close)
        for line in network.describe():
            muted_by_view(on_message, view)(line)

        cleanup.enter_context(stop_requests(clock.interrupt))
        if team.is_main:
            if not is_locked:
                cleanup.enter_context(runs.locked(folder))
            if not resume:
                runs.check_new_run(folder, force)  # another trainer may have been quicker
            runs.open_run(folder, plan.record, keep=resume)
        team.wait()
        learner = Learner(plan, clock, view, muted_by_view(on_progress, view))
        if begins_wide:
            with clock.until(config.wide_share):
                wide = replace(plan.task, representation=get_representation("wide"))
                run = learner.learn(wide, start)
            if run.interrupted or clock.fraction >= 1:
                return run
            start = _checkpoint(plan)
        return learner.learn(plan.task, start)


def _checkpoint(plan: Plan) -> Checkpoint:
    """The score to beat must be measured as the coming ones will be."""
    start = read_checkpoint(plan.folder, plan.config)
    plan.team.wait()  # until every worker has read best/
    if not (start.has_best and plan.team.is_main):
        return start
    clock = RunClock(plan.config.time, plan.config.steps)
    score = score_again(plan.folder / runs.BEST, plan.task, plan.config.eval_episodes, clock)
    return replace(start, best_score=score)


def _compile_kernels(plan: Plan) -> Network:
    """Take one step, so that compiling is over before the clock starts."""
    model = Model(plan.task, Network(plan.task, plan.config.network))
    engine = Engine(plan.task, analysis=model.needs_analysis)
    engine.reset()
    engine.goal_met[:] = False
    next(rollout(engine, model))
    return model.network
