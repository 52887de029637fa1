"""`GAME-play-v0`, single and batched."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from pcgrl.core import InputError, Level, PlayState
from pcgrl.core.arrays import Flags, Floats
from pcgrl.core.errors import checked_seed, one_of
from pcgrl.playing.players import Observation, Players
from pcgrl.problems import ProblemLike

Info = dict[str, Any]

_MODES = ["ansi", "rgb_array"]
_ONLY_ROW = np.zeros(1, np.int64)


class PlayEnv(gymnasium.Env[Observation, Any]):
    """An agent plays levels. Its action is a place in the game's `moves`.

    A win ends the episode and pays `1 - 0.9 * steps / max_steps`. A loss ends it and pays 0.

    Args:
        problem: A game's name, its file, or the game itself.
        render_mode: "ansi" or "rgb_array".
        **options: `levels` is a list of levels or a file of them, to draw from at random; or a
            source of fresh ones, by default the game. `window` is the side of a view round the
            player, in place of the whole level. `max_steps` is by default 4 for each cell, and at
            least 500. `observe=["state"]` adds what the rules remember. `size` is the largest
            level's, and the rest are those of `generate`, for a source.

    Raises:
        InputError: An option is unknown or wrong, or a level has no place to begin.
    """

    metadata = {"render_modes": _MODES, "render_fps": 10}

    def __init__(
        self, problem: ProblemLike, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.render_mode = render_mode and one_of("render_mode", render_mode, _MODES)
        self._players = players = Players(problem, 1, **options)
        self.problem, self.planes = players.problem, players.sight.names
        self.action_space = Discrete(len(self.problem.moves))
        self.observation_space = players.observation_space()

    @property
    def level(self) -> Level | None:
        """The level that is being played."""
        return self._players.levels.get(0)

    @property
    def state(self) -> PlayState:
        """The player's position in it."""
        return self._players.states(0)[-1]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Begins an episode. `options` may hold a `level` for it."""
        given = self._players.given(options or {}, _ONLY_ROW)
        if seed is not None:
            super().reset(seed=checked_seed(seed))
            self._players.supply.restart()
        self._players.reset(_ONLY_ROW, self.np_random, given)
        return self._seen(False)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        if self._players.has_ended.item():
            raise InputError("the episode has ended: call reset first")
        rewards, ends = self._players.step(action)
        terminated, truncated, has_won = ends.ravel().tolist()
        seen, info = self._seen(has_won)
        return seen, rewards.item(), terminated, truncated, info

    def _seen(self, has_won: bool) -> tuple[Observation, Info]:
        seen = {name: part[0] for name, part in self._players.observe().items()}
        return seen, {"is_success": has_won, "level_index": self._players.indices.item()}

    def render(self) -> Any:
        return self._players.render(0, self.render_mode)


class PlayVectorEnv(VectorEnv[Observation, Any, Any]):
    """A batch of `num_envs` play envs, with their arguments and Gymnasium's `autoreset_mode`."""

    metadata = {**PlayEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        problem: ProblemLike,
        *,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        if limit := options.pop("max_episode_steps", None):  # as `gymnasium.make` takes it
            options["max_steps"] = min(limit, options.get("max_steps") or limit)
        modes = {mode.value: mode for mode in AutoresetMode}
        name = getattr(autoreset_mode, "value", str(autoreset_mode).replace("_", ""))
        self._autoreset = modes[one_of("autoreset_mode", name, modes)]
        self.metadata = {**self.metadata, "autoreset_mode": self._autoreset}
        self.render_mode = render_mode and one_of("render_mode", render_mode, _MODES)
        self._players = players = Players(problem, num_envs, **options)
        self.num_envs, self.problem, self.planes = num_envs, players.problem, players.sight.names
        self.single_action_space = Discrete(len(self.problem.moves))
        self.single_observation_space = players.observation_space()
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._every_env = np.ones(num_envs, bool)

    @property
    def levels(self) -> list[Level]:
        """The level that each row is playing."""
        return list(self._players.levels.values())

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Begins new episodes.

        `options` may hold `level`, which is one level or a list with one (or None) for each row,
        and `reset_mask`, a boolean array of the rows to reset.
        """
        chosen, players = dict(options or {}), self._players
        mask = np.array(chosen.pop("reset_mask", self._every_env))
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise InputError(f"reset_mask must be {self.num_envs} booleans, at least one true")
        if not (players.levels or mask.all()):
            raise InputError("the first reset must be of every env; leave out reset_mask")
        given = players.given(chosen, rows := np.flatnonzero(mask))
        seeds = seed if isinstance(seed, Sequence | np.ndarray) else [seed]
        if known := [checked_seed(each) for each in seeds if each is not None]:
            mixed = int(np.random.SeedSequence(known).generate_state(1)[0])
            self._np_random, self._np_random_seed = seeding.np_random(
                mixed if known[1:] else known[0]
            )
            players.supply.restart()
        players.reset(rows, self.np_random, given)
        return players.observe(), self._info(np.zeros(self.num_envs, bool), mask)

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Info]:
        players, final = self._players, {}
        (ended,) = players.has_ended.nonzero()
        if len(ended) and self._autoreset is AutoresetMode.DISABLED:
            raise InputError(
                f"the episode of env {ended[0]} has ended, and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        rewards, ends = players.step(actions)
        has_won = ends[2]
        if self._autoreset is AutoresetMode.SAME_STEP and (mask := ends[0] | ends[1]).any():
            last, each, ended = players.observe(), np.full(self.num_envs, None), mask.nonzero()[0]
            each[ended] = [{name: part[row] for name, part in last.items()} for row in ended]
            final = {"final_obs": each, "final_info": self._info(has_won, mask)}
            final, has_won = final | {"_final_obs": mask, "_final_info": mask}, has_won & ~mask
        if len(ended):
            players.reset(ended, self.np_random, {})
        info = self._info(has_won, self._every_env.copy())
        return players.observe(), rewards, ends[0], ends[1], info | final if final else info

    def _info(self, has_won: Flags, present: Flags) -> Info:
        return {
            "is_success": has_won, "_is_success": present,
            "level_index": self._players.indices.copy(), "_level_index": present,
        }  # fmt: skip

    def render(self) -> Any:
        rows, mode = range(self.num_envs), self.render_mode
        return mode and tuple(self._players.render(row, mode) for row in rows)
