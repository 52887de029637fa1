"""`@kernel`: Numba compilation with a disk cache that is never stale.

Only a kernel that Python calls becomes machine code. One that other kernels call is a helper: it
stays LLVM's intermediate code, which is optimised and assembled as a part of each caller.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import config, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, Flags, compile_result
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from pcgrl.kernels.carried import carried_code, carried_path
from pcgrl.kernels.sources import sources_of

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^(?:from|import) pcgrl\.([\w.]+)( import (?:\([^)]*|.*))?", re.MULTILINE)
_USUAL_FLAGS: dict[str, Any] = Flags().values()

_first_compile_listeners: list[Callable[[], None]] = []
_preparations: list[Callable[[], None]] = []
_seconds_compiling = 0.0


def on_first_compile(listener: Callable[[], None]) -> None:
    """Calls `listener` once, when a kernel is next found missing from the cache."""
    _first_compile_listeners[:] = [listener]


def before_next_compile(preparation: Callable[[], None]) -> None:
    """Does as `on_first_compile`, but then looks in the cache again."""
    _preparations[:] = [preparation]


def seconds_compiling() -> float:
    """Returns how long this process has spent on compiling kernels, and on loading them."""
    return _seconds_compiling


def kernel(function: Function) -> Function:
    """Compiles `function` on its first call, or loads it from the cache."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """Compiles a kernel that makes and returns no array, and so can skip reference counting.

    In a small helper that takes arrays, the counting costs more than the work.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def large_lean_kernel(function: Function) -> Function:
    """Compiles like `lean_kernel`, for code that is too large to be pasted into each caller."""
    return _compiled(function, _nrt=False)


def template(function: Function) -> Function:
    """Marks code that takes kernels as arguments. It is pasted into each kernel that calls it.

    Compiled by itself, it could not be cached.
    """
    return cast(Function, numba.njit(inline="always")(function))


def _compiled(function: Function, **options: Any) -> Function:
    if config.DISABLE_JIT:
        return function
    # None of ours is kept in a list of functions, which is all that needs this wrapper.
    options["no_cfunc_wrapper"] = str(function.__module__).startswith("pcgrl.")
    options |= {"nopython": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, _Kernel(function, {}, options))


class _Cached(CPUDispatcher):
    def __init__(self, function: Any, variables: Any, options: dict[str, Any]) -> None:
        is_helper = isinstance(self, _Helper)
        super().__init__(function, variables, options, _HelperCompiler if is_helper else _Compiler)
        # With no writable folder, or no source file, Numba has no cache: compile at each start.
        with contextlib.suppress(RuntimeError, OSError):
            cache = _HelperCache if is_helper else _SourceKeyedCache
            _replace_private(self, "_cache", cache(function))

    def compile(self, sig: Any) -> Any:
        with _compiling():
            return super().compile(sig)


class _Kernel(_Cached):
    """A kernel as Python calls it."""

    @functools.cached_property
    def _helper(self) -> "_Helper":
        unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return _Helper(self.py_func, {}, self.targetoptions | unwrapped)

    @property
    def _numba_type_(self) -> Any:
        """What compiled code takes this object for."""
        return self._helper._numba_type_ if self.targetoptions["no_cfunc_wrapper"] else self._type

    def stored(self, kinds: tuple[Any, ...]) -> object:
        """Returns what the cache holds for arguments of these types, or None."""
        return self._cache._cache_file.load(self._key(kinds))

    def carried_path(self, kinds: tuple[Any, ...]) -> Path:
        """Returns the file in which a wheel would carry that."""
        return carried_path(self._cache._cache_file.label, self._key(kinds))

    def _key(self, kinds: tuple[Any, ...]) -> object:
        return self._cache._index_key(kinds, self.targetctx.codegen())

    def __reduce__(self) -> Any:
        """Pickles it by name, if it has one, so that another process finds it in the cache."""
        module, name = sys.modules.get(self.py_func.__module__), self.py_func.__qualname__
        return name if getattr(module, name, None) is self else super().__reduce__()


class _Helper(_Cached):
    """A kernel as other kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # A constant or a cell's number has a type of its own, and would mean compiling again.
        plain = [unliteral(each) for each in args]
        widened = tuple(types.int64 if each == types.int32 else each for each in plain)
        return super().get_call_template(widened, kws)

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """The compiler makes so many objects that collecting them would take a tenth of its time."""
    global _seconds_compiling
    was_on, so_far, began = gc.isenabled(), _seconds_compiling, time.monotonic()
    gc.disable()
    try:
        yield
    finally:
        _seconds_compiling = so_far + time.monotonic() - began  # which covers its helpers
        if was_on:
            gc.enable()


class _Library(JITCodeLibrary):
    """Numba optimises each function alone, and then the whole module. The second is enough."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """As Numba does, but for interleaving, whose long loops a small level never enters."""
        passes, builder = self._codegen._module_pass_manager(opt=0, cost="cheap")
        passes.run(self._final_module, builder)
        tuning = llvm.create_pipeline_tuning_options(int(config.OPT))
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_interleaving = False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _HelperLibrary(JITCodeLibrary):
    """Code that is only simplified, and then linked into its callers."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=1)
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def serialize_using_object_code(self) -> Any:
        return self.name, self._get_module_for_linking().as_bitcode()


class _Flags(Flags):
    """The options of one compilation. Numba compares a copy whenever it looks up a function."""

    def values(self) -> dict[str, Any]:
        return _USUAL_FLAGS | self._values  # type: ignore[no-any-return]

    def copy(self) -> "_Flags":
        """Leaves out what makes a helper, or `min` and the like would be compiled for both."""
        other = _Flags(self)
        for name in ("no_compile", "no_cpython_wrapper", "no_cfunc_wrapper"):
            other.discard(name)
        return other


class _Compiler(Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.flags = _Flags(self.state.flags)
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        compiled = super().compile_extra(func)
        for each in compiled._find_referenced_environments():  # a helper's, if it prints
            compiled.codegen.set_env(each.env_name, each)
        return compiled


class _HelperCompiler(Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.flags = _Flags(self.state.flags)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(func)._replace(entry_point=object())
        target = compiled.target_context
        target.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])
        return compiled


def _replace_private(owner: object, name: str, value: object) -> None:
    """Raises AttributeError if Numba no longer has `name`, since the cache would then go stale."""
    getattr(owner, name)
    setattr(owner, name, value)


class _LabelledFiles(IndexDataCacheFile):
    """Stores with compiled code what it was compiled from, and loads it only for the same.

    Numba writes its index first, and reuses the names of data files. After a failed write, or two
    at once, the index leads to the code of older source or of other argument types.
    """

    def __init__(self, folder: str, name: str, stamp: object) -> None:
        super().__init__(folder, name, stamp)
        self._stamp = stamp, numba.__version__
        self.label = name, self._stamp  # the name has Python's version

    def save(self, key: object, data: object) -> None:
        super().save(key, ((self._stamp, key), data))

    def load(self, key: object) -> object:
        if carried := carried_code(self.label, key):
            return carried
        stored = super().load(key)
        return stored[1] if stored and stored[0] == (self._stamp, key) else None


class _Stored(CompileResultCacheImpl):
    """Compiled code, with the sources that an export needs."""

    def check_cachable(self, cres: Any) -> bool:
        return sources_of(cres.library) is not None and super().check_cachable(cres)

    def reduce(self, cres: Any) -> Any:
        return super().reduce(cres), sources_of(cres.library)

    def rebuild(self, target_context: Any, payload: Any) -> CompileResult:
        compiled = self._rebuilt(target_context, payload[0])
        compiled.library.sources = payload[1]
        return compiled

    def _rebuilt(self, target_context: Any, payload: Any) -> CompileResult:
        return super().rebuild(target_context, payload)


class _SourceKeyedCache(FunctionCache):
    """Numba watches only the function's own file; this also watches the files it imports."""

    _impl_class = _Stored

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _digest(Path(inspect.getfile(function))), bool(config.BOUNDSCHECK)
        files = _LabelledFiles(self.cache_path, self._impl.filename_base, stamp)
        _replace_private(self, "_cache_file", files)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = self._loaded(sig, target_context)
        if compiled is None and _first_compile_listeners:
            _first_compile_listeners.pop()()
        if compiled is None and _preparations:
            _preparations.pop()()
            return self._loaded(sig, target_context)
        return compiled

    def _loaded(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a damaged file fails in many ways; each just means compiling again
            with contextlib.suppress(OSError):
                self.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError, EOFError):
            super().save_overload(sig, data)


class _StoredHelper(_Stored):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return str(super().get_filename_base(f"{fullname}-helper", abiflags))

    def _rebuilt(self, target_context: Any, payload: Any) -> CompileResult:
        (name, code), fndesc, environment, signature, *_, environments = payload
        library = _HelperLibrary(target_context.codegen(), name)
        library._final_module = library._shared_module = llvm.parse_bitcode(code)
        library._finalize_final_module()
        return compile_result(
            target_context=target_context, entry_point=object(), library=library, fndesc=fndesc,
            environment=environment, signature=signature, referenced_envs=environments,
        )  # fmt: skip


class _HelperCache(_SourceKeyedCache):
    _impl_class = _StoredHelper


@functools.cache
def _digest(source: Path) -> str:
    """Returns a hash of `source` and of each module of ours that it imports, at any depth."""
    files = [str(source)]
    hashes = dict.fromkeys(files, b"")
    for file in files:
        hashes[file], imported = _read(file)
        fresh = [each for each in imported if each not in hashes]
        hashes |= dict.fromkeys(fresh, b"")
        files += fresh
    return hashlib.sha256(b"".join(hashes.values())).hexdigest()


@functools.cache
def _read(file: str) -> tuple[bytes, list[str]]:
    """Returns the hash of one file, and the files of ours that it imports."""
    text = Path(file).read_bytes()
    imported = []
    for module, names in ((a.decode(), b.decode()) for a, b in _IMPORT.findall(text)):
        taken = [_files_of(f"{module}.{n}") for n in re.findall(r"(?:import|,)[ (\n]*(\w+)", names)]
        is_modules = taken and all(taken)  # so the rest of their folder does not count
        imported += [each for files in taken for each in files] if is_modules else _files_of(module)
    return hashlib.sha256(text).digest(), list(dict.fromkeys(imported))


@functools.cache
def _files_of(module: str) -> list[str]:
    # The second root serves checkouts where git wrote the folder links as plain files.
    for root in (_PACKAGE, _PACKAGE.parent):
        path = root.joinpath(*module.split("."))
        if path.is_dir():
            return sorted(map(str, path.glob("*.py")))
        if path.with_suffix(".py").is_file():
            return [str(path.with_suffix(".py"))]
    return []
