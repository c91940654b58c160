"""The affine dialect, following AffineOps.td."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.affine_expressions import Expression, Operand
from smtsem.frontends.mlir.affine_maps import affine_map, integer_set
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import control, memref
from smtsem.frontends.mlir.lowering import Typed
from smtsem.frontends.mlir.operation import Name, Operation, Tagged
from smtsem.frontends.mlir.site import Site
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.nodes import Const, Doubt, Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

affine = Dialect()

_APPLIED = "( %* ) (? [ %* ] ?)"

affine.op("yield", "_* ->", control.OPERANDS)(control.leave)


def _compute(op: Site, operator: str, x: Value, y: Value) -> Value:
    b = op.b
    if operator in ("+", "*"):
        return _checked(op, values.integer(b, "add" if operator == "+" else "mul", x, y, flags=["nsw"]))
    if _is_positive_constant(y):
        return _divide(op, operator, x, y)
    # LLVM's division is UB for a divisor that is poison, so that case goes around it.
    lost = Value(ir.I1, (values.any_poison(b, _positive(op, y)),))
    result = _divide(op, operator, x, values.select(b, lost, op.index(1), y))
    return values.select(b, lost, values.poison(x.type), result)


def _divide(op: Site, operator: str, x: Value, y: Value) -> Value:
    """`y` is positive."""
    b, zero, one = op.b, op.index(0), op.index(1)
    do, compare = partial(values.integer, b), partial(values.icmp, b)
    if operator == "mod":
        remainder = do("srem", x, y)
        return values.select(b, compare("slt", remainder, zero), do("add", remainder, y), remainder)
    if operator == "floordiv":  # For x < 0, floor(x / y) = -1 - (-1 - x) / y.
        is_negative, complement = compare("slt", x, zero), partial(do, "sub", op.index(-1))
        quotient = do("sdiv", values.select(b, is_negative, complement(x), x), y)
        return values.select(b, is_negative, complement(quotient), quotient)
    # For x > 0, ceil(x / y) = (x - 1) / y + 1. For x <= 0 it is -(-x / y), unless -x overflows.
    at_most_zero = compare("sle", x, zero)
    quotient = do("sdiv", values.select(b, at_most_zero, do("sub", zero, x), do("sub", x, one)), y)
    result = values.select(b, at_most_zero, do("sub", zero, quotient), do("add", quotient, one))
    lowest = op.index(1 << op.side.index.width - 1)
    return values.select(b, compare("eq", x, lowest), do("sdiv", lowest, y), result)


def _checked(op: Site, result: Value) -> Value:
    """A result that is poison if its computation overflowed, or broke a bound that the operation states."""
    # The simplifier reorders terms as if they were mathematical integers, so which step overflows is not specified.
    op.b.emit(Doubt(values.icmp(op.b, "ne", result, result).scalar, "affine arithmetic overflows or breaks a bound"))
    return op.call("affine.checked", result)


def _is_positive_constant(x: Value) -> bool:
    return isinstance(x.scalar, Const) and 0 < (x.scalar.bits or 0) < 1 << x.scalar.width - 1


def _positive(op: Site, divisor: Value) -> Value:
    if _is_positive_constant(divisor):
        return divisor
    is_positive = values.icmp(op.b, "sgt", divisor, op.index(0))
    return op.call("affine.checked", values.poison_unless(op.b, is_positive, divisor))


def _below(op: Site, x: Value, bound: Value, may_be_negative: bool = False) -> Value:
    is_below = values.icmp(op.b, "slt" if may_be_negative else "ult", x, bound)
    is_size = values.icmp(op.b, "sge", bound, op.index(0))
    return _checked(op, values.poison_unless(op.b, values.integer(op.b, "and", is_below, is_size), x))


def _evaluate(op: Site, operands: Sequence[Value], expression: Expression) -> Value:
    if isinstance(expression, int):
        if not -(1 << op.side.index.width - 1) <= expression < 1 << op.side.index.width - 1:
            raise op.unsupported("with a constant that does not fit an index")
        return op.index(expression)
    if isinstance(expression, Operand):
        return operands[expression.position]
    left, right = (_evaluate(op, operands, side) for side in (expression.left, expression.right))
    return _compute(op, expression.op, left, right)


def _apply_map(op: Site, name: str, operands: list[Value]) -> list[Value]:
    """The results of the map of this name. Its operands are removed from the front of the list."""
    map_ = affine_map(op, name)
    used = operands[: map_.operands]
    if len(used) != map_.operands or any(value.type != op.side.index for value in used):
        raise op.invalid(f"needs {map_.operands} indices for its map")
    del operands[: map_.operands]
    return [_evaluate(op, used, result) for result in map_.results]


def _results(op: Site, operands: list[Value]) -> list[Value]:
    results = _apply_map(op, "map", operands)
    if operands:
        raise op.invalid("has more operands than its map")
    return results


def _extremum(op: Site, name: str, results: Sequence[Value]) -> Value:
    if not results:
        raise op.invalid("needs a map with a result")
    return reduce(partial(values.integer, op.b, name), results)


@affine.op("apply min max", "index* -> index", f"$map {_APPLIED} {{}}")
def _apply(op: Site) -> Value:
    results = _results(op, list(op.args))
    if op.name == "apply" and len(results) != 1:
        raise op.invalid("needs a map with one result")
    return _extremum(op, f"s{op.name}", results)


# Linearisation


def _basis(op: Site, dynamic: Sequence[Value], count: int) -> tuple[Value | None, list[Value]]:
    """The outer bound, if there is one, and the `count - 1` sizes after it."""
    basis = op.mixed("static_basis", list(dynamic), exactly=True)
    if not count or len(basis) not in (count - 1, count):
        raise op.invalid("has a basis of the wrong length")
    return (basis[0], basis[1:]) if len(basis) == count else (None, basis)


def _strides(op: Site, sizes: Sequence[Value]) -> list[Value]:
    """For each size, its product with those after it."""
    strides: list[Value] = []
    for size in reversed(sizes):
        strides.insert(0, _compute(op, "*", strides[0], size) if strides else size)
    return strides


def _basis_form(p: Parser, op: Operation) -> None:
    op.attributes["static_basis"] = p.enclosed("(", lambda: formats.position(p, op))
    formats.follow(p, op, "{} : types")


def _delinearize_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "% into")
    _basis_form(p, op)


@affine.op("delinearize_index", "index index* -> index*", _delinearize_form)
def _delinearize(op: Site) -> list[Value]:
    linear, *dynamic = op.args
    bound, sizes = _basis(op, dynamic, len(op.op.result_types))
    sizes = [_positive(op, size) for size in sizes]
    if bound:
        linear = _below(op, linear, _strides(op, [_positive(op, bound), *sizes])[0], may_be_negative=True)
    digits, rest = [], linear
    for stride in _strides(op, sizes):
        digits.append(_compute(op, "floordiv", rest, stride))
        rest = _compute(op, "mod", linear, stride)
    return [*digits, rest]


def _linearize_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, "(? disjoint +disjoint ?) [ %* ] by")
    op.attributes["operandSegmentSizes"] = [len(op.operands)]
    _basis_form(p, op)


@affine.op("linearize_index", "index* -> index", _linearize_form)
def _linearize(op: Site) -> Value:
    count, *_ = *op.integers("operandSegmentSizes"), 0
    indices = op.args[:count]
    bound, sizes = _basis(op, op.args[count:], len(indices))
    if op.flag("disjoint"):
        if bound:
            indices[0] = _below(op, indices[0], bound, may_be_negative=True)
        for axis, size in enumerate(sizes, start=1):
            indices[axis] = _below(op, indices[axis], size)
    terms = map(partial(_compute, op, "*"), indices, _strides(op, sizes))
    return reduce(partial(_compute, op, "+"), [*terms, indices[-1]])


# Memory


def _subscript_form(p: Parser, op: Operation) -> None:
    """`[%i + 1, symbol(%n)]` stands for a map with a dimension for each value."""
    tokens, dimensions = [], dict[str, str]()
    p.expect("[")
    while not p.accept("]"):
        if p.at_value():
            if (value := p.value()).text not in dimensions:
                op.operands.append(value)
            tokens.append(dimensions.setdefault(value.text, f"d{len(dimensions)}"))
        elif not p.token or p.token in "{}[":
            raise p.expected("']'")
        elif not p.accept("symbol"):
            tokens.append(p.next())
    names = " , ".join(dimensions.values()).split()
    op.attributes["map"] = Tagged("affine_map", ("(", *names, ")", "->", "(", *tokens, ")"))


def _access_form(p: Parser, op: Operation) -> None:
    is_store = op.name.endswith("store")
    formats.follow(p, op, "% , %" if is_store else "%")
    _subscript_form(p, op)
    bound = formats.follow(p, op, "{} : M , V" if "vector" in op.name else "{} : M")
    accessed = bound.get("V", t.element(bound["M"]))
    types = [accessed, bound["M"]] if is_store else [bound["M"]]
    op.operands[: len(types)] = p.annotate(op.operands[: len(types)], types)
    op.result_types = [] if is_store else [accessed]


@affine.op("load", "M index* -> element(M)", _access_form)
@affine.op("vector_load", "M index* -> V", _access_form)
def _load(op: Site) -> Value:
    return memref.load(op, _results(op, op.args[1:]))


@affine.op("store", "element(M) M index* ->", _access_form)
@affine.op("vector_store", "V M index* ->", _access_form)
def _store(op: Site) -> None:
    memref.store(op, _results(op, op.args[2:]))


# Control flow


def _bound_form(p: Parser, op: Operation, name: str, keyword: str) -> None:
    if p.at_value():
        op.operands.append(p.value())
        op.attributes[name] = Tagged("affine_map", ("(", "d0", ")", "->", "(", "d0", ")"))
    elif p.accept(keyword) or p.token[:1] == "#" or p.token == "affine_map":
        formats.follow(p, op, f"${name} {_APPLIED}")
    else:
        op.attributes[name] = Tagged("affine_map", ("(", ")", "->", "(", str(p.integer()), ")"))


def _for_form(p: Parser, op: Operation) -> None:
    counter = p.value()
    p.expect("=")
    _bound_form(p, op, "lowerBoundMap", "max")
    p.expect("to")
    _bound_form(p, op, "upperBoundMap", "min")
    formats.follow(p, op, "(? step #step ?)")
    names, initial = control.assignments(p) if p.accept("iter_args") else ([], [])
    formats.follow(p, op, "(? -> results ?)")
    op.operands += p.annotate(initial, op.result_types)
    arguments: list[Name] = p.annotate([counter, *names], [t.INDEX, *op.result_types])
    op.regions = [control.body(p, op, arguments)]
    p.attributes(op)


@affine.op("for", "_* -> _*", _for_form, regions=1)
def _for(op: Site) -> list[Value]:
    op.ignore("operandSegmentSizes")  # The maps say how many operands they take.
    rest = list(op.args)
    start = _extremum(op, "smax", _apply_map(op, "lowerBoundMap", rest))
    limit = _extremum(op, "smin", _apply_map(op, "upperBoundMap", rest))
    step = op.index(op.integer("step", 1, low=1, high=(1 << op.side.index.width - 1) - 1))
    carried = control.operands(op)[len(op.args) - len(rest) :]
    return control.counted_loop(op, [Typed(t.INDEX, start), *carried], limit, step, signed=True)


def _if_form(p: Parser, op: Operation) -> None:
    formats.follow(p, op, f"$condition {_APPLIED}")
    control.arms_form(p, op)


@affine.op("if", "index* -> _*", _if_form, regions=2)
def _if(op: Site) -> list[Value]:
    condition = integer_set(op, "condition")
    if condition.operands != len(op.args):
        raise op.invalid(f"needs {condition.operands} indices for its set")
    holds = values.constant(ir.I1, 1)
    for expression, is_equality in condition.constraints:
        test = values.icmp(op.b, "eq" if is_equality else "sge", _evaluate(op, op.args, expression), op.index(0))
        holds = values.integer(op.b, "and", holds, test)
    return control.conditional(op, holds)
