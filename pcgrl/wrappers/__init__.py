"""Plain Gymnasium wrappers. The envs themselves know nothing of ranks or files."""

from pcgrl.wrappers.images import (
    ActionMap,
    ActionMapImagePCGRLWrapper,
    Cropped,
    CroppedImagePCGRLWrapper,
    OneHotEncoding,
    ToImage,
)
from pcgrl.wrappers.monitor import RankMonitor, VectorRankMonitor
from pcgrl.wrappers.rendering import RankRenderer

__all__ = [
    "ActionMap",
    "ActionMapImagePCGRLWrapper",
    "Cropped",
    "CroppedImagePCGRLWrapper",
    "OneHotEncoding",
    "RankMonitor",
    "RankRenderer",
    "ToImage",
    "VectorRankMonitor",
]
