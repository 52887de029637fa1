"""Results go to stdout; messages and progress go to stderr."""

import io
import os
import re
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, Self, TextIO, cast

from pcgrl.core.errors import printable
from pcgrl.system.claims import SavedBeside

FELL_SHORT, BAD_INPUT = 1, 2
_LOG_SECONDS = 10.0
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

saved_beside: dict[Path, Path] = {}  # this command's results, by the path that was asked for


class _SpeltOut:
    """A text stream that spells out control characters, and those that its encoding lacks."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        safe, encoding = _CONTROLS.sub(lambda c: printable(c[0]), text), self.encoding or "utf-8"
        self._stream.write(safe.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def guarded_output() -> Iterator[None]:
    """Makes printing safe, whatever the text, and whether or not anything is there to read it."""
    out, err = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    try:
        with (
            redirect_stdout(cast(TextIO, _SpeltOut(out))),
            redirect_stderr(err),
            warnings.catch_warnings(),
        ):
            saved_beside.clear()
            warnings.simplefilter("always", SavedBeside)
            warnings.showwarning = _show_warning
            yield
    finally:
        for stream in (out, err):
            try:
                stream.flush()
            except OSError:  # Python would try again as it exits, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    if isinstance(message, SavedBeside):
        saved_beside[message.path] = message.place
    say(f"warning: {message}")


def place_of(out: Path) -> Path:
    """Returns where this command's result for `out` is: there, or beside it."""
    return next((saved_beside[each] for each in saved_beside if out in (each, each.parent)), out)


def say(message: str) -> None:
    """Prints a message for the user on stderr."""
    with suppress(OSError):  # nobody listening is no reason to stop a training
        print(printable(message), file=sys.stderr, flush=True)


def cell(value: object, form: str = "") -> str:
    """Returns `value` in the format `form` for a table, or a dash if it is None or NaN."""
    return "-" if value is None or value != value else format(value, form)


def print_table(rows: Sequence[Sequence[str]], *, numbers: bool = True) -> None:
    """Prints `rows` in columns. With `numbers`, all columns but the first align right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.rjust(width) if numbers and index else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print(printable("  ".join(cells).rstrip()))


def announce_compiling() -> None:
    """Arranges for a message that explains the pause, if kernels have to be compiled."""
    from pcgrl.kernels import compiler
    from pcgrl.system import ahead

    compiler.on_first_compile(lambda: say("Compiling kernels; they are cached for next time."))
    ahead.watch(_show_compiling)


def _show_compiling(shares: Iterator[float]) -> None:
    with ProgressBar(lasts=False) as bar:
        for share in shares:
            bar.update(share, "compiling")


class ProgressBar:
    """Shows progress as a live bar on a terminal, and elsewhere as a line now and then.

    If it `lasts`, its final state is left for the user to read.
    """

    def __init__(self, *, lasts: bool = True) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        console = Console(stderr=True)
        self._is_live, self._lasts = console.is_interactive, lasts
        self._bar = Progress(
            BarColumn(bar_width=16),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            disable=not self._is_live,
            transient=not lasts,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("starting", total=1.0)
        self._logged = time.monotonic()
        self._unlogged = ""

    def update(self, fraction: float, text: str) -> None:
        """Shows that `fraction` of the job is done, with `text` beside it."""
        if self._is_live:
            self._bar.start()
            self._bar.update(self._task, completed=fraction, description=text)
            return
        self._unlogged = f"{fraction:4.0%}  {text}"
        if time.monotonic() - self._logged >= _LOG_SECONDS:
            say(self._unlogged)
            self._logged, self._unlogged = time.monotonic(), ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        if self._unlogged and self._lasts:
            say(self._unlogged)
