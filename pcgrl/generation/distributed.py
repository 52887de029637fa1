"""`generate --scheduler`: blocks of attempts made on Dask's workers, and taken in their order."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from copy import copy
from itertools import count
from typing import Any

from pcgrl.core import InputError, Level
from pcgrl.core.errors import WorkerLostError
from pcgrl.generation.attempts import GRACE_SECONDS, Result
from pcgrl.generation.propose.target_bins import Aims
from pcgrl.generation.stream import Block, LevelStream
from pcgrl.models.guide import general_guide
from pcgrl.system.cluster import check_version, connected
from pcgrl.system.time_limit import TimeLimit
from pcgrl.version import __version__

_POLL_SECONDS = 0.005
_BLOCKS_AHEAD = 3  # for each worker's thread
_RECOUNT_SECONDS = 1.0

_last_job: dict[str, LevelStream] = {}  # on a worker, so that a model is loaded once
_limits: dict[str, TimeLimit] = {}  # on a worker, by job


def spread(stream: LevelStream, remake: Callable[[], LevelStream], scheduler: str) -> None:
    """Has `stream` make the blocks after its first whole one on a cluster.

    Args:
        stream: A stream that has not begun.
        remake: Returns the same stream, when it is called on a worker.
        scheduler: The address of a Dask scheduler.

    Raises:
        InputError: There is no scheduler at that address.
    """

    def blocks(first: int, size: int) -> Iterator[Block]:
        job, limit, aims = uuid.uuid4().hex, stream.limit, stream.runner.aims
        work = job, __version__, remake, stream.runner.policy is None, stream.runner.is_guided
        firsts, pending, ahead, counted = count(first, size), deque[Any](), 0, 0.0
        with connected(scheduler) as client:
            while not limit.has_passed():
                if client.status != "running":
                    raise WorkerLostError(f"the Dask scheduler at {scheduler} has gone")
                if time.monotonic() - counted > _RECOUNT_SECONDS:  # workers come and go
                    threads = sum(client.nthreads().values())
                    ahead, stream.lacks_workers = _BLOCKS_AHEAD * max(1, threads), not threads
                    counted = time.monotonic()
                while len(pending) < ahead:
                    args = next(firsts), *work, aims
                    pending.append(client.submit(_make_block, *args, pure=False))
                if pending[0].done():
                    yield [_unpacked(stream, each) for each in _result(pending.popleft())]
                else:
                    time.sleep(_POLL_SECONDS)
            # Blocks that have begun hold good levels, so the workers are asked to hand them in.
            client.run(_stop, job, on_error="ignore")
            for future in () if stream.lacks_workers else pending:
                while not (future.done() or limit.has_passed(by=3 * GRACE_SECONDS)):
                    time.sleep(_POLL_SECONDS)
                if future.status == "finished":
                    yield [_unpacked(stream, each) for each in _result(future)]

    with connected(scheduler):  # a wrong address is refused before any work
        stream.later_blocks = blocks


def _stop(job: str) -> None:
    _limits.setdefault(job, TimeLimit()).interrupt()


def _result(future: Any) -> Any:
    try:
        return future.result()
    except InputError as error:
        raise InputError(f"on a worker: {error}") from None
    except Exception as error:
        raise WorkerLostError(f"a worker failed: {type(error).__name__}: {error}") from error


def _make_block(
    first: int,
    job: str,
    version: str,
    remake: Callable[[], LevelStream],
    by_search: bool,
    is_guided: bool,
    aims: Aims,
) -> list[Any]:
    check_version(version)
    if (limit := _limits.setdefault(job, TimeLimit())).has_passed():
        return []
    if (stream := _last_job.get(job)) is None:
        _last_job.clear()
        stream = _last_job[job] = remake()
    runner = copy(stream.runner)  # each of a worker's threads needs an engine of its own
    runner.aims = aims
    if by_search:
        runner.policy = None
    if is_guided and not runner.is_guided:
        runner.search_with(general_guide().guidance)
    blocks = runner.block(first, runner.block_size, limit)
    return [_packed(result) for results in blocks for result in results]


def _packed(result: Result) -> Any:
    if not isinstance(result, Level):
        return result
    result.goal_met  # noqa: B018, as measuring and solving are most of a quick game's work
    return {name: value for name, value in vars(result).items() if name != "problem"}


def _unpacked(stream: LevelStream, fields: Any) -> Result:
    if isinstance(fields, list):
        return fields
    details = {**fields.pop("details"), "source": stream.source}
    level = Level(stream.task.problem, fields.pop("grid"), fields.pop("targets"), details)
    vars(level).update(fields)  # its metrics and verdict
    return level
