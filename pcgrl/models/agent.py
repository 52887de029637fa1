"""Any policy of the user's own as a source of levels."""

import copy
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from pcgrl.core import Hooks, InputError, Problem, Size
from pcgrl.core.arrays import Ints
from pcgrl.core.errors import checked_flag, unknown_name
from pcgrl.engine import Engine, Task
from pcgrl.engine.policy import Player
from pcgrl.envs.interface import Interface
from pcgrl.envs.legacy import game_options
from pcgrl.envs.making import task_and_options
from pcgrl.representations import RepresentationLike
from pcgrl.system.user_parts import names_in

# Options of an env that have no bearing on the levels that a policy makes
_OF_THE_BATCH = ("num_envs", "threads", "render_mode", "autoreset_mode", "rank")
_SAME_OPTIONS = "give Agent the options of the env that it was trained in"


class Agent:
    """Makes a policy of your own a source for `evaluate`, `generate`, `record` and the viewer.

    Args:
        policy: A function from the observation of `gymnasium.make_vec` to a batch of its actions;
            or anything with SB3's `predict`, which is given `action_masks`, `state`,
            `episode_start` and `deterministic` where it takes them. The batch may have any size.
        problem: A game's name, its file, or the game itself.
        representation: A built-in name, `FILE.py:Class`, or a class or an instance.
        deterministic: Whether to ask the policy for its most likely action, and not a sample.
        name: What reports and level files call it. The default is the policy's own name.
        observe: The extra parts of its observation, as for an env.
        flat_actions: Whether its actions are flat, as for an env.
        window: The side of the square that it sees round its cursor, as for an env.
        hooks: Reward terms of your own, which `record` stores.
        **options: Any other option of an env, such as `size` and `budget`.

    Raises:
        InputError: An option is wrong, or the policy's own spaces are not those of such an env.
    """

    def __init__(
        self,
        policy: Any,
        problem: str | Problem,
        representation: RepresentationLike = "wide",
        *,
        deterministic: bool = False,
        name: str | None = None,
        observe: Iterable[str] = (),
        flat_actions: bool = False,
        window: int | None = None,
        hooks: Iterable[Hooks] = (),
        **options: Any,
    ) -> None:
        self.policy, self.hooks = policy, tuple(hooks)
        self.name = name or str(getattr(policy, "__name__", type(policy).__name__))
        self._call: Callable[..., Any] = getattr(policy, "predict", policy)
        if not callable(self._call):
            raise InputError(f"a policy is a function, or has `predict`; got {policy!r:.80}")
        self._takes = _keywords(
            getattr(self._call, "forward", self._call), hasattr(policy, "predict")
        )
        self.deterministic = self._checked_choice(deterministic)
        self.interface = Interface(observe, flat_actions, window)
        self.needs_analysis = self.interface.needs_analysis
        options = {k: v for k, v in options.items() if k not in _OF_THE_BATCH}
        task, options = task_and_options(problem, representation, options)
        self.task = replace(task, sketch=None)  # as a run does, it keeps cells where it is asked to
        self.own_starts = self.task.starts if self.task.starts != "task" else options.get("starts")
        self.game_options = game_options(self.task.problem, options)
        self._check_spaces(self.task)

    @property
    def can_choose(self) -> bool:
        """Whether the policy can be asked for a sample or for its most likely action."""
        return "deterministic" in self._takes

    def acting(self, deterministic: bool) -> Self:
        """Returns a copy with another `deterministic`. Raises InputError if it cannot be so."""
        other = copy.copy(self)
        other.deterministic = self._checked_choice(deterministic)
        return other

    def check_size(self, size: Size) -> None:
        """Raises InputError if the policy has spaces of its own, which do not fit this size."""
        own = self.task
        task = Task.create(own.problem, own.representation, size=size, agents=own.agents)
        self._check_spaces(task)

    def player(self, engine: Engine) -> Player:
        """Returns the function that plays the episodes which `engine` has just begun."""
        state, is_first = None, True
        seeds = np.random.default_rng(engine.streams[0])

        def play(rows: Ints) -> Ints:
            nonlocal state, is_first
            # Only the policy knows how its state is laid out, so that stays one whole batch.
            seen = engine.all_rows if is_first or state is not None else rows
            given = {
                "state": state,
                "episode_start": np.full(len(seen), is_first),
                "deterministic": self.deterministic,
            }
            if "action_masks" in self._takes:
                given["action_masks"] = self.interface.action_masks(engine, seen)
            with _seeded(self.policy, int(seeds.integers(2**32))):
                result = self._call(
                    self.interface.observation(engine, seen),
                    **{name: value for name, value in given.items() if name in self._takes},
                )
            if hasattr(self.policy, "predict"):
                if not isinstance(result, tuple) or len(result) != 2:
                    raise InputError(
                        f"{self.name}.predict must return (actions, state), as SB3's does; "
                        f"got {type(result).__name__}"
                    )
                result, state = result
            is_first, actions = False, self._checked_actions(engine, result, len(seen))
            return actions if seen is rows else actions[rows]

        return play

    def _checked_choice(self, deterministic: bool) -> bool:
        if checked_flag("deterministic", deterministic) and not self.can_choose:
            raise InputError(
                f"{self.name} cannot be asked for its most likely action: it needs a parameter "
                "named `deterministic`"
            )
        return deterministic

    def _checked_actions(self, engine: Engine, result: Any, count: int) -> Ints:
        sizes = self.interface.action_sizes(engine.task)
        shape = (count,) if len(sizes) == 1 else (count, len(sizes))
        try:
            actions = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
        except (TypeError, ValueError):  # such as rows of different lengths
            actions = np.array(None)
        if actions.dtype.kind not in "iufb":
            came = f"{result!r:.60}"
        elif actions.dtype.kind in "fb" or actions.shape not in (shape, (count, len(sizes))):
            came = f"{actions.dtype} of shape {actions.shape}"
        else:
            actions = actions.reshape(count, -1)
            wrong = np.flatnonzero(((actions < 0) | (actions >= np.array(sizes))).any(axis=1))
            if not len(wrong):
                return self.interface.engine_actions(engine, actions, count)
            came = f"{actions.reshape(shape)[wrong[0]].tolist()} for level {wrong[0]}"
        ranges = ", ".join(f"0..{size - 1}" for size in sizes)
        raise InputError(
            f"{self.name} must return integers of shape {shape}: an action of {engine.task.name} "
            f"for each level in the batch, in the range [{ranges}]. It returned {came}"
        )

    def _check_spaces(self, task: Task) -> None:
        ours = _shapes(self.interface.observation_space(task))
        theirs = getattr(self.policy, "observation_space", None)
        if isinstance(theirs, spaces.Space) and _shapes(theirs) != ours:
            raise InputError(
                f"{self.name} takes the observation {_shapes(theirs)}, and {task.name} {task.size} "
                f"gives {ours}: {_SAME_OPTIONS}, or a function that converts the observation"
            )
        wanted = self.interface.action_space(task)
        theirs = getattr(self.policy, "action_space", None)
        if isinstance(theirs, spaces.Space) and theirs != wanted:
            raise InputError(
                f"{self.name} gives actions in {theirs}, and {task.name} {task.size} takes "
                f"{wanted}: {_SAME_OPTIONS}, such as flat_actions=True for ActionMap"
            )


def load_agent(reference: str) -> Agent:
    """Runs the user's file in `FILE.py:NAME`, and returns its Agent. Raises InputError for none."""
    names, wanted = names_in(reference, "agent")
    agents = {name: each for name, each in names.items() if isinstance(each, Agent)}
    if wanted in agents:
        return agents[wanted]
    if wanted in names or not agents:
        raise InputError(
            f"{reference} is not a pcgrl.Agent. Make one in that file, as in "
            'agent = pcgrl.Agent(policy, "binary", "wide")'
        )
    raise unknown_name("agent", wanted, agents)


def _keywords(function: Callable[..., Any], is_predict: bool) -> set[str]:
    """A `predict` with `**kwargs` is taken to want SB3's own keywords, which have no masks."""
    parameters = inspect.signature(function).parameters
    takes_any = is_predict and any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    named = {*list(parameters)[1:], *(("state", "episode_start", "deterministic") * takes_any)}
    return named if is_predict else named - {"state", "episode_start"}


def _shapes(space: spaces.Space[Any]) -> object:
    if isinstance(space, Mapping):
        return {name: space[name].shape for name in sorted(space)}
    return space.shape


@contextmanager
def _seeded(policy: Any, seed: int) -> Iterator[None]:
    """Seeds the global generators that policies sample from, and afterwards puts them back."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        if isinstance(space := getattr(policy, "action_space", None), spaces.Space):
            bits = space.np_random.bit_generator  # DQN explores by it
            restore.callback(setattr, bits, "state", bits.state)
            bits.state = type(bits)(seed).state
        yield
