"""Watch one worker of many."""

from collections import deque
from statistics import fmean
from typing import Any, SupportsFloat

import gymnasium

from pcgrl.core.errors import one_of, whole_number
from pcgrl.envs.interface import Info, engine_of
from pcgrl.envs.live_view import LiveView
from pcgrl.system.displays import FRONTS, NoFrontError
from pcgrl.wrappers.base import LevelWrapper

_RECENT_EPISODES = 50


class RankRenderer(LevelWrapper):
    """Wrap every worker: rank 0 is shown in a `window` or the `terminal`, and no other.

    Frames are dropped, so the env is not slowed. Pausing in the viewer holds rank 0's step,
    and with it a SubprocVecEnv.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], rank: int, front: str = "window") -> None:
        super().__init__(env)
        self._engine, front = engine_of(env), one_of("viewer", front, FRONTS)
        self._successes: deque[bool] = deque(maxlen=_RECENT_EPISODES)
        self.view: LiveView | None = None
        if whole_number("rank", rank, 0) == 0:
            try:
                self.view = LiveView(front, f"{self._engine.task.name}, rank 0")
            except NoFrontError as error:
                other = "terminal" if front == "window" else "window"
                raise NoFrontError(f"{error}; try front={other!r}") from None

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if view := self.view:
            if terminated or truncated:
                self._successes.append(info["is_success"])
                view.add_to_curve(success := fmean(self._successes))
                view.status = [f"success {success:.0%}"]
            view.show(self._engine)
            view.wait_while_paused(self._engine)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        if self.view:
            self.view.close()
        super().close()
