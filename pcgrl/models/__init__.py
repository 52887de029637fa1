"""A trained policy: its network, its folder, its ONNX export, and the ones that we ship."""

from pcgrl.models import shipped

__all__ = ["shipped"]
