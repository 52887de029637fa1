"""`export`: from a source and a request to the files of one format."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from pcgrl.api import stream_levels
from pcgrl.core import InputError
from pcgrl.core.errors import one_of, refuse_unused
from pcgrl.core.metric import ANY
from pcgrl.core.options import declared, takes_options
from pcgrl.core.request import GenerateOptions
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.exporting.generator import Generator
from pcgrl.exporting.linking import (
    Linker,
    Progress,
    class_name,
    files_of,
    host_file,
    require_linker,
)
from pcgrl.exporting.making.planning import gains_by
from pcgrl.exporting.page import module_text, page_text
from pcgrl.exporting.retargeting import PLATFORMS, WASM, own_platform
from pcgrl.generation.stream import LevelStream
from pcgrl.levels.tile_options import refuse_unused_tile_options
from pcgrl.models.sources import SourceLike
from pcgrl.problems.assembly.game import rooms_of
from pcgrl.system.ahead import expect
from pcgrl.system.claims import Claim
from pcgrl.system.storage import PathLike, errors_naming, files_read, write_atomically

FORMAT_VERSION = 1  # of `about`, and of what the hosts' code expects of a library
_FORMATS = ("wasm", "c", "web", "onnx")
_BESIDE_WASM = (".mjs", ".d.mts")
_LONGEST_PREFIX = 40


@takes_options("export")
def export(
    source: SourceLike,
    out: PathLike,
    *,
    format: str | None = None,
    platforms: str | Iterable[str] = (),
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[GenerateOptions],
) -> Path:
    """Writes a generator that runs with no Python, or a model's network; and returns its path.

    Args:
        source: A run, a model, a game file or a problem's name.
        out: A .wasm or an .onnx file; or a folder, for the formats c and web.
        format: wasm, c, web or onnx. A file's name gives it.
        platforms: For c: any of linux, linux-arm, windows, macos and macos-intel, or all. The
            default is this machine's.
        force: Whether a finished result may replace what is at `out`.
        progress: It is given the share that is done, and a few words.

    Raises:
        InputError: An argument is wrong, no level can meet the request, a part of the game is in
            plain Python, or the extra for the format is not installed.
    """
    path, report = Path(out), progress or (lambda *_: None)
    kind = _format_of(path, format)
    refuse_unused({"--platform": kind != "c" and bool(platforms)}, "is for --format c")
    if kind == "onnx":
        return _onnx(source, path, force, options)
    names = _platforms(platforms) if kind == "c" else []
    require_linker()
    with files_read() as inputs:
        stream = stream_levels(source, **options)
    task = stream.task
    prefix = _prefix(task.problem.name) if kind == "c" else "game"
    for claim in (claims := _claims(path, kind, prefix, force)):
        claim.check_inputs(inputs)
    refuse_unused_tile_options(task.problem, options, "png" if kind == "web" else "txt")
    generator = _generator_like(stream)
    linker = Linker(generator, _about(generator), prefix)
    _try_out(generator)
    if kind != "c":
        (wasm,) = linker.link(WASM, report).values()
        if kind == "wasm":
            return _write_wasm(claims, wasm)
        return _write_folder(claims[0], {"index.html": page_text(generator, wasm).encode()})
    files = {name: host_file(own, prefix).encode() for name, own in _sources(prefix).items()}
    for index, name in enumerate(names):
        library = linker.link(PLATFORMS[name], _share(report, index, len(names), name))
        files |= {f"{name}/{file}": data for file, data in library.items()}
    return _write_folder(claims[0], files)


def _generator_like(stream: LevelStream) -> Generator:
    runner, policy = stream.runner, stream.runner.policy
    if stream.method == "guided" and policy and not runner.guidance:
        raise InputError("a policy's guided retries run only in Python: drop --method")
    expect([f"exported {sign}" for sign in runner.signs])
    if policy and runner.searches and not gains_by(policy, stream.task):
        policy = None
        if not stream.is_shipped:
            said = "search is quicker here, so the policy is left out; --method policy keeps it"
            warnings.warn(said, stacklevel=4)
    return generator_for(
        stream.task, policy, searches=runner.searches, guidance=runner.guidance, fair=stream.fair
    )


def _format_of(path: Path, format: str | None) -> str:
    suffix = path.suffix.lower()[1:]
    if format is None and suffix not in ("wasm", "onnx"):
        raise InputError(
            f"{path}: the name must end in .onnx or .wasm; for a folder, give --format c or web"
        )
    kind = one_of("format", format or suffix, _FORMATS)
    if suffix in ("wasm", "onnx") and suffix != kind:
        raise InputError(f"{path} is named as a .{suffix} file, but the format is {kind}")
    return kind


def _platforms(given: str | Iterable[str]) -> list[str]:
    words = ",".join([given] if isinstance(given, str) else map(str, given)).split(",")
    names = [one_of("platform", w.strip(), [*PLATFORMS, "all"]) for w in words if w.strip()]
    return list(PLATFORMS if "all" in names else dict.fromkeys(names or [own_platform()]))


def _onnx(source: Any, path: Path, force: bool, options: Mapping[str, Any]) -> Path:
    from pcgrl.models.onnx_export import export_onnx

    asked = {
        each.flag.split()[0]: options.get(name, each.default) != each.default
        for name, each in declared(GenerateOptions).items()
        if name not in ("game", "parts")
    }
    refuse_unused(asked, "is for a whole generator, and an .onnx file is only its network")
    game, parts = options.get("game"), options.get("parts") or ()
    return export_onnx(source, path, game=game, force=force, parts=parts)


def _claims(path: Path, kind: str, prefix: str, force: bool) -> list[Claim]:
    if kind == "wasm":
        first = Claim(path, force=force, suffix=".wasm")
        return [first, *(Claim(path.with_suffix(each), force=force) for each in _BESIDE_WASM)]
    # An older library of another platform goes too, or one seed would have two levels.
    libraries = (
        f"{name}/{file}" for name, each in PLATFORMS.items() for file in files_of(each, prefix)
    )
    names = ["index.html"] if kind == "web" else [*_sources(prefix), *libraries]
    return [Claim(path, force=force, files=lambda folder: map(folder.joinpath, names))]


def _sources(prefix: str) -> dict[str, str]:
    """Returns the file in `hosts` for each source file of the format c."""
    return {f"{prefix}_levels.h": "levels.h", f"{class_name(prefix)}.cs": "Levels.cs"}


def _prefix(name: str) -> str:
    """Returns a game's name as the beginning of names in C."""
    words = "_".join(re.findall("[a-z0-9]+", name.lower())).lstrip("0123456789_")
    return words[:_LONGEST_PREFIX].rstrip("_") or "game"


def _about(generator: Generator) -> dict[str, Any]:
    problem, (width, height) = generator.problem, generator.size
    return {
        "version": FORMAT_VERSION, "game": problem.name, "width": width, "height": height,
        "hasWin": problem.has_win, "mostSteps": generator.most_steps,
        "tiles": [{"name": tile.name, "char": tile.char} for tile in problem.tiles],
        "looks": [tile.name for tile in generator.referee.looks],
        "moves": [{"name": name, "letter": letter} for letter, name in problem.moves.items()],
        "metrics": [
            {"name": m.name, "target": str(m.target) if m.in_goal and m.target != ANY else None}
            for m in generator.metrics
        ],
        "rooms": [room.name for room in rooms_of(problem)],
    }  # fmt: skip


def _try_out(generator: Generator) -> None:
    """Makes a level here, once the generator is frozen, so that a hopeless request shows now."""
    code = generator.entries["start"](0, generator.most_steps)
    while code == loop.WORKING:
        code = generator.entries["work"]()
    if code == loop.IMPOSSIBLE:
        raise InputError(f"no {generator.problem.name} level can meet this request")
    if code != loop.DONE:
        said = f"the seed 0 gave no level in {generator.most_steps:,} steps: try wider targets"
        warnings.warn(said, stacklevel=4)


def _share(report: Progress, index: int, count: int, name: str) -> Callable[[float, str], None]:
    return lambda done, text: report((index + done) / count, f"{name}: {text}")


def _write_wasm(claims: list[Claim], wasm: bytes) -> Path:
    """If the library is saved beside its name, so is its module, and the older set stays whole."""
    first, *others = claims
    path = first.write(wasm)
    texts = module_text(path.name), host_file("generator.d.mts")
    for claim, suffix, text in zip(others, _BESIDE_WASM, texts, strict=True):
        (claim if path == first.path else Claim(path.with_suffix(suffix))).write(text.encode())
    return path


def _write_folder(claim: Claim, files: Mapping[str, bytes]) -> Path:
    with errors_naming(claim.path), claim:
        claim.settle(finished=True)
        folder = claim.workplace()
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, data)
        return claim.adopt(finished=True)
