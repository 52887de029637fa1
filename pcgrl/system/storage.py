"""Writing files so that a crash loses nothing, and reading users' text."""

import codecs
import json
import os
import re
import shutil
import sys
import time
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pcgrl.core import InputError

PathLike = str | os.PathLike[str]

MAX_SETTINGS_BYTES = 2**20
MAX_JSON_BYTES = 8 * 2**20  # a model's may hold a tile set and example levels
MAX_DEPTH = 32  # of tables and lists inside each other

_TOML_TEXT = re.compile(  # strings and comments, closed or not
    r'"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.?|[^"\\\n])*+"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*",
    re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_DEPTH}}}")
_TOO_DEEP = f"it is nested past the limit of {MAX_DEPTH} levels"
_TOO_LONG = "it has a number that is far too long"
_WINDOWS_WAITS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds


def unpacked(arguments: Iterable[Any]) -> list[Any]:
    """Yields each item, for functions that take paths one by one or in lists."""
    nested = (
        each if isinstance(each, Iterable) and not isinstance(each, str) else [each]
        for each in arguments
    )
    return [item for items in nested for item in items]


def aside(path: Path) -> Path:
    """Returns a hidden name beside `path`, to write to before a rename."""
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def target_of(path: Path) -> Path:
    """Returns where a write to `path` must go: through a symbolic link, and not over it."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Makes an OSError name `path`, since a failed write names no file or a temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Readers see the old file or the new one. With `durable`, after a power cut too."""
    target = target_of(path)
    temporary = aside(target)
    with errors_naming(path):
        if target != path:
            target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            put_in_place(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)


def put_in_place(temporary: Path, path: Path) -> None:
    """Renames a file over another, and keeps the permissions of the one that it replaces."""
    if path.exists():
        shutil.copymode(path, temporary)
    # Windows refuses while any program has either file open, as a reader or a virus scanner may.
    for seconds in _WINDOWS_WAITS * (sys.platform == "win32"):
        try:
            temporary.replace(path)
            return
        except PermissionError:
            time.sleep(seconds)
    temporary.replace(path)


def append_whole(path: Path, data: bytes) -> None:
    """Adds all of `data` to a file or, if the disk is full, none of it."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)
            raise


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Writes a JSON file, so that a crash leaves the old file or the whole new one."""
    write_atomically(path, (json.dumps(content, indent=2) + "\n").encode())


def check_writable(path: Path, *, force: bool, folder: bool = False) -> None:
    """Raises InputError if an output path cannot be used, before any work is done for it."""
    target = target_of(path)
    if target.is_symlink() or (path.exists() and not (path.is_file() or path.is_dir())):
        raise InputError(f"{path} leads to no ordinary file or folder; choose another name")
    if path.exists():
        if path.is_dir() != folder:
            raise InputError(f"{path} is a {'file' if folder else 'folder'}; choose another name")
        if not force and (not folder or any(path.glob("[!.]*"))):
            raise InputError(f"{path} already exists; choose another name, or pass --force")
    home = target if folder else target.parent
    home = next(each for each in (home, *home.absolute().parents) if each.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"cannot write {path}: {home} is not a folder that can be written to")


def encoding_of(head: bytes) -> str:
    """Returns the encoding of a file that begins with `head`: UTF-16 with a mark, or UTF-8."""
    return "utf-16" if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


def read_limited(path: Path, most_bytes: int) -> bytes:
    """Returns a file's bytes. Raises InputError if it cannot be read, or passes the limit."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > most_bytes:
        raise InputError(f"{path} is larger than the limit of {most_bytes // 2**20} MiB")
    return data


def read_small_text(path: Path, most_bytes: int = MAX_SETTINGS_BYTES) -> str:
    """Returns the text of a small file. Raises InputError if it is large, or is no text."""
    data = read_limited(path, most_bytes)
    return data.decode(encoding_of(data), errors="replace")


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Returns the tables in a file's `text`. Raises InputError, naming the file, if it is wrong."""
    try:
        # The parser's time and memory grow with the square of a key's depth.
        if _DEEP_KEY.search(_TOML_TEXT.sub("_", text)):
            raise RecursionError
        content = tomllib.loads(text)
        _check_extent(content)
    except tomllib.TOMLDecodeError as error:
        is_range = re.search(r"=[ \t]{0,9}\d{0,9}\.\.", text)
        hint = '; a range needs quotes, as in "24..40"' if is_range else ""
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None
    except (RecursionError, ValueError) as error:
        cause = _TOO_LONG if isinstance(error, ValueError) else _TOO_DEEP
        raise InputError(f"{path} is not valid TOML: {cause}") from None
    return content


def parse_json(text: str) -> Any:
    """Raises InputError with the place and the cause. The caller adds the file's name."""
    try:
        content = json.loads(text)
        _check_extent(content)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        cause = re.sub(r"( starting)? at$", "", error.msg[0].lower() + error.msg[1:])
        if error.pos >= len(text.rstrip()):
            cause = "it ends too soon"
        raise InputError(f"not valid JSON at {line}column {error.colno}: {cause}") from None
    except (RecursionError, ValueError) as error:
        cause = _TOO_LONG if isinstance(error, ValueError) else _TOO_DEEP
        raise InputError(f"not valid JSON: {cause}") from None
    return content


def _check_extent(value: object, depth: int = 0) -> None:
    """Raises as a parser does at its own limits, which are too wide for the code after it."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, int) and value.bit_length() > 256:
        raise ValueError
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _check_extent(part, depth + 1)


def read_json_object(path: Path) -> dict[str, Any]:
    """Returns the object in a JSON file. Raises InputError if the file holds anything else."""
    text = read_small_text(path, MAX_JSON_BYTES)
    try:
        content = parse_json(text)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged: it should hold one JSON object")
    return content


def check_format_version(found: object, supported: int, where: object) -> None:
    """Raises InputError unless a file's format version is one that this pcgrl reads."""
    text = str(found).removesuffix(".0")  # other tools may have rewritten the number
    if not re.fullmatch(r"[1-9]\d{0,8}", text):
        raise InputError(f"{where} is damaged: its format_version is {found!r}")
    if int(text) > supported:
        raise InputError(
            f"{where} has format version {found}, from a newer pcgrl; "
            f"this one reads up to {supported}"
        )
