"""gym-pcgrl's wrappers, under their own names: a cropped one-hot image, and a flat wide action.

Each takes an env or its id, and keywords for `adjust_param`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, WrapperSpec, load_env_creator

from pcgrl.core import InputError
from pcgrl.core.arrays import Flags
from pcgrl.core.errors import one_of, whole_number
from pcgrl.engine.placement import useful_actions
from pcgrl.envs.interface import Info, engine_of
from pcgrl.wrappers.base import LevelWrapper

Game = str | gymnasium.Env[Any, Any]

_MOST_CROP = 1024


def _remake(env: Game, kind: str, args: Sequence[Any], options: dict[str, Any]) -> Any:
    """Gymnasium passes the env as `env`, which gym-pcgrl's wrappers call `game`."""
    wrapper: Any = load_env_creator(kind)
    return wrapper(env, *args, **options)


class _Adapter(LevelWrapper):
    """Gymnasium's wrappers do not pass on methods that they do not know, so this one does."""

    _given: tuple[Game, Sequence[Any], dict[str, Any]]

    def __new__(cls, game: Game = "", *args: Any, **options: Any) -> Self:
        adapter = super().__new__(cls)
        adapter._given = game, args, options
        return adapter

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """What `gymnasium.make` needs to make it again."""
        (game, args, options), kind = self._given, type(self)
        inner = (game if isinstance(game, gymnasium.Env) else self.unwrapped).spec
        call = {"kind": f"{kind.__module__}:{kind.__name__}", "args": args, "options": options}
        own = WrapperSpec(kind.__name__, f"{__name__}:_remake", call)
        return inner and replace(inner, additional_wrappers=(*inner.additional_wrappers, own))

    def __init__(self, game: Game, **options: Any) -> None:
        super().__init__(gymnasium.make(game) if isinstance(game, str) else game)
        self.adjust_param(**options)

    def adjust_param(self, **options: Any) -> None:
        self.env.get_wrapper_attr("adjust_param")(**options)
        self._fit_spaces()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        was_set = super().set_wrapper_attr(name, value, force=force)
        self._fit_spaces()
        return was_set

    @property
    def pcgrl_env(self) -> gymnasium.Env[Any, Any]:
        return self.unwrapped

    def get_num_tiles(self) -> int:
        return int(self.env.get_wrapper_attr("get_num_tiles")())

    def get_border_tile(self) -> int:
        return int(self.env.get_wrapper_attr("get_border_tile")())

    def action_masks(self) -> Flags:
        return np.asarray(self.env.get_wrapper_attr("action_masks")())

    def seed(self, seed: int | None = None) -> Any:
        return self.env.get_wrapper_attr("seed")(seed)

    def render(self, mode: str | None = None) -> Any:
        unwrapped: Any = self.unwrapped
        return unwrapped.render(mode) if mode else self.env.render()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self.transform(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.transform(observation), reward, terminated, truncated, info

    def transform(self, observation: Any) -> Any:
        return observation

    def _fit_spaces(self) -> None:
        """Follows the inner env's spaces, which `adjust_param` may have changed."""

    def _parts(self) -> dict[str, Any]:
        space = self.env.observation_space
        if not isinstance(space, spaces.Dict):
            raise InputError(f"{type(self).__name__} needs an env whose observation is a Dict")
        return dict(space.spaces)

    def _part(self, name: str) -> Any:
        return self._parts()[one_of("part of the observation", name, self._parts())]


class Cropped(_Adapter):
    """Crops the part `name` to a square around the cursor, with `pad_value` outside the level."""

    def __init__(
        self, game: Game, crop_size: int, pad_value: int, name: str, **options: Any
    ) -> None:
        self._side = whole_number("crop_size", crop_size, 1, _MOST_CROP)
        self._outside, self._name = whole_number("pad_value", pad_value, 0, 255), name
        super().__init__(game, **options)

    def _fit_spaces(self) -> None:
        part, cursor = self._part(self._name), self._parts().get("pos")
        if cursor is None or cursor.shape != (2,) or len(part.shape) != 2:
            raise InputError("a crop needs one cursor, which wide lacks, and a part with two axes")
        high = max(part.high.max(), self._outside)
        cropped = spaces.Box(0, high, (self._side, self._side), part.dtype)
        self.observation_space = spaces.Dict(self._parts() | {self._name: cropped})

    def transform(self, observation: Any) -> Any:
        whole, side = observation[self._name], self._side
        left, top = (int(at) - side // 2 for at in observation["pos"])
        seen = whole[max(0, top) : top + side, max(0, left) : left + side]
        crop = np.full((side, side), self._outside, whole.dtype)
        crop[max(0, -top) :, max(0, -left) :][: seen.shape[0], : seen.shape[1]] = seen
        return observation | {self._name: crop}


class OneHotEncoding(_Adapter):
    """Gives the part `name` a last axis, with a place for each of its values."""

    def __init__(self, game: Game, name: str, **options: Any) -> None:
        self._name = name
        super().__init__(game, **options)

    def _fit_spaces(self) -> None:
        part = self._part(self._name)
        self._values = np.arange(int(part.high.max()) + 1)
        encoded = spaces.Box(0, 1, (*part.shape, len(self._values)), np.uint8)
        self.observation_space = spaces.Dict(self._parts() | {self._name: encoded})

    def transform(self, observation: Any) -> Any:
        encoded = observation[self._name][..., None] == self._values
        return observation | {self._name: encoded.view(np.uint8)}


class ToImage(_Adapter):
    """Stacks the parts in `names` into one float32 `[y, x, channel]` array."""

    def __init__(self, game: Game, names: Sequence[str], **options: Any) -> None:
        self._names = [names] if isinstance(names, str) else list(names)
        super().__init__(game, **options)

    def _fit_spaces(self) -> None:
        highs = {name: self._part(name).high for name in self._names}
        if len({high.shape[:2] for high in highs.values()}) != 1 or "pos" in highs:
            raise InputError(f"the parts {self._names} must be maps of one width and height")
        image = self.transform(highs)
        self.observation_space = spaces.Box(0, float(image.max()), image.shape, np.float32)

    def transform(self, observation: Any) -> Any:
        return np.dstack([observation[name] for name in self._names]).astype(np.float32)


class ActionMap(_Adapter):
    """Takes the wide action as one number: `(y * width + x) * tiles + tile`."""

    def _fit_spaces(self) -> None:
        self._task = engine_of(self).task
        if self._task.representation.has_cursor:
            raise InputError(f"a flat wide action needs the wide representation: {self._task.name}")
        self._is_flat = isinstance(self.env.action_space, spaces.Discrete)
        self.action_space = spaces.Discrete(len(self._task.first_logits))

    def action_masks(self) -> Flags:
        """Returns whether each action is worth taking, as sb3-contrib expects."""
        engine = engine_of(self)
        return useful_actions(engine, engine.all_rows).ravel()

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        flat = np.ravel(action)
        if flat.shape != (1,) or flat[0] not in self.action_space:
            raise InputError(f"action {action!r} is out of range: allowed is {self.action_space}")
        return super().step(
            flat if self._is_flat else self._task.unflatten(flat.astype(np.int64))[0]
        )


class CroppedImagePCGRLWrapper(_Adapter):
    """Observes the one-hot square of `crop_size` around the cursor."""

    def __init__(self, game: Game, crop_size: int, **options: Any) -> None:
        env = _Adapter(game, **options)
        super().__init__(_image(Cropped(env, crop_size, env.get_border_tile(), "map")))


class ActionMapImagePCGRLWrapper(_Adapter):
    """Observes the one-hot map, and takes the wide action as one number."""

    def __init__(self, game: Game, **options: Any) -> None:
        super().__init__(_image(ActionMap(game, **options)))


def _image(env: _Adapter) -> ToImage:
    """Two tiles need only one channel."""
    return ToImage(OneHotEncoding(env, "map") if env.get_num_tiles() > 2 else env, ["map"])
