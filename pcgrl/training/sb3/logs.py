"""progress.csv and TensorBoard, written so that a run can be killed and resumed."""

import csv
import io
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter

from pcgrl.core import InputError, Stats
from pcgrl.models.runs import EVENTS, PROGRESS
from pcgrl.system.storage import append_whole, write_atomically

STEPS_COLUMN = "time/total_timesteps"


class RunLogger(Logger):
    """Logs that go on from `steps`. What an earlier trainer wrote beyond that is dropped."""

    def __init__(self, folder: Path, steps: int) -> None:
        table = _ProgressFile(folder / PROGRESS, steps)
        self.logged_steps = table.last_steps
        # TensorBoard first, so that after a kill it has every line that the table has.
        super().__init__(str(folder), [_Events(folder, table.last_steps), table])


def record_stats(logger: Logger, stats: Stats) -> dict[str, float]:
    """Records `stats` under `stats/`, and returns the numbers, with a histogram as its mean."""
    numbers = {}
    for name, value in stats.read().items():
        if isinstance(value, np.ndarray):
            logger.record(
                f"stats/{name}/histogram", value, exclude=("csv", "json", "stdout", "log")
            )
            logger.record(f"stats/{name}/min", float(value.min()))
            logger.record(f"stats/{name}/max", float(value.max()))
        numbers[name] = float(np.mean(value))
        logger.record(f"stats/{name}", numbers[name])
    return numbers


class StatsCallback(BaseCallback):
    """Passes the envs' stats to SB3's logger after each rollout, in your own script."""

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        record_stats(self.logger, Stats.merged(self.training_env.env_method("take_stats")))


class _ProgressFile(KVWriter):
    """SB3's own writer empties the file on opening, and rewrites it in place for a new column."""

    def __init__(self, path: Path, steps: int) -> None:
        self._path = path
        self._columns: list[str] = []
        self._waiting: list[dict[str, Any]] = []
        self.last_steps = 0
        if path.exists():
            try:
                self._columns, rows = self._read()
                kept = [row for row in rows if int(row[STEPS_COLUMN]) <= steps]
                self._rewrite(kept, self._columns)
                self.last_steps = int(kept[-1][STEPS_COLUMN]) if kept else 0
            except (KeyError, TypeError, ValueError, csv.Error):
                raise InputError(f"{path} is damaged: move it away, and resume again") from None

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        row = {k: v for k, v in key_values.items() if "csv" not in (key_excluded.get(k) or ())}
        self._waiting.append(row)
        # Windows refuses while a spreadsheet has the file open, and the rows then wait.
        with suppress(PermissionError):
            if new := sorted(set().union(*self._waiting) - set(self._columns)):
                earlier = self._read()[1] if self._path.exists() else ()
                self._rewrite([*earlier, *self._waiting], [*self._columns, *new])
            else:
                append_whole(self._path, _lines(self._waiting, self._columns))
            self._waiting.clear()

    def close(self) -> None:
        """No file is kept open."""

    def _read(self) -> tuple[list[str], list[dict[str, Any]]]:
        text = self._path.read_text("utf-8-sig", "replace")
        reader = csv.DictReader(io.StringIO(text[: text.rfind("\n") + 1]))
        return list(reader.fieldnames or ()), list(reader)

    def _rewrite(self, rows: Iterable[Mapping[str, Any]], columns: list[str]) -> None:
        write_atomically(self._path, _lines([{name: name for name in columns}, *rows], columns))
        self._columns = columns


def _lines(rows: Iterable[Mapping[str, Any]], columns: list[str]) -> bytes:
    text = io.StringIO()
    csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


class _Events(TensorBoardOutputFormat):
    def __init__(self, folder: Path, steps: int) -> None:
        # TensorBoard reads the files in the order of their names, which begin with the second.
        earlier = [path.stat().st_mtime for path in folder.glob(EVENTS)]
        time.sleep(min(1.0, max(0.0, max(earlier, default=0) + 1 - time.time())))
        purge = steps + 1 if earlier else None
        self.writer = SummaryWriter(str(folder), purge_step=purge)
        self._is_closed = False
