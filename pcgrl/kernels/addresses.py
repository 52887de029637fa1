"""Lets one compiled kernel call any other by its address, so that both can be cached."""

from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_new_ref
from numba.core.types.misc import VarArg, unliteral
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Result = TypeVar("Result")


def address_of(callee: Any, *arguments: Any) -> int:
    """Compiles the kernel `callee` for arguments like these, and returns where its code lies."""
    kinds = tuple(map(numba.typeof, arguments))
    if kinds not in callee.overloads:
        callee.compile(kinds)
    result = callee.overloads[kinds]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def call(callee: Any, *arguments: Any) -> int:
    """Calls a function in Python; or, in a kernel, the kernel at an address.

    The callee returns a whole number, or None, which counts as 0.
    """
    return int(callee(*arguments) or 0)


def call_for(like: Result, callee: Any, *arguments: Any) -> Result:
    """Does as `call`, where the callee's result has exactly the type of `like`."""
    return cast(Result, callee(*arguments))


@infer_global(call)
class _Call(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*map(unliteral, arguments))


@infer_global(call_for)
class _CallFor(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return unliteral(arguments[0])(*map(unliteral, arguments))


def _lower(skipped: int, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (address, *given), kinds = values[skipped:], signature.args[skipped + 1 :]
    convention, returned = context.call_conv, signature.return_type
    callee = builder.inttoptr(address, convention.get_function_type(returned, kinds).as_pointer())
    status, result = convention.call_function(builder, callee, returned, kinds, given)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return impl_ret_new_ref(context, builder, returned, result)


lower_builtin(call, types.Integer, VarArg(types.Any))(partial(_lower, 0))
lower_builtin(call_for, types.Any, types.Integer, VarArg(types.Any))(partial(_lower, 1))
