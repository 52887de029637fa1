"""Plain Gymnasium wrappers. The envs themselves know nothing of ranks or files."""

from pcgrl.wrappers.monitor import RankMonitor, VectorRankMonitor

__all__ = ["RankMonitor", "VectorRankMonitor"]
