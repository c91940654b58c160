"""One side of a problem: the types of its values, and its functions, each lowered once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from smtsem.errors import Location, Unsupported
from smtsem.frontends.mlir import headers, scalars
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.dialects import memref
from smtsem.frontends.mlir.launch import take_launch
from smtsem.frontends.mlir.layout import Layout, layout
from smtsem.frontends.mlir.lowering import Lowering, Typed, expect_types
from smtsem.frontends.mlir.operation import Name
from smtsem.frontends.mlir.site import Attributes, Site
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.frontends.mlir.target import Target
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.ir.builder import Builder
from smtsem.lowering.fastmath import FastMath
from smtsem.lowering.launch import Dispatch
from smtsem.lowering.limits import MAX_CALL_DEPTH, MAX_MEMBERS
from smtsem.lowering.memory.pointers import Pointers
from smtsem.lowering.pure import is_users
from smtsem.lowering.speclang.library import Library
from smtsem.lowering.speclang.limits import MAX_WIDTH

_SPACES = {"": 0, "global": 1, "workgroup": 3, "private": 5, "constant": 4}
_SPACES |= {"Workgroup": 3} | dict.fromkeys(("StorageBuffer", "CrossWorkgroup", "Function", "Uniform"), 0)
_RETURNS = {"func.func": "func.return", "gpu.func": "gpu.return", "llvm.func": "llvm.return"}


@dataclass(frozen=True, slots=True)
class Common:
    """What the two sides share. The source says how both are launched."""

    library: Library
    memory: Pointers
    fast_math: FastMath
    target: Target
    dispatch: Dispatch
    standard: Library | None
    """The library without the user's files, if there are any."""


class Side:
    def __init__(self, common: Common, is_source: bool) -> None:
        self.is_source, self.fast_math = is_source, common.fast_math
        self.library, self.memory, self.target = common.library, common.memory, common.target
        self.dispatch, self.launch, self.index = common.dispatch, common.dispatch.launch, common.target.index
        self.undefs = 0
        self._functions: dict[Symbol, n.Function] = {}
        self._standard = common.standard
        self._callers: list[Symbol] = []

    def assume(self, what: str) -> None:
        self.library.rely_on(what)

    def is_redefined(self, name: str) -> bool:
        """Whether the user defines an operation that has no namesake in the library, whose place it could take."""
        return bool(self._standard and is_users(self.library, name) and not self._standard.has(name))

    def type(self, type_: t.Type, loc: Location) -> ir.Type:
        if isinstance(type_, ir.Int | ir.Float | ir.Pointer):
            return type_
        if type_ == t.INDEX:
            self.assume(f"index has {self.index.width} bits")
            return self.index
        if isinstance(type_, t.MemRef):  # as its LLVM descriptor, without the nesting
            pointer = self.pointer(type_.space, loc)
            return ir.Struct((pointer, pointer, *[self.index] * (1 + 2 * len(type_.shape))))
        if isinstance(type_, t.TypedPointer):  # inputs never change, so a pointer to one is held as its contents
            return self.type(type_.pointee, loc) if type_.storage == "Input" else self.pointer(type_.storage, loc)
        if _count(type_) > MAX_MEMBERS:
            raise Unsupported(f"a value with more than {MAX_MEMBERS} members", loc)
        if isinstance(type_, t.Vector):
            return ir.Vector(ir.leaves(self.type(type_.element, loc))[0], type_.size)
        if isinstance(type_, t.Struct):
            return ir.Struct(tuple(self.type(member, loc) for member in type_.fields))
        if isinstance(type_, t.Array) and type_.length is not None:
            return ir.Struct((self.type(type_.element, loc),) * type_.length)
        too_wide = isinstance(type_, t.Named) and type_.text.lstrip("sui").isdigit()
        raise Unsupported(f"the type {t.spell(type_)}" + f": an integer has 1 to {MAX_WIDTH} bits" * too_wide, loc)

    def pointer(self, space: str, loc: Location) -> ir.Pointer:
        if space.isdigit() and len(space) < 8:
            return ir.Pointer(int(space))
        if space not in _SPACES:
            raise Unsupported(f"the memory space {space}", loc)
        # SPIR-V does not tell global from generic memory.
        return ir.Pointer(0 if self.target.spirv and space == "global" else _SPACES[space])

    def layout(self, type_: t.Type, loc: Location) -> Layout:
        return layout(type_, self.target, loc)

    def is_outermost(self, function: Symbol) -> bool:
        return self._callers == [function]

    def is_input(self, function: Symbol, name: Name) -> bool:
        return self.is_outermost(function) and any(name is argument for argument in function.body[0].arguments)

    def shown(self, typed: Typed) -> n.Value:
        """A memref is shown as its address."""
        return typed.value.members[memref.ALIGNED] if isinstance(typed.type, t.MemRef) else typed.value

    def callee(self, symbol: Symbol, loc: Location) -> n.Function:
        if symbol in self._callers:
            raise Unsupported(f"recursion in @{symbol.name}", loc)
        if len(self._callers) > MAX_CALL_DEPTH:
            raise Unsupported(f"calls nested more than {MAX_CALL_DEPTH} deep", loc)
        if symbol not in self._functions:
            attributes = symbol.attributes
            if attributes.text("linkage", "external") in ("weak", "linkonce"):
                raise Unsupported(f"a call to @{symbol.name}, which the linker may replace", loc)
            b = Builder(symbol.name, symbol.op.loc)
            args = [b.param(self.type(type_, symbol.op.loc)) for type_ in symbol.signature.inputs]
            result = self.body(symbol, b, args, lambda value: value.parts)
            self.memory.seal(b)
            self._functions[symbol] = self.library.finish(b, result)
        return self._functions[symbol]

    def body(
        self, symbol: Symbol, b: Builder, args: Sequence[n.Value], returned: Callable[[n.Value], tuple[n.Operand, ...]]
    ) -> ir.Type:
        """Lowers a function into `b`, and gives the type of its result. `returned` says which parts of that leave."""
        signature, attributes, loc = symbol.signature, symbol.attributes, symbol.op.loc
        who = f"@{symbol.name}" if self._callers else "the target"
        self.dispatch.enter(b, take_launch(symbol, attributes), who, outermost=not self._callers)
        attributes.ignore(*headers.HARMLESS)
        if attributes.text("function_control", "None") not in ("None", "Inline", "DontInline"):
            raise attributes.unsupported("with a function control that promises purity")
        each = zip(signature.inputs, args, attributes.dictionaries("arg_attrs", len(args)), strict=True)
        params = [Typed(type_, self._argument(b, arg, given)) for type_, arg, given in each]
        buffers = symbol.body[0].arguments[len(args) :] if symbol.op.name == "gpu.func" else []
        params += memref.attributions(self, b, symbol.name, buffers, attributes)
        promises = attributes.dictionaries("res_attrs", len(signature.results))
        attributes.finish()
        types = [self.type(type_, loc) for type_ in signature.results]
        result = types[0] if len(types) == 1 else ir.Struct(tuple(types))

        def return_(op: Site) -> None:
            expect_types(op.types, signature.results, op.loc)
            copies = (Attributes(promise.owner, loc, promise.left) for promise in promises)
            kept = (scalars.with_attributes(b, *pair, "the result") for pair in zip(op.args, copies, strict=True))
            b.end(n.Return(returned(values.aggregate(result, kept))))

        names = [_RETURNS[symbol.op.name]] if symbol.op.name in _RETURNS else ["spirv.Return", "spirv.ReturnValue"]
        if symbol.op.name in ("func.func", "llvm.func"):  # a partial conversion may have changed only one of the two
            names += ["func.return", "llvm.return", "spirv.Return", "spirv.ReturnValue"]
        self._callers.append(symbol)
        Lowering(self, symbol, b).region(symbol.body, params, dict.fromkeys(names, return_))
        self._callers.pop()
        return result

    def _argument(self, b: Builder, value: n.Value, attributes: Attributes) -> n.Value:
        attributes.ignore("spirv.interface_var_abi")
        if not self._callers:
            attributes.ignore("llvm.inreg", "llvm.noalias")  # `signature` has dealt with them
        if any(isinstance(member.type, ir.Pointer) for member in value.members):
            align, size = attributes.power_of_two("llvm.align", 1), attributes.integer("llvm.dereferenceable", 0)
            no_reads, no_writes = attributes.flag("llvm.writeonly"), attributes.flag("llvm.readonly")
            nonnull = attributes.flag("llvm.nonnull")
            members = list(value.members)
            for at, pointer in enumerate(members):
                if not isinstance(pointer.type, ir.Pointer):
                    continue
                if no_reads or no_writes:
                    self.memory.limit(b, pointer, reads=not no_reads, writes=not no_writes)
                tests = [self.memory.aligned(b, pointer, align)] if align > 1 else []
                if nonnull:
                    tests.append(self.memory.compare(b, "ne", pointer, self.memory.null(b, pointer.type.space)).scalar)
                for test in tests:
                    address = b.op("select", 64, test, pointer.scalar, n.Const(64, None))
                    pointer = members[at] = n.Value(pointer.type, (address, *pointer.parts[1:]))
                if size:
                    self.memory.dereferenceable(b, pointer, size)
            value = values.aggregate(value.type, members)
        return scalars.with_attributes(b, value, attributes, "an argument")


def _count(type_: t.Type) -> int:
    if isinstance(type_, t.Struct):
        return max(1, sum(map(_count, type_.fields)))
    if isinstance(type_, t.Array):
        return (type_.length or 1) * _count(type_.element)
    return type_.size if isinstance(type_, t.Vector) else 1
