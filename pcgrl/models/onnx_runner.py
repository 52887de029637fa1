"""An exported model as a policy, on onnxruntime and with no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pcgrl.core import InputError
from pcgrl.core.arrays import Singles
from pcgrl.engine import Task
from pcgrl.engine.features import Features, blank_features
from pcgrl.models.description import Description
from pcgrl.models.network_policy import NetworkPolicy
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import Parts

METADATA_KEY = "pcgrl"
MAX_ONNX_BYTES = 2**30
MISSING_EXTRA = "ONNX needs the onnx extra: pip install 'pcgrl[onnx]'"


class ExportedDescription(Description):
    """The JSON in an exported file's metadata."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]


class OnnxRunner(NetworkPolicy):
    """Runs the file from `pcgrl export` at `path`. Raises InputError for any other file."""

    def __init__(self, path: PathLike, parts: Parts = ()) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError:
            raise InputError(MISSING_EXTRA) from None
        self._path = path = Path(path)
        if path.stat().st_size > MAX_ONNX_BYTES:
            raise InputError(f"{path} is larger than the limit of 1 GiB")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its errors reach us as exceptions
        # Between calls the engine needs the core.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._graph = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
            content = dict(
                json.loads(self._graph.get_modelmeta().custom_metadata_map[METADATA_KEY])
            )
        except Exception:  # onnxruntime's errors have no common base
            raise InputError(f"{path} is damaged, or was not made by `pcgrl export`") from None
        self.description = ExportedDescription.read(content, path, parts, needs_middleware=False)
        task, config = self.description.task(), self.description.network
        super().__init__(task, config.sight, config.memory_shape, config.fits_any_size(task))
        self.logits(blank_features(task, config.sight, 1), [None])  # a wrong graph fails now
        self.forget([None])

    def multiply_adds(self, task: Task) -> int:
        return self.description.network.multiply_adds(task)

    def _run(self, features: Features, memory: Singles | None) -> tuple[Singles, Singles | None]:
        inputs = features if memory is None else features | {"memory": memory}
        wanted = ["logits"] if memory is None else ["logits", "next_memory"]
        try:
            logits, *after = self._graph.run(wanted, inputs)
            fits = logits.shape == features["mask"].shape and np.isfinite(logits).all()
        except Exception:
            fits = False
        if not fits:
            raise InputError(f"{self._path} is damaged: its graph does not fit its description")
        return logits, after[0] if after else None
