"""`train`: from settings to a run folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from pcgrl.core import Hooks, InputError
from pcgrl.core.errors import refuse_unused
from pcgrl.core.options import takes_options
from pcgrl.core.request import Request
from pcgrl.engine import Engine
from pcgrl.engine.features import observe
from pcgrl.engine.rollout import rollout
from pcgrl.generation.propose.sketches import request_as_settings
from pcgrl.levels.examples import styled
from pcgrl.models import runs
from pcgrl.models.model import Model
from pcgrl.models.network_config import PUBLISHED
from pcgrl.models.networks import Network, make_network
from pcgrl.models.tensors import as_tensors
from pcgrl.problems import ProblemLike, get_problem, with_puzzle_options
from pcgrl.problems.custom.styled import Styled
from pcgrl.representations import get_representation
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import SPARE_PART, Parts
from pcgrl.training import hardware
from pcgrl.training.callbacks.checkpoints import score_again
from pcgrl.training.callbacks.distributed import sync_clock
from pcgrl.training.callbacks.live import muted_by_view, open_view
from pcgrl.training.callbacks.reporting import Progress
from pcgrl.training.clock import RunClock
from pcgrl.training.compiled_learning import CompiledLearner
from pcgrl.training.config.idle import refuse_idle
from pcgrl.training.config.overrides import gathered, is_of_a_run
from pcgrl.training.fine_tuning import summary
from pcgrl.training.guiding.config import GUIDED, guide_config, is_guided
from pcgrl.training.guiding.trainer import train_guide
from pcgrl.training.learning import Learner, Run
from pcgrl.training.planning import Plan, plan_run
from pcgrl.training.process_group import ProcessGroup
from pcgrl.training.resuming import Checkpoint, read_checkpoint, with_examples_of
from pcgrl.training.run_folder import COMPLETE, RunFolder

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
    preset: str | None = None,
    parts: Parts = (),
    **request: Unpack[Request],
) -> Run:
    """Trains a generator. Ctrl-C saves it and returns early.

    For a game whose goal takes search, it trains a guide to that search, unless it is given a
    setting that only a policy has, such as `representation`.

    Named arguments win over `settings`, those over `config`, and that over the defaults. Under
    `torchrun`, every worker makes the same call.

    Args:
        problem: A game's name, its file, or the game itself.
        representation: A built-in name, or `FILE.py:Class` of your own. The default is wide.
        time: How long the whole run is, such as "90s". The default is 5 minutes.
        steps: Or how many steps it has, which are rounded up to whole rollouts.
        out: The run's folder. The default is `runs/PROBLEM-REPRESENTATION`.
        agents: How many turtles edit each level.
        envs: How many levels are edited at once.
        threads: How many threads torch may use.
        device: "cpu", "cuda" or "auto".
        seed: With `steps`, the same seed gives the same model.
        config: Settings, or a TOML or JSON file of them.
        settings: Settings by their dotted names, as for `--set`.
        hooks: Your own reward terms and stats.
        init_from: A run or a model whose weights to begin with.
        resume: Whether to go on with the run in `out`.
        force: Whether the run, once it is complete, may replace the one in `out`. Until then it
            is kept beside that, in NAME-new.
        render: "window" or "terminal", to watch one of the levels.
        on_message: Is given each line that the command would print.
        on_progress: Is given a `Progress` about once a second.
        preset: "gym-pcgrl" takes the published setting as the defaults.
        parts: The files of the own representation or middleware of the run that is resumed, or
            of `init_from`.

    Returns:
        The run, which stands for its folder wherever a path is taken.

    Raises:
        InputError: A setting is wrong, `out` is taken, or the run cannot be resumed.
    """
    # Gather the settings, and check them before anything is written.
    if resume and force:
        raise InputError("--resume goes on with a run and --force replaces it; give one of them")
    refuse_unused({"--force": force and out is None}, "replaces a run, so name that with --out")
    if not isinstance(representation, str | None):
        raise InputError("a run must be able to name its representation: give it as FILE.py:Class")
    game = styled(with_puzzle_options(get_problem(problem), request), request.get("like") or ())
    named = {
        "problem": game.name, "representation": representation, "time": time, "steps": steps,
        **request_as_settings(game, request), "agents": agents, "envs": envs, "threads": threads,
        "device": device, "seed": seed, "init_from": init_from and str(Path(init_from)),
        "preset": preset,
    }  # fmt: skip
    given = gathered(config, settings or {}, {k: v for k, v in named.items() if v is not None})
    if not resume and isinstance(game, Styled) and game.example_size:
        given["size"] = given.get("size") or str(game.example_size)
    given["game"] = with_examples_of(given.get("game"), game.record())
    resumed = Path(out or runs.usual_run_folder(f"{game.name}-{GUIDED}")) if resume else None
    if is_guided(game, given | ({"hooks": hooks} if hooks else {}), resumed):
        refuse_unused({"hooks": bool(hooks), "--part": bool(parts)}, "is for a policy, not a guide")
        return train_guide(
            guide_config(given, resumed), resumed or out, resume=resume, force=force,
            render=render, on_message=on_message, on_progress=on_progress,
        )  # fmt: skip
    group = ProcessGroup.from_environment()
    plan = plan_run(given, out, hooks, resume, group, parts)
    if not resume:  # a run may hold idle settings, and resumes with no others than its own
        refuse_idle(plan.config, gathered(None if is_of_a_run(config) else config, settings or {}))
    reopens_parts = (resume or plan.initial) and plan.config.parts
    refuse_unused({"--part": bool(parts) and not reopens_parts}, SPARE_PART)
    place = RunFolder(plan.folder, group, resume=resume, force=force)
    if not group.is_main:
        render, on_message = None, lambda _: None
    for line in plan.task.problem.inferred(plan.task.size, plan.task.targets):
        on_message(line)

    with ExitStack() as cleanup:
        # Meet the other workers, if there are any, and find where the run goes on from.
        plan = replace(plan, folder=place.meet(cleanup, plan.config.device))
        chosen, folder = plan.config, plan.folder
        # Between calls torch's threads spin, on the cores that our own would use.
        for_torch = 1 if hardware.uses_own_kernels(chosen) else chosen.threads or 1
        cleanup.enter_context(hardware.torch_threads(for_torch))
        start = _checkpoint(plan) if resume else Checkpoint()
        seconds = start.bookmark.seconds
        clock = RunClock(chosen.time, chosen.steps, seconds, start.steps, chosen.clock == "cpu")
        clock.has_imitated = start.bookmark.has_imitated
        sync_clock(group, clock)
        if start.was_evaluated and clock.fraction >= 1:
            on_message(COMPLETE)
            return Run(
                folder, start.steps, seconds, start.best_score, False, {}, rank=group.rank,
                tried_edits=start.bookmark.tried_edits,
            )  # fmt: skip

        # Do what is slow or may fail, before the clock starts and the folder is touched.
        hardware.keep_freed_memory()
        lines = _compile_kernels(plan).network.describe()
        if plan.initial:
            lines.append(summary(chosen))
        if chosen.preset == PUBLISHED and "preset" not in plan.task.problem.record():
            lines.append(f"No agent was published for {game.name}, so it keeps its own reward.")
        view = open_view(render, f"Training {plan.task.name}, rank 0") if render else None
        if view:
            cleanup.callback(view.close)
        for line in lines:
            muted_by_view(on_message, view)(line)

        # Open the folder. From here on, Ctrl-C saves the run.
        cleanup.enter_context(stop_requests(clock.interrupt))
        say = muted_by_view(on_message, view)
        plan = replace(plan, folder=place.open(cleanup, plan.record, say))

        learner = Learner(plan, clock, view, muted_by_view(on_progress, view))
        run = _learn(learner, plan, clock, start)
        return replace(run, path=place.hand_over(finished=not run.interrupted))


def _learn(learner: Learner, plan: Plan, clock: RunClock, start: Checkpoint) -> Run:
    """Learns first as wide, where a cursor's network allows that, and then in the task itself."""
    if clock.fraction < plan.config.wide_share:
        with clock.until(plan.config.wide_share):
            wide = replace(plan.task, representation=get_representation("wide"))
            run = learner.learn(wide, start)
            # With no time left the next phase still runs, for its full evaluation.
            if run.interrupted or clock.is_last_leg:
                return run
        start = _checkpoint(plan)
    return learner.learn(plan.task, start)


def _checkpoint(plan: Plan) -> Checkpoint:
    """Returns where the run goes on from, with its best score measured as later ones are."""
    start = read_checkpoint(plan.folder, plan.config)
    plan.team.wait()  # until every worker has read best/
    if not (start.has_best and plan.team.is_main):
        return start
    clock = RunClock(plan.config.time, plan.config.steps)
    score = score_again(
        plan.folder / runs.BEST, plan.task, plan.config.eval_episodes, clock, plan.config.parts
    )
    return replace(start, best_score=score)


def _compile_kernels(plan: Plan) -> Model:
    """Compiles the kernels and tries the user's own parts. Returns the untrained model."""
    model = Model(plan.task, make_network(plan.task, plan.config.network).eval())
    engine = Engine(plan.task, analysis=model.needs_analysis)
    engine.reset()
    engine.goal_met[:] = False
    next(rollout(engine, model))
    if isinstance(model.network, Network) and hardware.uses_own_kernels(plan.config):
        features = as_tensors(observe(engine, engine.all_rows, model.sight))
        CompiledLearner(model.network, 1)(features).values.sum().backward()
    return model
