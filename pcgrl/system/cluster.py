"""Dask: the user's own scheduler, or a cluster on this machine that nothing else can reach."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pcgrl.core import InputError
from pcgrl.core.errors import whole_number
from pcgrl.system.processes import cores
from pcgrl.version import __version__

MISSING_EXTRA = "Dask needs the cluster extra: pip install 'pcgrl[cluster]'"
MAX_WORKERS = 256
_CONNECT_SECONDS = 10
_LOOPBACK = "127.0.0.1"


@contextmanager
def connected(scheduler: str | None, workers: int | None = None) -> Iterator[Any]:
    """Yields a Dask client of `scheduler` or, with none, of `workers` local processes.

    By default there is one worker for each core. Raises InputError if Dask is missing, or the
    scheduler cannot be reached.
    """
    try:
        from distributed import Client, LocalCluster
    except ModuleNotFoundError:
        raise InputError(MISSING_EXTRA) from None
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler is empty; give an address such as tcp://node1:8786")
    with ExitStack() as cleanup:
        if scheduler is None:
            count = whole_number("workers", cores() if workers is None else workers, 1, MAX_WORKERS)
            # With no dashboard Dask still serves status pages, by default on every address.
            pages = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
            address = cleanup.enter_context(
                LocalCluster(
                    n_workers=count, threads_per_worker=1, host=_LOOPBACK, memory_limit=0,
                    dashboard_address=None, scheduler_kwargs=pages, silence_logs=logging.CRITICAL,
                )
            )  # fmt: skip
        elif workers is not None:
            raise InputError("--workers is for a local cluster, so it cannot go with --scheduler")
        try:
            client = Client(scheduler or address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
        yield cleanup.enter_context(client)


def check_version(asked_by: str) -> None:
    """Raises InputError on a worker of another version, which would give other levels."""
    if asked_by != __version__:
        raise InputError(f"a worker has pcgrl {__version__}, and this is {asked_by}")
