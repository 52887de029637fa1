"""Compiles at once, on all cores, the kernels that a job is going to ask for one by one.

`usual.json` lists the kernels of some jobs, each with its signs, such as its game's class. A new
job will need what all the jobs with one of its signs have needed. `make kernels` writes it.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pcgrl.kernels import compiler
from pcgrl.kernels.signatures import resolved
from pcgrl.system.processes import child_environment, cores

Watcher = Callable[[Iterator[float]], object]  # it is given the share that is done, again and again

LIST = Path(__file__).with_name("usual.json")
_LEAST_KERNELS = 4  # fewer do not repay the start of other processes
_MOST_WORKERS = 8  # each takes 300 MB, and the largest kernel sets the time from here on
_watchers: list[Watcher] = [list]


def watch(watcher: Watcher | None) -> None:
    """Has `watcher` show the progress of compiling, from now on."""
    _watchers[:] = [watcher or list]


def expect(signs: Collection[str]) -> None:
    """Arranges to compile the kernels of a job with `signs`, once one is missing from the cache."""
    if os.environ.get("OMP_NUM_THREADS") != "1":  # as in a cluster's worker, which has one core
        compiler.before_next_compile(lambda: _compile_missing(signs))


def usual(signs: Collection[str] | None = None) -> list[dict[str, Any]]:
    """Returns the kernels that a job with `signs` needs, or all of them, the largest first."""
    listed = json.loads(LIST.read_text("utf-8"))
    if signs is None:
        return list(listed["kernels"])
    jobs = ([{*job["kernels"]} for job in listed["jobs"] if s in job["signs"]] for s in signs)
    needed = set[int]().union(*(set.intersection(*each) for each in jobs if each))
    return [listed["kernels"][index] for index in sorted(needed)]


def compile_all(kernels: list[dict[str, Any]]) -> Generator[float, None, None]:
    """Compiles `kernels` in other processes, and yields the share that is done."""
    count = min(cores(), _MOST_WORKERS, len(kernels))
    workers, idle = [_worker() for _ in range(count)], SimpleQueue[Any]()

    def compile_one(kernel: dict[str, Any]) -> int:
        worker = idle.get()
        with contextlib.suppress(OSError):  # what a worker fails at is compiled when it is needed
            worker.stdin.write(json.dumps(kernel["call"]).encode() + b"\n")
            worker.stdout.readline()
        idle.put(worker)
        return int(kernel["size"])

    for worker in workers:
        idle.put(worker)
    done, whole = 0, sum(each["size"] for each in kernels)
    with ThreadPoolExecutor(count) as threads:
        try:
            yield 0
            for future in as_completed([threads.submit(compile_one, each) for each in kernels]):
                yield (done := done + future.result()) / whole
        finally:
            for worker in workers:
                worker.kill()
            threads.shutdown()
            for worker in workers:
                worker.communicate()


def _worker() -> "subprocess.Popen[bytes]":
    """It imports this very pcgrl, and nothing from the user's folder."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], bufsize=0, stdin=subprocess.PIPE,
        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=child_environment(),
    )  # fmt: skip


def _compile_missing(signs: Collection[str]) -> None:
    missing = [each for each in usual(signs) if _is_missing(each["call"])]
    if len(missing) >= _LEAST_KERNELS:
        with contextlib.closing(compile_all(missing)) as shares:
            _watchers[0](shares)


def _is_missing(call: list[Any]) -> bool:
    with contextlib.suppress(Exception):  # the list may be older than the source
        kernel, kinds = resolved(call)
        return bool(kernel.stored(kinds) is None)
    return False


if __name__ == "__main__":
    for line in sys.stdin:
        with contextlib.suppress(Exception):
            kernel, kinds = resolved(json.loads(line))
            kernel.compile(kinds)
        print(flush=True)
