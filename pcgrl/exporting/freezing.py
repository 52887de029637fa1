"""Takes all that some `Bound`s can reach out of this process: their kernels and their arrays."""

import bisect
import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcgrl.core import InputError
from pcgrl.kernels.addresses import COMPILED
from pcgrl.kernels.binding import BOUND, Bound, parameters_of
from pcgrl.kernels.sources import Sources, sources_of

_ALIGNMENT = 64


class Code(NamedTuple):
    """One kernel that is called by its address."""

    function: str  # its name in the sources
    sources: Sources

    @property
    def symbol(self) -> str:
        """Its name in an export, which changes whenever its code does."""
        hashed = b"".join([self.function.encode(), *sorted(self.sources)])
        return f"kernel_{hashlib.sha256(hashed).hexdigest()[:32]}"


class Frozen:
    """A program with no addresses in it, but for symbols and places in one block of memory.

    Args:
        entries: Each becomes the function `entry_NAME`.
        shared: Arrays of theirs whose `places` are wanted.

    Attributes:
        kernels: The code that it calls.
        memory: What the symbol `memory` must hold at first. `link_tables` then writes in it.
        glue: LLVM's text of the entries, of each `Bound`, and of `link_tables`.
    """

    def __init__(self, entries: Mapping[str, Bound], shared: Mapping[str, NDArray[Any]]) -> None:
        self.kernels: list[Code] = []
        self._symbols: dict[int, str] = {}
        self._arrays = {id(each): each for each in shared.values()}
        self._bounds = [(f"@entry_{name}", each) for name, each in entries.items()]
        for name, bound in self._bounds:  # which grows
            bound.as_ir(name, self._note, self._symbol)
        self._lay_out()
        self.places = {name: self._place_of(each) for name, each in shared.items()}
        self.glue = "\n".join(
            [
                "@memory = external hidden global [0 x i8]",
                *(_declaration(address, self._symbols[address]) for address in self._called()),
                *(bound.as_ir(name, self._pointer, self._symbol) for name, bound in self._bounds),
                self._table_linker(),
            ]
        )

    def _called(self) -> list[int]:
        return [address for address in self._symbols if address in COMPILED]

    def _note(self, array: NDArray[Any]) -> str:
        """Notes an array, and each kernel and `Bound` whose address is in it."""
        if id(array) not in self._arrays:
            self._arrays[id(array)] = array
            for address in _addresses_in(_bytes_under(array)[-array.ctypes.data % 8 :])[1]:
                self._symbol(address)
        return "null"

    def _symbol(self, number: int) -> str | None:
        if number in self._symbols:
            return self._symbols[number]
        if number in BOUND:
            self._symbols[number] = f"@bound_{len(self._bounds)}"
            self._bounds.append((self._symbols[number], BOUND[number]))
        elif number in COMPILED:
            if (sources := sources_of(COMPILED[number].library)) is None:
                raise InputError("Numba ran before pcgrl was loaded: export in a new process")
            self.kernels.append(Code(COMPILED[number].fndesc.llvm_func_name, sources))
            self._symbols[number] = f"@{self.kernels[-1].symbol}"
        return self._symbols.get(number)

    def _lay_out(self) -> None:
        """Arrays that share memory here share it there. The order is that of their finding."""
        arrays = [each for each in self._arrays.values() if each.size]
        blocks: list[list[int]] = []  # first byte, end, and the first array that lies in it
        for (low, high), index in sorted((_span(each), i) for i, each in enumerate(arrays)):
            if blocks and low < blocks[-1][1]:
                blocks[-1][1:] = max(high, blocks[-1][1]), min(index, blocks[-1][2])
            else:
                blocks.append([low, high, index])
        self._lows, self._shifts, size = [low for low, _, _ in blocks], {}, 0
        for low, high, _ in sorted(blocks, key=lambda block: block[2]):
            self._shifts[low] = size + low % 8 - low
            size += -(-(high - low + 8) // _ALIGNMENT) * _ALIGNMENT
        self.memory = np.zeros(size, np.uint8)
        for each in arrays:
            held = _bytes_under(each)
            self.memory[self._place_of(held) :][: len(held)] = held

    def _place_of(self, array: NDArray[Any]) -> int:
        low = self._lows[bisect.bisect(self._lows, array.ctypes.data) - 1]
        return int(array.ctypes.data + self._shifts[low]) if array.size else 0

    def _pointer(self, array: NDArray[Any]) -> str:
        return _in_memory(self._place_of(array))

    def _table_linker(self) -> str:
        places, addresses = _addresses_in(self.memory)
        self.memory.view(np.int64)[places] = 0
        stores = (
            f"  store i64 ptrtoint (ptr {self._symbols[address]} to i64), ptr {_in_memory(8 * at)}"
            for at, address in zip(places, addresses, strict=True)
        )
        return "\n".join(["define void @link_tables() {", *stores, "  ret void", "}"])


def _in_memory(place: int) -> str:
    return f"getelementptr (i8, ptr @memory, i32 {place})"


def _span(array: NDArray[Any]) -> tuple[int, int]:
    steps = zip(array.shape, array.strides, strict=True)
    reaches = [(count - 1) * stride for count, stride in steps]
    low, high = (sum(end(0, each) for each in reaches) for end in (min, max))
    return array.ctypes.data + low, array.ctypes.data + high + array.itemsize


def _bytes_under(array: NDArray[Any]) -> NDArray[np.uint8]:
    low, high = _span(array) if array.size else (array.ctypes.data,) * 2
    described = {"data": (low, True), "shape": (high - low,), "typestr": "|u1", "version": 3}
    return np.asarray(type("Span", (), {"__array_interface__": described})())


def _addresses_in(data: NDArray[np.uint8]) -> tuple[list[int], list[int]]:
    """Returns which words of `data` are addresses, and those. No other number is likely to be."""
    words = data[: len(data) // 8 * 8].view(np.int64)
    places = np.flatnonzero(words)
    places = places[np.isin(words[places], [*COMPILED, *BOUND])]
    return places.tolist(), words[places].tolist()


def _declaration(address: int, symbol: str) -> str:
    return f"declare hidden i32 {symbol}({', '.join(parameters_of(address))})"
