"""Compiles a kernel's sources for another machine, so that it gives the same results on each."""

import functools
import hashlib
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba.core import config
from numba.misc.appdirs import AppDirs

from pcgrl.core import InputError
from pcgrl.exporting.freezing import Code
from pcgrl.kernels.sources import text_of
from pcgrl.system.storage import write_atomically


class Platform(NamedTuple):
    """A machine, as LLVM and the linker know it."""

    triple: str
    cpu: str
    features: str
    zig_target: str
    library: str  # the name of a library's file


_WASM_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext"
WASM = Platform("wasm32-unknown-unknown", "mvp", _WASM_FEATURES, "wasm32-freestanding", "{}.wasm")
# fmt: off
PLATFORMS = {
    "linux": Platform("x86_64-linux-gnu", "x86-64-v2", "", "x86_64-linux-gnu.2.17", "lib{}.so"),
    "linux-arm": Platform("aarch64-linux-gnu", "generic", "", "aarch64-linux-gnu.2.17", "lib{}.so"),
    "windows": Platform("x86_64-pc-windows-gnu", "x86-64-v2", "", "x86_64-windows-gnu", "{}.dll"),
    "macos": Platform("arm64-apple-macosx11", "apple-m1", "", "aarch64-macos.11.0", "lib{}.dylib"),
    "macos-intel": Platform(
        "x86_64-apple-macosx11", "x86-64-v2", "", "x86_64-macos.11.0", "lib{}.dylib"
    ),
}
# fmt: on

_MATHS = "log|log2|log10|exp|exp2|pow|sin|cos|tanh"
_FAST = "contract|fast|reassoc|nnan|ninf|nsz|arcp|afn"
_REWRITES = (
    (r"\ntarget (triple|datalayout) = .*", ""),
    # Fused and reordered sums would differ between machines, and so would their own logarithms.
    (rf"(= (?:f[a-z]+|call))(?: (?:{_FAST}))+ ", r"\1 "),
    (rf'@"(?:llvm\.)?({_MATHS})(?:\.f64)?"\(', r'@"same_\1"('),
    (rf'@"(?:llvm\.)?({_MATHS})(?:\.f32|f)"\(', r'@"same_\1f"('),
    (r'@"(sqrt|floor|ceil)"\(', r'@"llvm.\1.f64"('),  # these are exact everywhere
    (r'@"(sqrt|floor|ceil)f"\(', r'@"llvm.\1.f32"('),
    (
        r"= (fpto[su]i) (double|float) (\S+) to (i\d+)",
        r"= call \4 @llvm.\1.sat.\4.\2(\2 \3)",
    ),
    (r"(\.sat\.i\d+)\.double\(", r"\1.f64("),
    (r"(\.sat\.i\d+)\.float\(", r"\1.f32("),
    # An error's text would hold the paths of the user's files.
    (r'(\n  store .*\*) @"(?:\.const\.picklebuf|__excinfo_unwrap)[^"]*",', r"\1 null,"),
)
_IN_RUNTIME = re.compile(r"llvm\.|same_|NRT_|numba_attempt_nocopy_reshape|mem(set|cpy|move|cmp)$")
_WIDE_MASK = re.compile(r'%("[^"]+"|\S+) = bitcast <(32|64) x i1> (%"[^"]+"|\S+) to i\2')


def own_platform() -> str:
    """Returns the name of the platform that is most like this machine."""
    is_arm = llvm.get_process_triple().startswith(("arm", "aarch"))
    linux, macos = ("linux-arm", "macos") if is_arm else ("linux", "macos-intel")
    return {"win32": "windows", "darwin": macos}.get(sys.platform, linux)


def object_of(code: Code, platform: Platform) -> Path:
    """Returns the object file of a kernel, which is compiled only the first time."""
    recipe = Path(__file__).read_bytes() + repr((platform, llvm.llvm_version_info)).encode()
    folder = Path(config.CACHE_DIR or AppDirs("pcgrl", False).user_cache_dir) / "exported"
    path = folder / f"{code.symbol}-{hashlib.sha256(recipe).hexdigest()[:16]}.o"
    if not path.is_file():
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _machine(platform).emit_object(_optimised(code, platform)))
    return path


def object_from(text: str, platform: Platform) -> bytes:
    """Returns the object file of some of LLVM's text, whose functions a library does not show."""
    module = _parsed(re.sub("^define", "define hidden", text, flags=re.MULTILINE), platform)
    return bytes(_machine(platform).emit_object(module))


@functools.cache
def _machine(platform: Platform) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(platform.triple).create_target_machine(
        platform.cpu, platform.features, opt=2, reloc="static" if platform is WASM else "pic",
        codemodel="small",
    )  # fmt: skip


def _parsed(text: str, platform: Platform) -> Any:
    """The layout must come before the text, since reading it settles where pointers lie."""
    layout = _machine(platform).target_data
    head = f'target datalayout = "{layout}"\ntarget triple = "{platform.triple}"\n'
    return llvm.parse_assembly(head + text)


def _optimised(code: Code, platform: Platform) -> Any:
    whole = _parsed("", platform)
    for _, source in sorted(code.sources.items()):
        text = text_of(source)
        for pattern, replacement in _REWRITES:
            text = re.sub(pattern, replacement, text)
        part = _parsed(text, platform)
        for function in (each for each in part.functions if not each.is_declaration):
            if function.linkage != llvm.Linkage.internal:
                function.linkage = "weak_odr"
        whole.link_in(part)
    for each in (*whole.functions, *whole.global_variables):
        if each.name == code.function:
            each.name, each.linkage, each.visibility = code.symbol, "external", "hidden"
        elif not each.is_declaration:
            each.linkage = "internal"
    for level in (0, 3):  # as for this machine, in `kernels/compiler.py`
        tuning = llvm.create_pipeline_tuning_options(level)
        # For WebAssembly, loops that LLVM turns into vector code are larger, and up to 30% slower.
        tuning.loop_vectorization = level > 0 and platform is not WASM
        tuning.slp_vectorization = False
        tuning.loop_interleaving = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(_machine(platform), tuning)
        passes = builder.getModulePassManager()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_refprune_pass()
        passes.add_merge_functions_pass()
        passes.run(whole, builder)
    for each in whole.functions:
        if each.is_declaration and not _IN_RUNTIME.match(each.name):
            raise InputError(
                "the game's functions call on Python, which cannot be exported: take out any "
                f"`print`, text or list (the call is {each.name})"
            )
    if platform is WASM and _WIDE_MASK.search(text := str(whole)):
        return llvm.parse_assembly(_WIDE_MASK.sub(_in_sixteens, text))
    return whole


def _in_sixteens(found: re.Match[str]) -> str:
    """Gathers a mask's bits 16 at a time, since LLVM aborts on more for WebAssembly."""
    result, lanes, mask = found.groups()
    name, word, lines, total = f"%part.{found.start()}", f"i{lanes}", [], "0"
    for first in range(0, int(lanes), 16):
        at, picks = f"{name}.{first}", ", ".join(f"i32 {first + lane}" for lane in range(16))
        vectors = f"<{lanes} x i1> {mask}, <{lanes} x i1> poison"
        lines += [
            f"{at}.mask = shufflevector {vectors}, <16 x i32> <{picks}>",
            f"{at}.bits = bitcast <16 x i1> {at}.mask to i16",
            f"{at}.word = zext i16 {at}.bits to {word}",
            f"{at}.moved = shl {word} {at}.word, {first}",
            f"{at} = or {word} {total}, {at}.moved",
        ]
        total = at
    return "\n  ".join([*lines, f"%{result} = or {word} {total}, 0"])
