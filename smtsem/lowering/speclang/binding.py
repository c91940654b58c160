"""Matches the arguments of a call with an op's parameters, and infers its type parameters."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.errors import InputError, did_you_mean
from smtsem.ir.types import Struct, Type, Vector
from smtsem.lowering.speclang import compile_time as t
from smtsem.lowering.speclang import syntax as s
from smtsem.lowering.speclang.compile_time import Thing
from smtsem.lowering.speclang.expressions import Argument, located


def arrange(op: s.Op, args: Sequence[Argument]) -> dict[str, Argument]:
    """The arguments by their parameters' names. Those left out have a default."""
    names, usage = [param.name for param in op.params], " ".join(op.signature.split())
    given: dict[str, Argument] = {}
    for position, arg in enumerate(args):
        if not arg.label and position >= len(names):
            count = f"{len(names)} argument{'s' * (len(names) != 1)}"
            raise InputError(f"'{op.name}' takes {count}, not {len(args)}", arg.loc, usage)
        name = arg.label or names[position]
        if name not in names:
            raise InputError(f"'{op.name}' has no parameter '{name}'", arg.loc, did_you_mean(name, names) or usage)
        if name in given:
            raise InputError(f"the argument '{name}' is given twice", arg.loc)
        given[name] = arg
    for param in op.params:
        if param.name not in given and param.default is None:
            raise InputError(f"'{op.name}' needs an argument for '{param.name}'", None, usage)
    return given


def infer(op: s.Op, given: dict[str, Argument], bound: dict[str, Thing], literals: bool = False) -> None:
    """Adds to `bound` what the arguments that have a type say, or with `literals`, what the others suggest."""
    for param in op.params:
        arg, free = given.get(param.name), set(op.generics) - set(bound)
        if arg and param.type and mentions(param.type, free) and (literals or t.has_type(arg.thing)):
            with located(arg.loc):
                unify(op, param.type, t.default_type(arg.thing), bound)


def unify(op: s.Op, pattern: s.Expr, actual: Type | int, bound: dict[str, Thing]) -> None:
    """Binds the type parameters in `pattern` that are still free. A mismatch shows when the argument is typed."""
    if isinstance(pattern, s.Name) and pattern.name in op.generics:
        bound.setdefault(pattern.name, actual)
    elif isinstance(pattern, s.Apply) and pattern.operator == "<x>" and isinstance(actual, Vector):
        unify(op, pattern.operands[0], actual.count, bound)
        unify(op, pattern.operands[1], actual.element, bound)
    elif isinstance(pattern, s.Apply) and pattern.operator == "tuple" and isinstance(actual, Struct):
        for member, field in zip(pattern.operands, actual.fields, strict=False):
            unify(op, member, field, bound)


def mentions(pattern: s.Expr, names: set[str]) -> bool:
    if isinstance(pattern, s.Apply):
        return any(mentions(operand, names) for operand in pattern.operands)
    return isinstance(pattern, s.Name) and pattern.name in names
