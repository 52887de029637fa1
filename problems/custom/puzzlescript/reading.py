"""The text of a source file."""

import codecs
import os
import re
from pathlib import Path

from pcgrl.core.errors import InputError, printable

MAX_SOURCE_BYTES = 4 << 20
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_text(path: str | os.PathLike[str]) -> tuple[str, str]:
    """Returns the text at `path` and its encoding, which together give back the same bytes.

    Raises InputError if the file cannot be read, or is too large.
    """
    try:
        with Path(path).open("rb") as file:
            return decoded(file.read(MAX_SOURCE_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"cannot read {printable(path)}: {error.strerror}") from None


def decoded(data: bytes, name: object) -> tuple[str, str]:
    """As `read_text`, for the bytes of the file called `name`."""
    if len(data) > MAX_SOURCE_BYTES:
        raise InputError(f"{printable(name)} is over the limit of {MAX_SOURCE_BYTES >> 20} MiB")
    encoding = _ENCODINGS.get(data[:2], "utf-8")
    try:
        return data.decode(encoding, "surrogateescape"), encoding
    except UnicodeError:
        raise InputError(f"{printable(name)} is not a text file") from None


def looks_like_a_source(path: Path) -> bool:
    """Returns whether the file has the heading of a section that a list of levels would not."""
    if path.stat().st_size > MAX_SOURCE_BYTES:
        return False
    return re.search(r"(?i)\bcollisionlayers\b", read_text(path)[0]) is not None
