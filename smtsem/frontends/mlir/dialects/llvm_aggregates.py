"""The llvm dialect's vectors, structs and arrays. The spirv dialect's composites are alike."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from smtsem.frontends.mlir import formats
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.definition import Dialect, Form
from smtsem.frontends.mlir.dialects import vector
from smtsem.frontends.mlir.lowering import expect_types
from smtsem.frontends.mlir.operation import Operation
from smtsem.frontends.mlir.site import Attributes, Site
from smtsem.ir import values
from smtsem.ir.nodes import Value

if TYPE_CHECKING:
    from smtsem.frontends.mlir.parser import Parser

llvm = Dialect()

llvm.op("shufflevector", "V V -> V2", vector.shuffle_form)(vector.shuffle)


@llvm.op("extractelement", "V S -> element(V)", "% [ % : S ] {} : V")
def _extract_element(op: Site) -> Value:
    return values.extract_element(op.b, *op.args)


def _insert_element_form(p: Parser, op: Operation) -> None:
    bound = formats.follow(p, op, "% , % [ % : S ] {} : V")
    element, into, index = p.annotate(op.operands, [t.element(bound["V"]), bound["V"], bound["S"]])
    op.operands, op.result_types = [into, element, index], [bound["V"]]


@llvm.op("insertelement", "V element(V) S -> V", _insert_element_form)
def _insert_element(op: Site) -> Value:
    return values.insert_element(op.b, *op.args)


def member_type(owner: Attributes, type_: t.Type, position: Sequence[int]) -> t.Type:
    for index in position:
        if isinstance(type_, t.Struct) and 0 <= index < len(type_.fields):
            type_ = type_.fields[index]
        elif isinstance(type_, t.Array | t.Vector) and 0 <= index < type_.size:
            type_ = type_.element
        else:
            raise owner.invalid(f"finds no member {index} in {t.spell(type_)}")
    return type_


def extract_form(attribute: str) -> Form:
    """The result's type follows from the position."""

    def form(p: Parser, op: Operation) -> None:
        type_ = formats.follow(p, op, f"% ${attribute} {{}} : T")["T"]
        owner = Attributes(op.name, op.loc, op.attributes)
        op.operands = p.annotate(op.operands, [type_])
        op.result_types = [
            type_ if isinstance(type_, t.Named) else member_type(owner, type_, owner.integers(attribute))
        ]

    return form


@llvm.op("extractvalue", "T -> T2", extract_form("position"))
def extract(op: Site, attribute: str = "position") -> Value:
    position = op.integers(attribute)
    member_type(op, op.types[0], position)
    return values.extract_value(op.args[0], position)


def _insert_value_form(p: Parser, op: Operation) -> None:
    type_ = formats.follow(p, op, "% , % $position {} : T")["T"]
    op.operands, op.result_types = [op.operands[1]._replace(type=type_), op.operands[0]], [type_]


def insert(op: Site, into: int, attribute: str) -> Value:
    """`into` says which of the two operands is the aggregate."""
    position = op.integers(attribute)
    expect_types([op.types[1 - into]], [member_type(op, op.types[into], position)], op.loc)
    return values.insert_value(op.args[into], position, op.args[1 - into])


llvm.op("insertvalue", "T _ -> T", _insert_value_form)(partial(insert, into=0, attribute="position"))
