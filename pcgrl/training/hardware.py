"""Getting the most from the machine: device, threads, precision and the allocator."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pcgrl.core import InputError
from pcgrl.system.processes import cores
from pcgrl.training.compiled_learning import can_learn_compiled
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.process_group import ProcessGroup

_MOST_DEFAULT_THREADS = 4  # these networks are too small to gain from more
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def fitted_to_machine(config: TrainConfig, team: ProcessGroup = ProcessGroup()) -> TrainConfig:  # noqa: B008
    """Returns `config` with its automatic choices made. Raises InputError for a missing device."""
    device = torch.device(own_device(config.device, team))
    made = {"device": str(device), "threads": config.threads or _default_threads()}
    if config.precision == "auto":
        is_quicker = _has_fast_bfloat16(device) and not uses_own_kernels(config)
        made["precision"] = "bfloat16" if is_quicker else "float32"
    return config.model_copy(update=made)


def own_device(asked: str, team: ProcessGroup) -> str:
    """Returns this worker's device for that setting. Raises InputError if it is missing."""
    name = team.device(automatic_device() if asked == "auto" else asked)
    if not is_available(name):
        raise InputError(f"device {name!r} is not available here; use cpu or auto")
    return name


def uses_own_kernels(config: TrainConfig) -> bool:
    """Returns whether the network trains through `CompiledLearner`, and not torch's layers."""
    device = automatic_device() if config.device == "auto" else config.device
    suits = torch.device(device).type == "cpu" and config.precision != "bfloat16"
    return suits and can_learn_compiled(config.task(), config.network)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Lets torch use `count` threads inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_available(device: str) -> bool:
    """Returns whether torch can put a tensor on `device`."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        return False
    return True


def automatic_device() -> str:
    """Returns the device that `auto` stands for here."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def _default_threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else min(_MOST_DEFAULT_THREADS, cores())


def _has_fast_bfloat16(device: torch.device) -> bool:
    """Without the CPU's own instructions, bfloat16 is slower than float32."""
    supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and supported is not None and bool(supported())


def keep_freed_memory() -> None:
    """Stops glibc from handing each freed tensor back to the system, to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)
