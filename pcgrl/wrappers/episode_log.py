"""One `<rank>.monitor.csv` for each rank, in the form that SB3's `load_results` reads."""

import csv
import io
import json
import time
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.storage import PathLike, write_atomically

FORMAT_VERSION = 1
FLUSH_SECONDS = 5.0
_COLUMNS = ("r", "l", "t", "rank", "success", "edits")


class EpisodeLog:
    """Opens a file only to append whole lines, since 512 open files pass some limits."""

    def __init__(self, folder: PathLike, ranks: Iterable[int], metrics: Iterable[str]) -> None:
        self._metrics = tuple(metrics)
        self._paths = {rank: Path(folder) / f"{rank}.monitor.csv" for rank in ranks}
        for path in self._paths.values():
            if path.exists():
                raise InputError(f"{path} already exists; give each run a folder of its own")
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._started = self._flushed = time.time()
        for rank, path in self._paths.items():
            header = io.StringIO()
            about = {"t_start": self._started, "rank": rank, "format_version": FORMAT_VERSION}
            header.write(f"#{json.dumps(about)}\n")
            csv.writer(header, lineterminator="\n").writerow([*_COLUMNS, *self._metrics])
            write_atomically(path, header.getvalue().encode(), durable=False)
        self._waiting: dict[Path, list[str]] = defaultdict(list)
        # A script that never closes its env still gets its last lines.
        weakref.finalize(self, _append, self._waiting)

    def add(self, rank: int, reward: float, length: int, info: Mapping[str, Any]) -> dict[str, Any]:
        """Record a finished episode. Returns the `episode` entry that SB3 expects in `info`."""
        now = time.time()
        episode = {"r": round(reward, 6), "l": length, "t": round(now - self._started, 6)}
        numbers = [*episode.values(), rank, int(info["is_success"]), info["edits"]]
        numbers += [info["metrics"][name] for name in self._metrics]
        self._waiting[self._paths[rank]].append(",".join(map(str, numbers)) + "\n")
        if now - self._flushed >= FLUSH_SECONDS:
            self.flush()
        return episode

    def flush(self) -> None:
        self._flushed = time.time()
        _append(self._waiting)


def _append(waiting: dict[Path, list[str]]) -> None:
    while waiting:
        path, lines = waiting.popitem()
        if path.exists():  # a deleted file must not come back without its header
            with path.open("ab") as file:
                file.write("".join(lines).encode())
