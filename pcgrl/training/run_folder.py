"""Opens the folder that a trainer writes to."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pcgrl.models import runs
from pcgrl.system.claims import Claim


def open_folder(
    cleanup: ExitStack,
    folder: Path,
    claim: Claim | None,
    force: bool,
    is_locked: bool,
    record: Mapping[str, Any],
    say: Callable[[str], None],
) -> Path:
    """Locks the run until `cleanup`, records its settings, and returns where it is to be written.

    A new run has a `claim`. If it is to replace another, it is written beside that.
    """
    workplace = folder
    if not is_locked:
        cleanup.enter_context(runs.locked(folder))
    if claim:
        runs.check_new_run(folder, force)  # another trainer may have been quicker
        cleanup.enter_context(claim).settle(finished=True)
        workplace = claim.workplace()
    if workplace != folder:
        cleanup.enter_context(runs.locked(workplace))
        say(f"Training in {workplace}; {folder} stays as it is until that is complete.")
    runs.open_run(workplace, record)
    return workplace
