"""Training with Stable-Baselines3, and the models that it saves.

The pieces for your own training script are loaded on first use, so that running a saved
model does not import SB3.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcgrl.training.checkpoints import CheckpointCallback
    from pcgrl.training.model import Model, load_model
    from pcgrl.training.policy import EditorPolicy
    from pcgrl.training.vec_env import FeatureVecEnv, LevelVecEnv, VecRankMonitor

__all__ = [
    "CheckpointCallback",
    "EditorPolicy",
    "FeatureVecEnv",
    "LevelVecEnv",
    "Model",
    "VecRankMonitor",
    "load_model",
]

_LAZY = {
    "CheckpointCallback": "checkpoints",
    "EditorPolicy": "policy",
    "FeatureVecEnv": "vec_env",
    "LevelVecEnv": "vec_env",
    "Model": "model",
    "VecRankMonitor": "vec_env",
    "load_model": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
