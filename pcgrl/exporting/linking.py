"""Links a frozen generator with the C that gives it its interface, into one file."""

import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcgrl.core import InputError
from pcgrl.exporting import loop
from pcgrl.exporting.freezing import Frozen
from pcgrl.exporting.generator import MOST_MOVES, Generator
from pcgrl.exporting.retargeting import WASM, Platform, object_from, object_of
from pcgrl.problems.portable import LAYERS, MOST_CELLS

Progress = Callable[[float, str], None]

_C_FLAGS = "-Os -s -ffp-contract=off -fvisibility=hidden -fno-sanitize=all -Wl,--gc-sections"
_WASM_FLAGS = (
    "-mcpu=mvp+simd128+bulk_memory+nontrapping_fptoint+sign_ext -Wl,--no-entry -rdynamic "
    "-Wl,-z,stack-size=1048576 -Wl,--max-memory=2147418112"
)
_NOTES = ("LEVEL_MOVES", "CHECKED_MOVES", "PLAYER_X", "PLAYER_Y", "HEALTH", "STEPS", "CHANGED")
_LEAST_GAP = 3  # fewer zeros take no more room than their count does


def require_linker() -> None:
    """Raises InputError unless the extra that links is installed."""
    if not importlib.util.find_spec("ziglang"):
        raise InputError("exporting a generator needs a linker: pip install 'pcgrl[export]'")


def host_file(name: str, prefix: str = "game") -> str:
    """Returns one of the files in `hosts`, in which names begin with `prefix`."""
    text = resources.files("pcgrl.exporting").joinpath("hosts", name).read_text("utf-8")
    cases = {"game_": f"{prefix}_", "GAME_": f"{prefix.upper()}_", "GameLevels": class_name(prefix)}
    return re.sub(rf"\b({'|'.join(cases)})", lambda found: cases[found[0]], text)


def class_name(prefix: str) -> str:
    """Returns the name of a generator's class in C#."""
    return f"{prefix.title().replace('_', '')}Levels"


def files_of(platform: Platform, prefix: str) -> list[str]:
    """Returns the name of a library, and on Windows that of its import library too."""
    name = platform.library.format(f"{prefix}_levels")
    return [*dict.fromkeys([name, name.replace(".dll", ".lib")])]


class Linker:
    """Makes the files of `generator`, whose C functions have `prefix`, and that hold `about`."""

    def __init__(self, generator: Generator, about: Mapping[str, Any], prefix: str) -> None:
        self._frozen = Frozen(generator.entries, generator.desk._asdict())
        self._prefix, self._header = prefix, _header(generator, self._frozen, about)

    def link(self, platform: Platform, progress: Progress = lambda *_: None) -> dict[str, bytes]:
        """Returns the files of the library for `platform`, by name."""
        objects, kernels = [], self._frozen.kernels
        for done, code in enumerate(kernels):
            progress(done / (len(kernels) + 1), f"kernel {done + 1} of {len(kernels)}")
            objects.append(str(object_of(code, platform)))
        progress(len(kernels) / (len(kernels) + 1), "linking")
        name = (names := files_of(platform, self._prefix))[0]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for each in ("runtime.c", "levels.c", "levels.h"):
                (folder / each).write_text(host_file(each, self._prefix), "utf-8")
            (folder / "frozen.h").write_text(self._header, "ascii")
            (folder / "glue.o").write_bytes(object_from(self._frozen.glue, platform))
            command = [
                sys.executable, "-m", "ziglang", "cc", "-target", platform.zig_target,
                *_flags(platform, name), "runtime.c", "levels.c", "glue.o", *objects, "-o", name,
            ]  # fmt: skip
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            if ran.returncode or "signature mismatch" in ran.stderr:
                raise RuntimeError(f"the linker failed:\n{ran.stderr}")
            return {each: (folder / each).read_bytes() for each in names}


def _flags(platform: Platform, name: str) -> list[str]:
    flags = _C_FLAGS.split()
    if platform is WASM:
        return flags + _WASM_FLAGS.split()
    flags += ["-shared", "-fPIC", f"-mcpu={platform.cpu.replace('-', '_')}"]
    if name.endswith(".dll"):  # to build Windows' own runtime would take minutes
        imports = f"-Wl,--out-implib,{Path(name).stem}.lib"
        return [*flags, "-nostdlib", "-lkernel32", "-rtlib=compiler-rt", imports]
    if name.endswith(".dylib"):
        return [*flags, f"-Wl,-install_name,@rpath/{name}"]
    return [*flags, f"-Wl,-soname,{name}"]


def _header(generator: Generator, frozen: Frozen, about: Mapping[str, Any]) -> str:
    problem, (width, height) = generator.problem, generator.size
    numbers = {
        **{f"AT_{name}": place for name, place in frozen.places.items()},
        **{name: getattr(loop, name) for name in _NOTES},
        "MEMORY_SIZE": len(frozen.memory), "WIDTH": width, "HEIGHT": height, "LAYERS": LAYERS,
        "MOVES": len(problem.moves), "MOST_MOVES": MOST_MOVES, "MOST_STEPS": generator.most_steps,
        "MOST_CELLS": MOST_CELLS, "MOST_ROOMS": len(generator.desk.rooms),
    }  # fmt: skip
    lists = {
        "tiles": [tile.char for tile in problem.tiles],
        "letters": generator.letters,
        "metrics": problem.metric_names,
    }
    return "\n".join(
        [
            *(f"#define {name} {value}" for name, value in numbers.items()),
            *(f"static const char *const {n}[] = {{{_strings(w)}}};" for n, w in lists.items()),
            f"static const char about[] = {_literal(json.dumps(about).encode())};",
            f"static const unsigned char packed[] = {_literal(_packed(frozen.memory))};\n",
        ]
    )


def _strings(words: Iterable[str]) -> str:
    return ", ".join(_literal(word.encode()) for word in words)


def _literal(data: bytes) -> str:
    """Spells every byte as a number, so that no text of the user's can become code."""
    return '"' + "".join(f"\\{byte:o}" for byte in data) + '"'


def _packed(memory: NDArray[np.uint8]) -> bytes:
    """Leaves out the zeros, as `wake` in levels.c expects."""
    filled = np.flatnonzero(memory)
    breaks = np.flatnonzero(np.diff(filled) > _LEAST_GAP)
    firsts, ends = filled[[0, *(breaks + 1)]].tolist(), (filled[[*breaks, -1]] + 1).tolist()
    runs = zip([0, *ends], firsts, ends, strict=False)
    return b"".join(
        _count(first - before) + _count(end - first) + memory[first:end].tobytes()
        for before, first, end in runs
    )


def _count(number: int, more: int = 0) -> bytes:
    return (_count(number >> 7, 128) if number > 127 else b"") + bytes([number & 127 | more])
