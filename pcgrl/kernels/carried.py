"""Kernels that come compiled in a wheel, for every CPU of one family."""

import functools
import hashlib
import pickle
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding as llvm
from numba.core import config

FOLDER = Path(__file__).with_name("compiled")
_IS_X86 = llvm.get_process_triple().startswith("x86_64")
CPU = "x86-64-v3" if _IS_X86 else "generic"  # plain x86-64 would run a network 3.6 times slower
FEATURES = ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe") * _IS_X86


def carried_path(label: object, key: Any) -> Path:
    """Returns the file for Numba's `key`, whatever its CPU. `label` tells the source apart."""
    signature, (triple, *_), hashes = key
    named = label, llvmlite.__version__, str(signature), triple.rstrip(".0123456789"), hashes
    return FOLDER / hashlib.sha256(repr(named).encode()).hexdigest()[:32]


def carried_code(label: object, key: object) -> object:
    """Returns what Numba's cache would hold, or None. The files are our own code."""
    is_there = _suits_this_cpu() and (path := carried_path(label, key)).is_file()
    return pickle.loads(path.read_bytes()) if is_there else None


@functools.cache
def _suits_this_cpu() -> bool:
    if not FOLDER.is_dir() or config.CPU_NAME or config.CPU_FEATURES is not None:
        return False
    return all(map(llvm.get_host_cpu_features().get, FEATURES)) if FEATURES else True
