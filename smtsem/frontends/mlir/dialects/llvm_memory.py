"""The llvm dialect's pointers, globals and accesses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats, headers
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect
from smtsem.frontends.mlir.dialects import memref
from smtsem.frontends.mlir.layout import leaf_offsets
from smtsem.frontends.mlir.operation import DYNAMIC, Operation, TypeAttribute
from smtsem.frontends.mlir.site import Site
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.nodes import Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

llvm = Dialect()

_ATOMIC = "(? atomic (? syncscope ( #syncscope ) ?) #ordering ?)"
_ACCESS = _ATOMIC + " (? invariant +invariant ?) (? invariant_group +invariantGroup ?) {}"
_GEP_FLAGS = {"inbounds": 3, "nusw": 2, "nuw": 4, "inbounds_flag": 1, "none": 0}
_ORDERINGS = ("not_atomic", "unordered", "monotonic", "", "acquire", "release", "acq_rel", "seq_cst")


@llvm.op("ptrtoint", "P -> S", "% {} : P to S")
def _to_integer(op: Site) -> Value:
    return op.side.memory.to_integer(op.b, op.args[0], ir.Int(op.result_element.width))


@llvm.op("inttoptr", "S -> P", "% {} : S to P")
@llvm.op("addrspacecast", "P2 -> P", "% {} : P2 to P")
def _to_pointer(op: Site) -> Value:
    memory = op.side.memory
    return (memory.from_integer if op.name == "inttoptr" else memory.cast)(op.b, op.args[0], _space(op.result_type))


def _space(pointer: t.Type) -> int:
    assert isinstance(pointer, ir.Pointer)
    return pointer.space


def _global_form(p: Parser, op: Operation) -> None:
    headers.keywords(p, op)
    p.expect("(")
    if p.token != ")":
        op.attributes["value"] = p.attribute()
    type_ = formats.follow(p, op, ") {} (? : T ?)").get("T", t.Named("a string"))
    op.attributes["global_type"] = TypeAttribute(type_)
    op.regions = [p.region() if p.token == "{" else []]


llvm.symbol("mlir.global", _global_form)


@llvm.op("mlir.addressof", "-> P", "#global_name {} : P")
def _address_of(op: Site) -> Value:
    if (function := op.function.symbol.find(str(op.left.get("global_name")))) and function.op.name == "llvm.func":
        raise op.unsupported("of a function")
    symbol = memref.find_global(op, "global_name", "llvm.mlir.global")
    attributes = symbol.attributes
    element = type_ = attributes.type("global_type")
    while isinstance(element, t.Array):
        element = element.element
    size, align, *_ = op.side.layout(type_, op.loc)
    return memref.variable(op, symbol, attributes, element, size, align, attributes.integer("addr_space", 0))


def _gep_form(p: Parser, op: Operation) -> None:
    bits = 0
    while p.token in _GEP_FLAGS:
        bits |= _GEP_FLAGS[p.next()]
        p.accept("|")
    op.attributes["noWrapFlags"] = bits
    op.attributes["elem_type"] = TypeAttribute(formats.follow(p, op, "% &rawConstantIndices {} : function , T")["T"])


@llvm.op("getelementptr", "T _* -> T", _gep_form)
def _gep(op: Site) -> Value:
    bits, dynamic = op.integer("noWrapFlags", 0, high=7), op.args[1:]
    written = [DYNAMIC if index == -(1 << 31) else index for index in op.integers("rawConstantIndices")]
    if any(isinstance(type_, t.Vector) for type_ in op.types):
        raise op.unsupported("of vectors")
    if not isinstance(op.result, ir.Pointer) or not all(isinstance(type_, ir.Int) for type_ in op.types[1:]):
        raise op.invalid("takes a pointer and integers")
    if written.count(DYNAMIC) != len(dynamic):
        raise op.invalid("needs one operand for each index that is not a constant")
    indices = [dynamic.pop(0).scalar if index == DYNAMIC else n.Const(64, index % (1 << 64)) for index in written]
    flags = [flag for bit, flag in enumerate(("inbounds", "nusw", "nuw")) if bits >> bit & 1]
    return element_pointer(op, t.Array(None, op.type("elem_type"), None), indices, flags)[0]


def element_pointer(
    op: Site, type_: t.Type, indices: Sequence[n.Operand], flags: Sequence[str], bounded: bool = False
) -> tuple[Value, t.Type]:
    """Steps into `type_`, which the first operand points at. With `bounded`, an index past the end gives poison."""
    steps: list[tuple[n.Operand, int]] = []
    for index in indices:
        if isinstance(type_, t.Struct):
            if not isinstance(index, n.Const) or index.bits is None or index.bits >= len(type_.fields):
                raise op.invalid(f"needs a constant that names a field of {type_}")
            steps.append((n.Const(64, op.side.layout(type_, op.loc).offsets[index.bits] % (1 << 64)), 1))
            type_ = type_.fields[index.bits]
        elif isinstance(type_, t.Array | t.Vector):
            stride = type_.stride if isinstance(type_, t.Array) else None
            if bounded and type_.size:
                length = n.Const(index.width, min(type_.size, 1 << index.width - 1))
                index = op.b.op(
                    "select", index.width, op.b.op("ult", 1, index, length), index, n.Const(index.width, None)
                )
            steps.append((index, stride or op.side.layout(type_.element, op.loc).size))
            type_ = type_.element
        else:
            op.side.layout(type_, op.loc)
            raise op.invalid(f"cannot step into {t.spell(type_)}")
    steps = [(index, scale) for index, scale in steps if index != n.Const(index.width, 0)]
    return op.side.memory.gep(op.b, op.args[0], steps, flags) if steps else op.args[0], type_


def _alloca_form(p: Parser, op: Operation) -> None:
    bound = formats.follow(p, op, "(? inalloca +inalloca ?) % x T {} : function")
    op.attributes["elem_type"] = TypeAttribute(bound["T"])


@llvm.op("alloca", "S -> P", _alloca_form)
def _alloca(op: Site) -> Value:
    count, layout = op.args[0].scalar, op.side.layout(op.type("elem_type"), op.loc)
    if not isinstance(count, n.Const) or count.bits is None:
        raise op.unsupported("of a size that is not a constant")
    align = op.power_of_two("alignment", layout.align)
    return op.side.memory.alloca(op.b, count.bits * layout.size, align, _space(op.result_type))


def _access(op: Site, type_: t.Type) -> tuple[int, list[int]]:
    """The alignment, and the offsets of the leaves."""
    if op.choice("ordering", _ORDERINGS, "not_atomic") != "not_atomic" or op.flag("volatile_"):
        raise op.unsupported("that is atomic or volatile")
    op.ignore("nontemporal")
    align = op.power_of_two("alignment", op.side.layout(type_, op.loc).align)
    return align, leaf_offsets(type_, op.side.target, op.loc)


@llvm.op("load", "P -> T", f"(? volatile +volatile_ ?) % {_ACCESS} : P -> T")
def _load(op: Site) -> Value:
    return op.side.memory.load(op.b, op.args[0], op.result, *_access(op, op.result_type))


@llvm.op("store", "T P ->", f"(? volatile +volatile_ ?) % , % {_ACCESS} : T , P")
def _store(op: Site) -> None:
    op.side.memory.store(op.b, op.args[1], op.args[0], *_access(op, op.types[0]))


@llvm.op("intr.lifetime.start intr.lifetime.end", "P ->", "% {} : P")
def _lifetime(op: Site) -> None:
    op.side.memory.lifetime(op.b, op.args[0], alive=op.name.endswith("start"))
