"""What our wrappers of one env share."""

from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from pcgrl.envs.adjustable import Adjustable


class LevelWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """SB3's `set_attr` sets the outermost wrapper, so this one hands an option on to the env."""

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """Leaves out a wrapper that only watches, whose file or view a copy must not take."""
        return self.env.spec

    def __setattr__(self, name: str, value: Any) -> None:
        is_plain = name.startswith("_") or not type(self).__module__.startswith("pcgrl.")
        env = None if is_plain or "env" not in vars(self) else self.unwrapped
        if isinstance(env, Adjustable) and not hasattr(self, name) and env._is_option(name):
            self.set_wrapper_attr(name, value, force=False)
        else:
            super().__setattr__(name, value)
