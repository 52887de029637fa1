"""`export`: a model as one ONNX file."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from pcgrl.core import InputError
from pcgrl.core.arrays import PLANE_ON
from pcgrl.core.errors import refuse_unused
from pcgrl.engine import Task
from pcgrl.engine.features import blank_features, feature_meanings
from pcgrl.models.model import Model, load_model
from pcgrl.models.networks import AnyNetwork
from pcgrl.models.onnx_runner import METADATA_KEY, MISSING_EXTRA, ExportedDescription
from pcgrl.problems import ProblemLike, get_problem
from pcgrl.system.claims import Claim
from pcgrl.system.storage import PathLike
from pcgrl.system.user_parts import SPARE_PART, Parts

_MEMORY = "zeros at an episode's start, and after that the agent's last next_memory"
_OUTPUTS = {
    "logits": "the log-probability of each action, in the order of mask",
    "next_memory": "to be given as memory at the agent's next step",
}


def export_onnx(
    source: PathLike,
    out: PathLike,
    *,
    game: ProblemLike | None = None,
    force: bool = False,
    parts: Parts = (),
) -> Path:
    """Writes a model as one ONNX file, with a description in its metadata, and returns its path.

    Args:
        source: A model folder; a run, for its best model; or a game, for its shipped one.
        out: The file to write, whose name ends in .onnx.
        game: The game that it was trained on, if that is written in Python.
        force: Whether a finished result may replace what is at `out`.
        parts: The files that hold its own representation or middleware.

    Raises:
        InputError: The model cannot be read, `out` is taken, or the onnx extra is not installed.
    """
    claim = Claim(out, force=force, suffix=".onnx")
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise InputError(MISSING_EXTRA)
    if game is not None:
        get_problem(game)
    model = load_model(source, parts)
    refuse_unused({"--part": bool(parts) and not model.parts}, SPARE_PART)
    proto = _traced(model)
    _clear_metadata(proto)
    meanings = feature_meanings(model.task, model.sight) | {"memory": _MEMORY} | _OUTPUTS
    inputs, outputs = (
        {value.name: _describe(value, meanings[value.name]) for value in values}
        for values in (proto.graph.input, proto.graph.output)
    )
    inputs["map"]["on"] = PLANE_ON
    about = {"steps": model.steps, "score": model.score, "inputs": inputs, "outputs": outputs}
    description = ExportedDescription.of(model.task, model.config, **about)
    proto.metadata_props.add(key=METADATA_KEY, value=description.model_dump_json())
    proto.doc_string = f"A pcgrl {model.task.name} policy. See the metadata under {METADATA_KEY!r}."
    return claim.write(proto.SerializeToString())


class _Actor(nn.Module):
    def __init__(self, network: AnyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        logits, _, memory = self.network(inputs, inputs.get("memory"))
        return (logits,) if memory is None else (logits, memory)


def _traced(model: Model) -> Any:
    task, config = model.task, model.config
    sizes_vary = config.is_spatial and config.fits_any_size(task) and not model.sight.window(task)
    if sizes_vary:  # tracing takes a side of 1, or two equal sides, for a rule
        task = Task.create(task.problem, task.representation, size=(7, 5))
    inputs = {k: torch.as_tensor(v) for k, v in blank_features(task, model.sight, 3).items()}
    if config.memory_shape:
        inputs["memory"] = torch.zeros(3, *config.memory_shape)
    axes: dict[str, dict[int, str]] = {name: {0: "agents"} for name in inputs}
    if sizes_vary:
        for name in inputs.keys() & {"map", "placeable", "cursor_cell"}:
            axes[name] |= {1: "height", 2: "width"}
    if sizes_vary and not task.representation.has_cursor:
        axes["mask"][1] = "actions"
    with _quietly():
        program = torch.onnx.export(
            _Actor(model.network).eval(),
            kwargs={"inputs": inputs},
            input_names=list(inputs),
            output_names=list(_OUTPUTS)[: 1 + bool(config.memory_shape)],
            dynamic_shapes={"inputs": axes},
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    if program is None:
        raise RuntimeError("torch returned no ONNX program")
    return program.model_proto


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's remarks are about its own workings."""
    earlier = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(earlier)


def _clear_metadata(proto: Any) -> None:
    """The exporter notes stack traces, which hold local paths."""
    graph = proto.graph
    values = *graph.input, *graph.output, *graph.value_info, *graph.initializer
    for part in (proto, graph, *graph.node, *values):
        del part.metadata_props[:]


def _describe(value: Any, meaning: object) -> dict[str, Any]:
    from onnx.helper import tensor_dtype_to_np_dtype

    tensor = value.type.tensor_type
    return {
        "dtype": tensor_dtype_to_np_dtype(tensor.elem_type).name,
        "shape": [axis.dim_param or axis.dim_value for axis in tensor.shape.dim],
        "holds": meaning,
    }
