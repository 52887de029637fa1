"""`generate --scheduler`: blocks of attempts made on Dask's workers, and taken in their order."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from pcgrl.cluster import check_version, connected
from pcgrl.core import InputError, Level
from pcgrl.core.errors import WorkerLostError
from pcgrl.generation import Block, LevelStream
from pcgrl.version import __version__

_POLL_SECONDS = 0.005
_BLOCKS_AHEAD = 3  # for each worker's thread
_RECOUNT_SECONDS = 1.0

_last_job: dict[str, LevelStream] = {}  # on a worker, so that a model is loaded once


def spread(stream: LevelStream, remake: Callable[[], LevelStream], scheduler: str) -> None:
    """`remake` gives the same stream on a worker."""

    def blocks(first: int, size: int, by_search: bool) -> Iterator[Block | None]:
        job = uuid.uuid4().hex, __version__, remake, by_search
        firsts, pending, ahead, counted = count(first, size), deque[Any](), 0, 0.0
        with connected(scheduler) as client:
            while True:
                if client.status != "running":
                    raise WorkerLostError(f"the Dask scheduler at {scheduler} has gone")
                if time.monotonic() - counted > _RECOUNT_SECONDS:  # workers come and go
                    threads = sum(client.nthreads().values())
                    ahead, stream.lacks_workers = _BLOCKS_AHEAD * max(1, threads), not threads
                    counted = time.monotonic()
                while len(pending) < ahead:
                    pending.append(client.submit(_make_block, next(firsts), *job, pure=False))
                if pending[0].done():
                    yield [_unpacked(stream, each) for each in _result(pending.popleft())]
                else:
                    time.sleep(_POLL_SECONDS)
                    yield None

    with connected(scheduler):  # a wrong address is refused before any work
        stream.later_blocks = blocks


def _result(future: Any) -> Any:
    try:
        return future.result()
    except InputError as error:
        raise InputError(f"on a worker: {error}") from None
    except Exception as error:
        raise WorkerLostError(f"a worker failed: {type(error).__name__}: {error}") from error


def _make_block(
    first: int, job: str, version: str, remake: Callable[[], LevelStream], by_search: bool
) -> list[dict[str, Any]]:
    check_version(version)
    if (stream := _last_job.get(job)) is None:
        _last_job.clear()
        stream = _last_job[job] = remake()
    levels = stream.block_from(first, by_search)
    for level in levels:
        level.goal_met  # noqa: B018, as measuring and solving are most of a quick game's work
    return [{k: v for k, v in vars(level).items() if k != "problem"} for level in levels]


def _unpacked(stream: LevelStream, fields: dict[str, Any]) -> Level:
    details = {**fields.pop("details"), "source": stream.source}
    level = Level(stream.task.problem, fields.pop("grid"), fields.pop("targets"), details)
    vars(level).update(fields)  # its metrics and verdict
    return level
