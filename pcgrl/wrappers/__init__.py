"""Plain Gymnasium wrappers. The envs themselves know nothing of ranks or files."""

from pcgrl.wrappers.monitor import RankMonitor, VectorRankMonitor
from pcgrl.wrappers.rendering import RankRenderer

__all__ = ["RankMonitor", "RankRenderer", "VectorRankMonitor"]
