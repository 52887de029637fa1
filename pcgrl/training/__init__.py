"""Training with Stable-Baselines3, and the models that it saves.

The pieces for your own training script are loaded on first use, so that running a saved
model does not import SB3.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcgrl.training.blueprint import NetworkConfig
    from pcgrl.training.checkpoints import CheckpointCallback
    from pcgrl.training.logs import StatsCallback
    from pcgrl.training.model import Model, load_model
    from pcgrl.training.policy import EditorPolicy, RecurrentEditorPolicy
    from pcgrl.training.runner import OnnxRunner
    from pcgrl.training.vec_env import FeatureVecEnv, LevelVecEnv
    from pcgrl.training.vec_wrappers import VecRankMonitor

__all__ = [
    "CheckpointCallback",
    "EditorPolicy",
    "FeatureVecEnv",
    "LevelVecEnv",
    "Model",
    "NetworkConfig",
    "OnnxRunner",
    "RecurrentEditorPolicy",
    "StatsCallback",
    "VecRankMonitor",
    "load_model",
]

_LAZY = {
    "CheckpointCallback": "checkpoints",
    "EditorPolicy": "policy",
    "FeatureVecEnv": "vec_env",
    "LevelVecEnv": "vec_env",
    "Model": "model",
    "NetworkConfig": "blueprint",
    "OnnxRunner": "runner",
    "RecurrentEditorPolicy": "policy",
    "StatsCallback": "logs",
    "VecRankMonitor": "vec_wrappers",
    "load_model": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
