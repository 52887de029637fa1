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

BY_INPUT, BY_LIMIT = 2, 3  # of `failure_of`: a user's InputError; a limit of `guards`
COMPILED: dict[int, Any] = {}  # Numba's result for each address that has been given out


def address_of(callee: Any, *arguments: Any) -> int:
    """Compiles the kernel `callee` for arguments like these, and returns where its code lies."""
    kinds = tuple(map(numba.typeof, arguments))
    if kinds not in callee.overloads:
        callee.compile(kinds)
    result = callee.overloads[kinds]
    address = int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
    COMPILED[address] = result
    return address


def call(callee: Any, *arguments: Any) -> int:
    """Calls a function in Python; or, in a kernel, the kernel at an address.

    The callee returns a whole number, or None, which counts as 0.
    """
    return int(callee(*arguments) or 0)


def call_for(like: Result, callee: Any, *arguments: Any) -> Result:
    """Does as `call`, where the callee's result has exactly the type of `like`."""
    return cast(Result, callee(*arguments))


def call_or(failure: int, callee: Any, *arguments: Any) -> int:
    """Does as `call`, but returns `failure` if the callee raises an error, as a user's rule may."""
    try:
        return call(callee, *arguments)
    except Exception:
        return failure


def failure_of(callee: Any, *arguments: Any) -> int:
    """In a kernel, does as `call`, and returns 0; or if the callee raises an error, its code."""
    raise NotImplementedError


@infer_global(failure_of)
@infer_global(call_or)
@infer_global(call)
class _Call(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return types.int64(*map(unliteral, arguments))


@infer_global(call_for)
class _CallFor(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return unliteral(arguments[0])(*map(unliteral, arguments))


def _called(context: Any, builder: Any, returned: Any, kinds: Any, values: Any) -> Any:
    """Returns the status and the result of a call. `values` begin with the address."""
    (address, *given), convention = values, context.call_conv
    function = convention.get_function_type(returned, kinds[1:])
    callee = builder.inttoptr(address, function.as_pointer())
    return convention.call_function(builder, callee, returned, kinds[1:], given)


def _lower(skipped: int, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    returned, kinds = signature.return_type, signature.args[skipped:]
    status, result = _called(context, builder, returned, kinds, values[skipped:])
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return impl_ret_new_ref(context, builder, returned, result)


def _lower_or(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    status, result = _called(context, builder, types.int64, signature.args[1:], values[1:])
    return builder.select(status.is_error, values[0], result)


def _lower_failure(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    status, result = _called(context, builder, types.int64, signature.args, values)
    return builder.select(status.is_error, builder.sext(status.code, result.type), result.type(0))


lower_builtin(failure_of, types.Integer, VarArg(types.Any))(_lower_failure)
lower_builtin(call, types.Integer, VarArg(types.Any))(partial(_lower, 0))
lower_builtin(call_for, types.Any, types.Integer, VarArg(types.Any))(partial(_lower, 1))
lower_builtin(call_or, types.int64, types.Integer, VarArg(types.Any))(_lower_or)
