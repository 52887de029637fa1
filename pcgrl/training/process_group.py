"""The processes that `torchrun` started for one training. A lone trainer is a group of one."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from pcgrl.core import InputError
from pcgrl.core.errors import WorkerLostError

Value = TypeVar("Value")

TIMEOUT = timedelta(minutes=10)  # with a worker that says nothing, such as on a dead machine
_BACKENDS = ("gloo", "nccl")


@dataclass(frozen=True)
class ProcessGroup:
    """This worker's `rank`, among the `size` workers of one training."""

    rank: int = 0
    size: int = 1

    @classmethod
    def from_environment(cls) -> "ProcessGroup":
        """Returns the group that torchrun's four variables name, or else a group of one."""
        if not {"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
            return cls()
        rank, size = os.environ["RANK"], os.environ["WORLD_SIZE"]
        if not (rank.isdecimal() and size.isdecimal() and int(rank) < int(size)):
            raise InputError(f"RANK={rank} and WORLD_SIZE={size} do not name a worker")
        return cls(int(rank), int(size))

    @property
    def is_main(self) -> bool:
        """Whether this worker is the one that logs, evaluates and saves."""
        return self.rank == 0

    def device(self, name: str) -> str:
        """Returns this worker's own device for the setting `name`. Call it before using a GPU."""
        if self.size == 1 or name.partition(":")[0] == "cpu":
            return name
        if name == "cuda":
            local = os.environ.get("LOCAL_RANK", self.rank % max(1, torch.cuda.device_count()))
            return f"cuda:{local}"
        if name.startswith("cuda:") and os.environ.get("LOCAL_WORLD_SIZE") == "1":
            return name
        raise InputError(
            f"several workers cannot share device {name!r}; use cpu, or cuda, where each takes "
            "one of the GPUs in CUDA_VISIBLE_DEVICES"
        )

    @contextmanager
    def joined(self, device: str) -> Iterator[None]:
        """Connects the workers for the block. Raises WorkerLostError if one stops answering."""
        if self.size == 1:
            yield
            return
        if is_gpu := device.startswith("cuda"):
            torch.cuda.set_device(device)
        # Workers meet over gloo, and so wait without a GPU. Windows has no NCCL at all.
        backend = "cpu:gloo,cuda:nccl" if is_gpu and distributed.is_nccl_available() else "gloo"
        # Gloo's threads live while anything holds the group, and may abort the process at its exit.
        # This module's default arguments would, if it were left for an optimiser to import.
        from torch.distributed.nn import functional  # noqa: F401

        try:
            distributed.init_process_group(backend, timeout=TIMEOUT)
            yield
        except RuntimeError as error:
            # Gloo's failures are plain RuntimeErrors, which only their text tells apart.
            is_named = any(name in str(error).lower() for name in _BACKENDS)
            if not (is_named or isinstance(error, distributed.DistError)):
                raise
            raise WorkerLostError(
                f"worker {self.rank} of {self.size} lost contact with another, which has died or "
                "cannot be reached; --resume goes on from the last save"
            ) from error
        finally:
            if distributed.is_initialized():
                gc.collect()  # a DistributedDataParallel is in a cycle
                distributed.destroy_process_group()

    def gather(self, value: Value) -> list[Value]:
        """Waits for all the workers, and returns each one's `value` in order of rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def wait(self) -> None:
        """Waits until all the workers have called it."""
        self.gather(None)
