"""A kernel with its tables given, as one address that any other kernel can call."""

import functools
import struct
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import config, types

from pcgrl.kernels.addresses import COMPILED, address_of

BOUND: "weakref.WeakValueDictionary[int, Bound]" = weakref.WeakValueDictionary()  # by address


class Bound:
    """Calls `kernel(*later, *given)` with whatever stands for `later`, from Python or by `call`.

    A caller needs to know nothing of `given`, and an export can store it whole.

    Args:
        kernel: It returns a whole number or None.
        later: Examples of the caller's arguments. In a kernel, their types must be the same.
        given: Arrays, numbers, other `Bound`s and tuples of those. An array is used in place, so
            it can hold state. It is stored with what it holds: make it by `zeros`, never `empty`.
        keeps: Each `Bound` whose `int` lies in a table, since that does not keep it alive.
    """

    _numba_type_ = types.int64

    def __init__(
        self, kernel: Callable[..., Any], later: tuple[Any, ...], *given: Any, keeps: object = None
    ) -> None:
        self.kernel, self._later, self._given, self._keeps = kernel, later, given, keeps

    def __call__(self, *later: Any) -> int:
        return int(self.kernel(*later, *(self._given if config.DISABLE_JIT else self.given)) or 0)

    def __index__(self) -> int:
        return self._code[0]

    @functools.cached_property
    def given(self) -> tuple[Any, ...]:
        """The given arguments, with each `Bound` as its address."""
        plain: tuple[Any, ...] = _plain(self._given)
        return plain

    def as_ir(
        self, name: str, place: Callable[[Any], str], symbol: Callable[[int], str | None]
    ) -> str:
        """Returns LLVM's text of the function `name`, which passes on the given arguments.

        `place` gives the pointer to an array's data, and `symbol` the function at an address, if
        a number is one that must be linked.
        """
        address = address_of(self.kernel, *self._later, *self.given)
        kinds, fixed = parameters_of(address), list(_words(self.given, place, symbol))
        own = [f"%a{number}" for number in range(len(kinds) - len(fixed))]
        passed = [f"{kind} {word}" for kind, word in zip(kinds, own + fixed, strict=True)]
        callee = symbol(address) or f"inttoptr (i64 {address} to ptr)"
        return (
            f"define i32 {name}({', '.join(passed[: len(own)])}) {{\n"
            f"  %status = call i32 {callee}({', '.join(passed)})\n  ret i32 %status\n}}\n"
        )

    @functools.cached_property
    def _code(self) -> tuple[int, object]:
        text = self.as_ir("@f", lambda a: f"inttoptr (i64 {a.ctypes.data} to ptr)", lambda _: None)
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
        engine.finalize_object()
        BOUND[address := engine.get_function_address("f")] = self
        return address, engine


def parameters_of(address: int) -> list[str]:
    """Returns LLVM's type of each word that the kernel at `address` takes."""
    signature, convention = COMPILED[address].signature, COMPILED[address].target_context.call_conv
    function = convention.get_function_type(signature.return_type, signature.args)
    return ["ptr" if isinstance(each, ir.PointerType) else str(each) for each in function.args]


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_plain, value))
    return int(value) if isinstance(value, Bound) else value


def _words(
    value: Any, place: Callable[[Any], str], symbol: Callable[[int], str | None]
) -> Iterator[object]:
    """Yields the constants by which Numba passes `value`."""
    if isinstance(value, tuple):
        for each in value:
            yield from _words(each, place, symbol)
    elif isinstance(value, np.ndarray):  # with no owner, so that no reference is counted
        yield from ("null", "null", value.size, value.itemsize, place(value))
        yield from (*value.shape, *value.strides)
    elif isinstance(value, float | np.floating):
        yield "0x" + struct.pack(">d", float(value)).hex()
    elif value is None:
        yield "null"
    else:
        yield f"ptrtoint (ptr {name} to i64)" if (name := symbol(int(value))) else int(value)
