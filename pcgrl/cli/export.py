"""`pcgrl export` writes a generator that runs with no Python, or a model as an ONNX file."""

from pathlib import Path
from typing import Unpack

import pcgrl
from pcgrl.cli.console import ProgressBar, announce_compiling
from pcgrl.cli.options import Force, SourceName, flag, with_flags
from pcgrl.core.request import GenerateOptions


@with_flags
def export(
    source: SourceName,
    out: Path = flag(
        "--out PATH",
        "A .wasm file, which gets a JavaScript module beside it; an .onnx file, which holds only "
        "a model's network; or a folder, with --format.",
        ...,
    ),
    format: str | None = flag(
        "--format NAME",
        "For a folder: c (a C header, a C# class and libraries) or web (a page that makes levels "
        "and plays them).",
    ),
    platforms: list[str] | None = flag(
        "--platform NAME",
        "A library to write with --format c: linux, linux-arm, windows, macos, macos-intel or all. "
        "Give one for each. The default is this machine's.",
    ),
    force: Force = False,
    **options: Unpack[GenerateOptions],
) -> None:
    """Write a generator that runs inside your game, with no Python.

    For example: pcgrl export zelda --out gen.wasm
    """
    announce_compiling()
    with ProgressBar(lasts=False) as bar:
        path = pcgrl.export(
            source, out, format=format, platforms=platforms or (), force=force,
            progress=bar.update, **options,
        )  # fmt: skip
    print(path)
