"""Host functions that launch a kernel. smtsem runs such a function in each work-item, as if it were the kernel."""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.operation import Literal, Name, Operation
from smtsem.frontends.mlir.scanner import integer_value
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.ir.types import Float

_LAUNCHES = ("gpu.launch", "gpu.launch_func")
_PURE = (
    *("arith.", "index.", "affine.apply", "affine.min", "affine.max", "func.return"),
    *("memref.dim", "memref.cast", "memref.subview"),
)


def launch_in(function: Symbol) -> Operation | None:
    """The one launch of a host function. Whatever else that does must give the same result however often it runs."""
    launches = [op for op in function.op.walk() if op.name in _LAUNCHES]
    if not launches:
        return None
    for op in function.op.children:
        if op is not launches[0] and not _is_repeatable(op):
            hint = "a host function may only compute the arguments of one launch"
            raise Unsupported(f"{op.name} beside {launches[0].name}", op.loc, hint)
    if len(launches) > 1:
        raise Unsupported("a launch inside a launch", launches[1].loc)
    return launches[0]


def _is_repeatable(op: Operation) -> bool:
    """Float arithmetic is not, since it may choose a NaN anew each time."""
    is_float = any(isinstance(t.element(type_), Float) for type_ in op.result_types)
    return op.name == "arith.constant" or (op.name.startswith(_PURE) and not (is_float and op.name[0] == "a"))


def constant_sizes(function: Symbol, launch: Operation) -> tuple[int, ...]:
    """The sizes of the grid and then of a workgroup, with 0 for each that is not a positive constant."""

    def constant(name: Name) -> int:
        for op in function.op.children:
            if op.name == "arith.constant" and [result.text for result in op.results] == [name.text]:
                value = op.attributes.get("value")
                number = integer_value(value.numbers[0]) if isinstance(value, Literal) and value.numbers else None
                return number if number and 0 < number < 1 << 31 else 0
        return 0

    return (*map(constant, launch.operands[:6]), 0, 0, 0, 0, 0, 0)[:6]
