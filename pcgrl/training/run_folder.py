"""The folder that a trainer writes to: how its workers claim it, lock it and hand it over."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pcgrl.models import runs
from pcgrl.training.process_group import ProcessGroup

COMPLETE = "This run is complete. To train it further, give a longer --time or --steps."


class RunFolder:
    """Every worker calls its methods, once and in order. Only the first touches the folder.

    Raises InputError if a new run may not have `path`.
    """

    def __init__(self, path: Path, team: ProcessGroup, *, resume: bool, force: bool) -> None:
        claim = None if resume else runs.claim_run(path, force)
        self._path, self._team, self._force = path, team, force
        self._claim, self._is_locked = claim if team.is_main else None, False

    def meet(self, cleanup: ExitStack, device: str) -> Path:
        """Joins the other workers, and locks the run if it exists, both until `cleanup`."""
        cleanup.enter_context(self._team.joined(device))
        self._path = self._team.gather(self._path)[0]
        self._is_locked = self._team.is_main and self._path.exists()
        if self._is_locked:
            cleanup.enter_context(runs.locked(self._path))
        return self._path

    def open(
        self, cleanup: ExitStack, record: Mapping[str, Any], say: Callable[[str], None]
    ) -> Path:
        """Records the run's settings, and returns where it is to be written.

        A run that is to replace another is written beside that.
        """
        workplace = folder = self._path
        if self._team.is_main and not self._is_locked:
            cleanup.enter_context(runs.locked(folder))
        if self._claim:
            runs.check_new_run(folder, self._force)  # another trainer may have been quicker
            cleanup.enter_context(self._claim).settle(finished=True)
            workplace = self._claim.workplace()
        if workplace != folder:
            cleanup.enter_context(runs.locked(workplace))
            say(f"Training in {workplace}; {folder} stays as it is until that is complete.")
        if self._team.is_main:
            runs.open_run(workplace, record)
        return self._team.gather(workplace)[0]

    def hand_over(self, *, finished: bool) -> Path:
        """Puts a `finished` run in the place of the one that it replaces, and returns its path."""
        path = self._claim.adopt(finished=finished) if self._claim else self._path
        return self._team.gather(path)[0]
