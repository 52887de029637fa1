"""Running a Python file that the user has named, and naming the place where it fails."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from pcgrl.core import InputError

_FILES: dict[str, Path] = {}  # as tracebacks name them -> as the user did


def run_file(path: Path) -> ModuleType:
    """Runs a Python file, and returns it as a module.

    `path` must come from the user, and never from a run, a model or a level file.
    """
    # A stable name in sys.modules, which Numba's cache and dataclasses both need.
    name = f"pcgrl_user_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None or spec.loader is None:
        raise ImportError(path)
    _FILES[str(path.resolve())] = path
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # last, so that its other files can be imported but shadow nothing
    spec.loader.exec_module(module)
    return module


def blame(error: BaseException) -> str | None:
    """Returns `file:line: cause`, if the error passed through a file that `run_file` has run."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [f"{_FILES[file]}:{line}" for file, line in places if file in _FILES]
    return f"{own[-1]}: {cause_of(error)}" if own else None


def cause_of(error: BaseException) -> str:
    """Returns an error's message, after its type unless it is one of ours."""
    text = error.msg if isinstance(error, SyntaxError) else " ".join(str(error).split())[:300]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
