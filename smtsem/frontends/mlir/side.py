"""One side of a problem: the types of its values, and its functions."""

from __future__ import annotations

from collections.abc import Sequence

from smtsem.errors import Location, SmtsemError, Unsupported
from smtsem.frontends.mlir import interfaces
from smtsem.frontends.mlir import types as t
from smtsem.frontends.mlir.dialects import memref
from smtsem.frontends.mlir.launch import take_launch
from smtsem.frontends.mlir.layout import Layout, layout
from smtsem.frontends.mlir.lowering import Lowering, Typed, expect_types
from smtsem.frontends.mlir.operation import Name
from smtsem.frontends.mlir.outlines import Outlines
from smtsem.frontends.mlir.site import Site
from smtsem.frontends.mlir.symbols import Symbol
from smtsem.frontends.mlir.target import Target
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir.builder import Builder
from smtsem.lowering.attributes import Attributes
from smtsem.lowering.calls.callees import Context
from smtsem.lowering.calls.program import Calls
from smtsem.lowering.calls.scope import Scope
from smtsem.lowering.fastmath import FastMath
from smtsem.lowering.launch import Dispatch
from smtsem.lowering.limits import MAX_MEMBERS
from smtsem.lowering.memory.pointers import Pointers
from smtsem.lowering.pure import is_users
from smtsem.lowering.speclang.library import Library
from smtsem.lowering.speclang.limits import MAX_WIDTH
from smtsem.records import dataclass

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


def make_sides(common: Common, source: Symbol, target: Symbol) -> tuple[Side, Side]:
    old, new = (Outlines(common.library, common.target.machine, source) for _ in range(2))
    calls = Calls(common.target.machine, common.dispatch, common.memory, old.of(source), new.of(target))
    return Side(common, calls, old, is_source=True), Side(common, calls, new, is_source=False)


class Side:
    def __init__(self, common: Common, calls: Calls, outlines: Outlines, is_source: bool) -> None:
        self._calls, self._outlines = calls, outlines
        self.is_source, self.fast_math = is_source, common.fast_math
        self.library, self.memory, self.target = common.library, common.memory, common.target
        self.dispatch, self.launch, self.index = common.dispatch, common.dispatch.launch, common.target.index
        self.undefs = 0
        self.globals: dict[str, Symbol | None] = {}
        """The first global of each name that it uses, or None for a workgroup attribution."""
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

    def callee(self, symbol: Symbol, context: Context) -> n.Function:
        b = Builder(symbol.name, symbol.op.loc)
        args = [b.param(self.type(type_, symbol.op.loc)) for type_ in symbol.signature.inputs]
        result = self.body(symbol, b, args, context)
        self.memory.seal(b)
        return self.library.finish(b, result)

    def body(self, symbol: Symbol, b: Builder, args: Sequence[n.Value], context: Context | None = None) -> ir.Type:
        """Lowers a function into `b`, and gives the type of its result. Only a callee has a `context`."""
        signature, loc = symbol.signature, symbol.op.loc
        result = self.results(signature.results, loc)
        scope = Scope(self._calls, self.is_source, b, self._outlines.of(symbol), context, result)
        promises = interfaces.of_results(symbol.attributes, len(signature.results))

        def return_(op: Site) -> None:
            expect_types(op.types, signature.results, op.loc)
            kept = (scope.guards.apply(*pair, "the returned value") for pair in zip(op.args, promises, strict=True))
            scope.leave(n.Value(result, tuple(part for value in kept for part in value.parts)))

        names = [_RETURNS[symbol.op.name]] if symbol.op.name in _RETURNS else ["spirv.Return", "spirv.ReturnValue"]
        if symbol.op.name in ("func.func", "llvm.func"):  # a partial conversion may have changed only one of the two
            names += ["func.return", "llvm.return", "spirv.Return", "spirv.ReturnValue"]
        try:
            params = self._enter(symbol, scope, args)
            self._callers.append(symbol)
            Lowering(self, symbol, scope).region(symbol.body, params, dict.fromkeys(names, return_))
            self._callers.pop()
            if scope.function.has_loops and scope.must_finish(scope.function.steps):
                b.must_finish |= b.blocks.keys()
        except SmtsemError as error:
            raise error if error.loc else type(error)(error.message, loc, error.hint) from None
        return scope.result_type

    def results(self, types: Sequence[t.Type], loc: Location) -> ir.Type:
        """Several results, or none, are one struct."""
        lowered = [self.type(type_, loc) for type_ in types]
        return lowered[0] if len(lowered) == 1 else ir.Struct(tuple(lowered))

    def _enter(self, symbol: Symbol, scope: Scope, args: Sequence[n.Value]) -> list[Typed]:
        """Takes the function's attributes, and gives the arguments of its first block."""
        b, attributes, arguments = scope.b, symbol.attributes, symbol.body[0].arguments
        who = f"@{symbol.name}" if self._callers else "the target"
        self.dispatch.enter(b, take_launch(symbol, attributes), who, outermost=not self._callers)
        interfaces.take_function(symbol, attributes)
        interfaces.take_linkage(attributes)
        scope.enter()
        params = []
        for index, (type_, arg) in enumerate(zip(symbol.signature.inputs, args, strict=True)):
            name = arguments[index].text if index < len(arguments) else ""
            pointee = self._pointee(scope.function.interface.param(index), symbol.op.loc)
            params.append(Typed(type_, scope.parameter(index, arg, name, pointee)))
        buffers = arguments[len(args) :] if symbol.op.name == "gpu.func" else []
        params += memref.attributions(self, b, symbol.name, buffers, attributes)
        attributes.finish()
        return params

    def _pointee(self, stated: Attributes, loc: Location) -> tuple[int, int] | None:
        layouts = (self.layout(stated[name].type, loc) for name in ("byval", "byref", "sret") if name in stated)
        return next(((each.size, each.align) for each in layouts), None)


def _count(type_: t.Type) -> int:
    if isinstance(type_, t.Struct):
        return max(1, sum(map(_count, type_.fields)))
    if isinstance(type_, t.Array):
        return (type_.length or 1) * _count(type_.element)
    return type_.size if isinstance(type_, t.Vector) else 1
