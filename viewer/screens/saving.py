"""Asking where to save, for every screen that does."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from pcgrl.core import InputError
from pcgrl.viewer.app import App


def unused_name(stem: str) -> Path:
    return next(path for i in count(1) if not (path := Path(f"{stem}-{i}.jsonl")).exists())


def typed_path(text: str) -> Path:
    if not text.strip():
        raise InputError("Type a file's name.")
    path = Path(text.strip())
    return path.expanduser() if text.startswith("~/") else path


def ask_where(app: App, suggestion: Path, save: Callable[[Path], None]) -> None:
    """`save` is called once the user has named a file, and agreed to replace it if it exists."""

    def named(text: str) -> None:
        path = typed_path(text)
        if path.is_file():
            app.ask(
                f"{path} exists. Replace it?",
                y=("replace", lambda: save(path)),
                n=("no", lambda: None),
            )
        else:
            save(path)

    app.ask_text("Save as:", str(suggestion), named)
