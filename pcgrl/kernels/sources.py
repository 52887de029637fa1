"""Keeps each kernel's intermediate code as Numba wrote it, before it is tuned to this CPU.

An export compiles that for other machines, so it is the code that Python runs.
"""

import hashlib
from typing import Any

import zstandard
from llvmlite import binding as llvm
from numba.core import cgutils
from numba.core.codegen import CPUCodeLibrary

Sources = dict[bytes, bytes]  # compressed modules, by their hashes


def sources_of(library: Any) -> Sources | None:
    """Returns the modules of `library` and of all that it calls, but for Numba's runtime.

    It is None if Numba had compiled one of them before this file was imported.
    """
    found: Sources = {}
    libraries = [library]
    for each in libraries:
        if (own := getattr(each, "sources", None)) is None:
            return None
        found |= own
        linked = dict.fromkeys(each._linking_libraries)
        libraries += [new for new in linked if new.name != "nrt" and new not in libraries]
    return found


def text_of(module: bytes) -> str:
    """Returns one of the values of `Sources` as LLVM's text."""
    return zstandard.decompress(module).decode()


def _add_ir_module(library: Any, module: Any) -> None:
    """Does as Numba's own method does, and keeps the text."""
    library._raise_if_finalized()
    text = cgutils.normalize_ir_text(str(module))
    packed = zstandard.compress(text.encode())
    vars(library).setdefault("sources", {})[hashlib.sha256(packed).digest()] = packed
    parsed = llvm.parse_assembly(text)
    parsed.name = module.name
    parsed.verify()
    library.add_llvm_module(parsed)


# Numba's own array functions are in its libraries and not in ours, so all of them must keep it.
CPUCodeLibrary.add_ir_module = _add_ir_module
