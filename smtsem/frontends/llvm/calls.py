"""The call instruction: its attributes and bundles, and which kind of callee it has."""

from __future__ import annotations

from smtsem.errors import InputError, Unsupported
from smtsem.frontends.llvm import attributes, floats, guards, intrinsics, operations, unknown
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.frame import Frame, lower_type
from smtsem.ir import nodes as n
from smtsem.ir import types as ir
from smtsem.ir import values
from smtsem.lowering import intrinsic_names, pure

_ONLY_AS_DECLARED = (
    "captures",
    "nocapture",
    "readonly",
    "writeonly",
    "readnone",
    "initializes",
    "noalias",
    "returned",
    "byval",
)


def lower(f: Frame, instr: s.Instruction) -> n.Value:
    assert instr.call
    call, name = instr.call, intrinsic_names.stem(instr.callee)
    if not instr.callee:
        raise Unsupported(call.callee.name if call.callee.kind == "other" else "an indirect call")
    for tag, _ in call.bundles:
        if tag != "convergencectrl" and name != "assume":
            raise Unsupported(f'the operand bundle "{tag}"')
    guards.allow(f, call.interface.function, on_function=True)
    if name in intrinsics.WITHOUT_EFFECT or name in intrinsics.TOKENS:
        if instr.type != (s.TOKEN if name in intrinsics.TOKENS else s.VOID):
            raise InputError(f"{instr.callee} does not return {s.spell(instr.type)}")
        return values.poison(ir.VOID)
    # LLVM replaces the attributes on an intrinsic's declaration with its own, which its definition here follows.
    declaration = None if name else f.module.functions.get(instr.callee)
    interfaces = [call.interface]
    if declaration:
        _check_signature(instr, declaration)
        if not f.program.definition(instr):
            guards.allow(f, declaration.interface.function, on_function=True)
            interfaces.append(declaration.interface)
    if "strictfp" in call.interface.function:
        raise Unsupported("a strictfp call")
    if name == "read_register":
        result = intrinsics.read_register(f, instr)
    elif name and any(isinstance(operand.type, s.Opaque) for operand in instr.operands):
        raise Unsupported(f"the intrinsic {instr.callee}")
    else:
        args, promises = _arguments(f, instr, interfaces)
        result = _dispatch(f, instr, name, args, promises)
        rounds = pure.rounds(name) if name else not f.program.definition(instr)
        if rounds and isinstance(ir.element_type(result.type), ir.Float):
            result = floats.relax(f, instr, name or instr.callee, args, result)
    if result.type != lower_type(instr.type):
        raise InputError(f"{instr.callee} returns {result.type} here, not {s.spell(instr.type)}")
    result = floats.restrict(f, result, instr.flags)
    # Whatever is poison by one of these is UB if another says noundef, so those that do come last.
    stated = [guards.of_metadata(f, instr), *(interface.result for interface in interfaces)]
    for each in sorted(stated, key=guards.is_noundef):
        result = guards.apply(f, result, each, f"the result of {instr.callee}")
    if any("noreturn" in interface.function for interface in interfaces):
        f.b.assume(n.FALSE, f"{instr.callee} is noreturn but returns")
    return result


def _check_signature(instr: s.Instruction, callee: s.Function) -> None:
    assert instr.call
    signature, given = callee.signature, tuple(operand.type for operand in instr.operands)
    if (
        instr.type != signature.result
        or (given[: len(signature.params)] if signature.variadic else given) != signature.params
    ):
        raise Unsupported(f"a call that does not match the type of {callee.name}, {s.spell(signature)}")
    if instr.call.interface.convention != callee.interface.convention:
        raise Unsupported(f"a call that does not match the calling convention of {callee.name}")


def _arguments(
    f: Frame, instr: s.Instruction, interfaces: list[s.Interface]
) -> tuple[list[n.Value], list[s.Attributes]]:
    args, stated = [], []
    for index, operand in enumerate(instr.operands):
        lists = [interface.params[index] for interface in interfaces if index < len(interface.params)]
        arg = floats.restrict(f, f.value(operand), instr.flags)
        never_poison = False
        for each in sorted(lists, key=guards.is_noundef):
            arg = guards.apply(f, arg, each, f"argument {index + 1} of {instr.callee}", never_poison)
            never_poison = guards.is_noundef(each)
        args.append(arg)
        stated.append({key: attribute for each in lists for key, attribute in each.items()})
    return args, stated


def _dispatch(f: Frame, instr: s.Instruction, name: str, args: list[n.Value], stated: list[s.Attributes]) -> n.Value:
    if callee := f.program.definition(instr):
        return _call_defined(f, instr, callee, args)
    if f.program.is_unknown_call(instr):
        if any("byval" in each for each in stated):
            raise Unsupported("byval on an argument of an unknown function")
        result = unknown.call(f, instr, args, [guards.is_noundef(each) for each in stated])
        for arg, each in zip(args, stated, strict=True):
            if "returned" in each:
                result = returned(f, arg, result.type)
        return result
    if name:
        return intrinsics.lower(f, instr, name, args)
    return f.call(instr.callee[1:], *args, result=lower_type(instr.type))


def returned(f: Frame, arg: n.Value, type_: ir.Type) -> n.Value:
    """An argument with the attribute `returned`, as the result."""
    if arg.type == type_:
        return arg
    leaves = [ir.leaves(each) for each in (arg.type, type_)]
    if len({sum(leaf.width for leaf in row) for row in leaves}) > 1 or any(
        isinstance(x, ir.Pointer) for row in leaves for x in row
    ):
        raise InputError("the type of an argument that is `returned` must convert to that of the result")
    return operations.bitcast(f, arg, type_)


def _call_defined(f: Frame, instr: s.Instruction, callee: s.Function, args: list[n.Value]) -> n.Value:
    assert instr.call
    if callee.signature.variadic:
        raise Unsupported(f"a call of {callee.name}, which takes a variable number of arguments")
    site = instr.call.interface
    for stated, declared in zip(site.params, callee.interface.params, strict=True):
        for name in _ONLY_AS_DECLARED:
            if name in stated and (name not in declared or stated[name].text != declared[name].text):
                f.unchecked(f"{name} on an argument, where {callee.name} itself does not have it")
    if breach := f.side.effects.breach(f.function, instr, site.function):
        f.unchecked(breach.why)
    if f.program.has_loops and "willreturn" in site.function.keys() - callee.interface.function.keys():
        f.unchecked(f"willreturn on a call, where {callee.name} itself does not have it")
    if promised := attributes.UNCHECKED & site.function.keys() - callee.interface.function.keys():
        f.unchecked(f"{min(promised)} on a call")
    result = f.b.call(f.side.functions[callee], args)
    if callee in f.side.stopping:
        result, stops = result.members
        f.stop_if(stops.scalar)
    return result
