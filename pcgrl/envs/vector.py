"""The compiled batch as a Gymnasium vector env."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pcgrl.core import Hooks, InputError, Problem
from pcgrl.core.arrays import Flags, Floats
from pcgrl.core.errors import one_of
from pcgrl.engine.starts import is_several
from pcgrl.envs import interface
from pcgrl.envs.interface import Info, Interface, Observation
from pcgrl.envs.making import make_engine, task_and_options
from pcgrl.envs.rendering import METADATA
from pcgrl.envs.rows import Rows
from pcgrl.envs.seeding import Seeded
from pcgrl.representations import RepresentationLike


class LevelVectorEnv(Rows, Seeded, VectorEnv[Observation, Any, Any]):
    """A compiled batch of `num_envs` envs, as `gymnasium.make_vec` gives it.

    It takes the arguments of `LevelEnv`, but for `rank`. `threads` share each step.
    `autoreset_mode` is Gymnasium's: by default, a row whose episode has ended ignores its next
    action and resets.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        problem: str | Problem,
        representation: RepresentationLike = "wide",
        *,
        num_envs: int = 1,
        threads: int = 1,
        hooks: Iterable[Hooks] = (),
        render_mode: str | None = None,
        observe: Iterable[str] = (),
        flat_actions: bool = False,
        window: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if limit := options.pop("max_episode_steps", None):  # as `gymnasium.make` takes it
            options["max_steps"] = min(limit, options.get("max_steps") or limit)
        task, of_the_task = task_and_options(problem, representation, options)
        self.num_envs = num_envs
        self._interface = shown = Interface(observe, flat_actions, window)
        modes = {mode.value: mode for mode in AutoresetMode}
        name = getattr(autoreset_mode, "value", str(autoreset_mode).replace("_", ""))
        self._autoreset = modes[one_of("autoreset_mode", name, modes)]
        self.metadata = {**self.metadata, "autoreset_mode": self._autoreset}
        engine = make_engine(
            task, num_envs, options, analysis=shown.needs_analysis, hooks=hooks, threads=threads
        )
        self._every_env = np.ones(num_envs, bool)
        self._attach(engine, problem, of_the_task, render_mode)
        self._seed(None)

    def _fit_spaces(self) -> None:
        self.single_action_space = self._interface.action_space(self.engine.task)
        self.single_observation_space = self._interface.observation_space(self.engine.task)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, Info]:
        """Begins new episodes, and returns their observations and info.

        One seed gives row k the stream of `rank=k`; a list seeds each row as a single env.
        `options` are a single env's, and `reset_mask`: a boolean array of the rows to reset.
        `level` and `locks` may be lists, with one for each row, or for each that is reset.
        """
        chosen = dict(options or {})  # wrappers look for the mask after this call
        mask = self._checked_mask(chosen.pop("reset_mask", np.ones(self.num_envs, bool)))
        rows = np.flatnonzero(mask)
        for name, given in interface.reset_options(chosen).items():
            if is_several(given) and len(given) == self.num_envs:
                chosen[name] = [given[row] for row in rows]
        self._follow_np_random()
        if isinstance(seed, Sequence | np.ndarray):
            self._seed_each(self._one_each("seeds", seed), rows)
        elif seed is not None:
            self._seed(seed, rows=rows)
        self.engine.reset(rows, **chosen)
        self._renderer.after_step()
        return self._interface.observation(self.engine), self._info(mask)

    def _checked_mask(self, given: Any) -> Flags:
        mask = np.array(given)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(f"reset_mask must be {self.num_envs} booleans, at least one true")
        if not (self.engine._was_reset or mask.all()):
            raise InputError("the first reset must be of every env; leave out reset_mask")
        return mask

    def _one_each(self, kind: str, given: Any) -> list[Any]:
        if len(given) != self.num_envs:
            raise InputError(f"expected {self.num_envs} {kind}; got {len(given)}")
        return list(given)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Returns an attribute of each env, as Gymnasium's own vector envs do."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Takes one value, or a list with one for each env. An option must be the same for all."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        self._set(name, self._one_each("values", each), range(self.num_envs))

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Returns the result of a method for each env, or the value of an attribute."""
        if callable(getattr(self, name, None)):
            return tuple(self._call(name, range(self.num_envs), *args, **kwargs))
        return tuple(self._get(name, range(self.num_envs)))

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Info]:
        engine, shown = self.engine, self._interface
        if shown.is_flat:
            actions = shown.engine_actions(engine, actions, self.num_envs)
        if self._autoreset is AutoresetMode.DISABLED and (ended := self._ended()).any():
            raise InputError(
                f"the episode of env {ended.argmax()} has ended, and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        if len(resetting := engine.step_unended(actions)):
            self._follow_np_random()
            engine.reset(resetting)
        self._renderer.after_step()
        results = engine.rewards.copy(), engine.terminated.copy(), engine.truncated.copy()
        final = self._reset_ended() if self._autoreset is AutoresetMode.SAME_STEP else None
        info = self._info(self._every_env.copy())
        return shown.observation(engine), *results, info | final if final else info

    def _ended(self) -> Flags:
        ended: Flags = self.engine.terminated | self.engine.truncated
        return ended

    def _reset_ended(self) -> Info:
        """Returns the last observation and info of the rows that it resets, as Gymnasium does."""
        ended = self._ended()
        if not len(rows := ended.nonzero()[0]):
            return {}
        last, each = self._interface.observation(self.engine, rows), np.full(self.num_envs, None)
        each[rows] = [{name: part[i] for name, part in last.items()} for i in range(len(rows))]
        final = {"final_obs": each, "final_info": self._info(ended)}
        self._follow_np_random()
        self.engine.reset(rows)
        return final | {"_final_obs": ended, "_final_info": ended}

    def render(self) -> Any:
        if self.render_mode in (None, "human"):
            return None
        return tuple(map(self._renderer.render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def _info(self, present: Flags) -> Info:
        engine = self.engine
        metrics = dict(zip(engine.term_names, engine.values.copy().T, strict=False))
        parts = {
            "metrics": _with_masks(metrics, present),
            "reward_terms": _with_masks(engine.reward_terms(), present),
            "edits": engine.edits.copy(),
            "is_success": engine.goal_met.copy(),
        }
        if engine.agent_terms:
            parts["agent_rewards"] = engine.agent_rewards()
        info, ended = _with_masks(parts, present), self._ended() & present
        if np.count_nonzero(ended):
            info["level"], info["_level"] = *engine.threads.copies(engine.grids), ended
        return info


def _with_masks(parts: Info, present: Flags) -> Info:
    """Gymnasium's wrappers expect `_key` to say which envs have `key`."""
    parts.update(dict.fromkeys(_mask_keys(tuple(parts)), present))
    return parts


@functools.lru_cache(maxsize=16)
def _mask_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"_{key}" for key in keys)
