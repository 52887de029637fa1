"""Compiles a user's function so that it stops, wherever it would part from Python or never end."""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir as llvm
from numba.core import cgutils, ir, types
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.errors import TypingError
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.types.containers import BaseTuple
from numba.core.types.misc import StringLiteral, UnicodeType

from pcgrl.core.errors import InputError
from pcgrl.kernels.addresses import BY_INPUT, BY_LIMIT

MOST_TURNS = 5_000_000  # of the `while` loops in one call
_WORD = llvm.IntType(64)
_CHECKED = {
    operator.add: "sadd", operator.iadd: "sadd", operator.sub: "ssub", operator.isub: "ssub",
    operator.mul: "smul", operator.imul: "smul",
}  # fmt: skip


class EndlessLoopError(Exception):
    """A loop has not ended. The arguments are its file and its line."""


class TooLargeError(Exception):
    """A number needs more than 64 bits. The arguments are its file and its line."""


def guarded(function: Callable[..., Any]) -> Any:
    """Returns `function`, to be compiled on its first call from a kernel.

    It raises IndexError for an index below 0 or past the end of a read-only array, and
    TooLargeError or EndlessLoopError.
    """
    return pasted(function, boundscheck=True, pipeline_class=_Compiler)


def pasted(function: Callable[..., Any], **options: Any) -> Any:
    """Returns `function`, to be compiled into each kernel that calls it. Python cannot call it."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(**options)(function)


def _is_text(kind: Any) -> bool:
    return isinstance(kind, UnicodeType | StringLiteral)


class _GuardedLower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self._turns = cgutils.alloca_once_value(self.builder, _WORD(0))
        headers = (self.blocks[label] for label in compute_cfg_from_blocks(self.blocks).loops())
        self._whiles = {id(each) for each in headers if not any(each.find_exprs("iternext"))}

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if id(block) in self._whiles:
            turns = self.builder.add(self.builder.load(self._turns), _WORD(1))
            self.builder.store(turns, self._turns)
            is_endless = self.builder.icmp_signed(">", turns, _WORD(MOST_TURNS))
            self._raise_if(is_endless, EndlessLoopError, block.terminator.loc)

    def lower_inst(self, inst: Any) -> None:
        super().lower_inst(inst)
        is_raise = isinstance(inst, ir.StaticRaise | ir.DynamicRaise)
        if is_raise and issubclass(inst.exc_class or Exception, InputError):
            self._fail_with(BY_INPUT)

    def _fail_with(self, code: int) -> None:
        """Changes the code of the error just raised. Numba takes any from 1 up for the same."""
        end = self.builder.block.terminator
        if isinstance(end, llvm.Ret):
            end.replace_usage(end.return_value, end.return_value.type(code))

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op in ("getitem", "static_getitem"):
            self._check_index(expr.value, expr.index if expr.op == "getitem" else expr.index_var)
        elif expr.op in ("binop", "inplace_binop"):
            kinds = self.typeof(expr.lhs.name), self.typeof(expr.rhs.name)
            if all(isinstance(each, types.Integer | types.Boolean) for each in kinds):
                self._check_number(expr.fn, self._word(expr.lhs), self._word(expr.rhs))
            elif expr.fn in (operator.eq, operator.ne) and _is_text(kinds[0]) != _is_text(kinds[1]):
                raise TypingError(f"it compares {kinds}", self.loc)  # as in `move == "l"`
        return super().lower_expr(resty, expr)

    def _check_index(self, array: ir.Var, index: ir.Var | None) -> None:
        """Numba checks the far end. A negative index would read the level's other side."""
        kind, builder = self.typeof(array.name), self.builder
        if index is None or not isinstance(kind, types.Array) or kind.mutable:
            return
        given, value = self.typeof(index.name), self.loadvar(index.name)
        parts = [(given, value)]
        if isinstance(given, BaseTuple):
            parts = list(zip(given, cgutils.unpack_tuple(builder, value, len(given)), strict=True))
        for each, number in parts:
            if isinstance(each, types.Integer):
                number = self.context.cast(builder, number, each, types.int64)
                self._raise_if(cgutils.is_neg_int(builder, number), IndexError, self.loc)

    def _check_number(self, how: Any, left: Any, right: Any) -> None:
        builder = self.builder
        if how in _CHECKED:
            result = getattr(builder, f"{_CHECKED[how]}_with_overflow")(left, right)
            self._raise_if(builder.extract_value(result, 1), TooLargeError, self.loc)
        if how in (operator.lshift, operator.ilshift, operator.rshift, operator.irshift):
            self._raise_if(builder.icmp_unsigned(">", right, _WORD(63)), TooLargeError, self.loc)
        if how in (operator.lshift, operator.ilshift):
            back = builder.ashr(builder.shl(left, right), right)
            self._raise_if(builder.icmp_signed("!=", back, left), TooLargeError, self.loc)
        if how in (operator.pow, operator.ipow):
            real = llvm.DoubleType()
            power = builder.module.declare_intrinsic("llvm.pow", [real])
            size = builder.call(power, [builder.sitofp(each, real) for each in (left, right)])
            fits = builder.fcmp_ordered("<", builder.fmul(size, size), real(2.0**124))
            is_whole = builder.not_(cgutils.is_neg_int(builder, right))
            self._raise_if(builder.not_(builder.and_(fits, is_whole)), TooLargeError, self.loc)

    def _word(self, number: ir.Var) -> Any:
        kind = self.typeof(number.name)
        return self.context.cast(self.builder, self.loadvar(number.name), kind, types.int64)

    def _raise_if(self, condition: Any, error: type[Exception], place: ir.Loc) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, error, (place.filename, place.line))
            if error is not IndexError:
                self._fail_with(BY_LIMIT)


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(NativeLowering):
    _name = "pcgrl_guarded_lowering"

    @property
    def lowering_class(self) -> type[Lower]:
        return _GuardedLower


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        usual = DefaultPassBuilder.define_nopython_pipeline(self.state)
        place = [each for each, _ in usual.passes].index(NativeLowering)
        usual.passes[place] = _GuardedLowering, "guarded lowering"
        usual.finalize()
        return [usual]
