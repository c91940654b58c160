"""What may be assumed of the functions whose bodies are unknown.

A callee is the same function on both sides, and both must call it alike. So if a call in the target breaks a promise
that all of the source's calls make too, the source has UB. The target may make no other promise.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from smtsem.frontends.llvm import attributes, rules
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.program import LOCAL_LINKAGES, TRAPS, Program
from smtsem.frontends.llvm.target import promises as stated_promises
from smtsem.ir.types import Pointer
from smtsem.lowering import intrinsic_names

Promises = frozenset[str]

_NOT_CONVERGENT = "the absence of convergent"
_BUILTIN = re.compile(
    r"@(mem(cpy|move|set|cmp|chr)|str\w+|s?n?printf|puts|putchar|[mc]alloc|free|l{0,2}abs|__nvvm_reflect|_Z\d+(pow|rootn)\w+"
    r"|(fabs|sqrt|floor|ceil|trunc|round|rint|fmin|fmax|fma|copysign|ldexp|pow|exp2?|log2?|sin|cos|tan)[fl]?)"
)
_WITHOUT_UB = frozenset({*rules.ARITY, "phi", "getelementptr"} - {"udiv", "sdiv", "urem", "srem"})


def _no(effect: attributes.Effect) -> str:
    return f"memory(...) without {effect[0]}: {effect[1]}"


_OF_A_TRAP = frozenset({"noreturn", _NOT_CONVERGENT, *map(_no, attributes.EFFECTS - {("inaccessiblemem", "write")})})


@dataclass(frozen=True, slots=True)
class Callee:
    promises: Promises
    doubt: str = ""
    """Why the model of a call is too coarse to refute with, if it is."""

    def may(self, access: str, *places: str) -> bool:
        return any(_no((place, access)) not in self.promises for place in places or ("argmem", "other"))

    def argument_may(self, index: int, effect: str) -> bool:
        """`effect` is read, write or capture."""
        return f"no {effect} through argument {index}" not in self.promises

    @property
    def convergent(self) -> bool:
        return _NOT_CONVERGENT not in self.promises

    @property
    def returns(self) -> bool:
        return {"willreturn", "nounwind"} <= self.promises and "noreturn" not in self.promises

    @property
    def is_pure(self) -> bool:
        return self.returns and all(_no(effect) in self.promises for effect in attributes.EFFECTS)

    @property
    def has_side_effects(self) -> bool:
        return self.may("write", "argmem", "other", "inaccessiblemem")


def _about_callees(names_: Iterable[str]) -> set[str]:
    return {name for name in names_ if name in attributes.ABOUT_CALLEES or name.startswith('"amdgpu-no-')}


def _promises(program: Program, call: s.Instruction) -> set[str]:
    """Those of the call itself and of its callee's declaration."""
    assert call.call
    interfaces = call.call.interface, program.module.functions[call.callee].interface
    stated = interfaces[0].function.keys() | interfaces[1].function.keys()
    found = _about_callees(stated) | stated & {"noreturn", *attributes.UNCHECKED}
    found |= set() if "convergent" in stated else {_NOT_CONVERGENT}
    effects = attributes.memory_effects(interfaces[0].function) & attributes.memory_effects(interfaces[1].function)
    if not any(isinstance(operand.type, Pointer) for operand in call.operands):
        effects -= {("argmem", "read"), ("argmem", "write")}
    found |= {_no(effect) for effect in attributes.EFFECTS - effects}
    for interface in interfaces:
        found |= {"a noalias result"} if "noalias" in interface.result else set()
        for index, param in enumerate(interface.params):
            found |= _argument_promises(index, param)
    for index in range(len(call.operands)):
        found |= {f"no {a} through argument {index}" for a in ("read", "write") if ("argmem", a) not in effects}
    # LLVM spells out what follows from other attributes.
    found |= {"norecurse"} if "nocallback" in found else set()
    found |= set() if any(access == "write" for _, access in effects) else {"nofree"}
    return found | ({"nosync"} if not effects and _NOT_CONVERGENT in found else set())


def _argument_promises(index: int, param: s.Attributes) -> set[str]:
    found = {
        f"no {access} through argument {index}"
        for access in ("read", "write")
        if not attributes.may_access(param, access)
    }
    if not attributes.may_capture(param):
        return found | {f"no capture through argument {index}"} | _spelled(index, param, "captures")
    return found | _spelled(index, param)


def _spelled(index: int, param: s.Attributes, *known: str) -> set[str]:
    others = {"captures", "initializes", "noalias", "returned", *attributes.UNCHECKED} - set(known)
    return {f"{name}({param[name].text}) on argument {index}".replace("()", "") for name in others & param.keys()}


def _sites(program: Program) -> dict[str, list[tuple[s.Instruction, Promises]]]:
    """Each unknown call with the promises in force there: once for each set that the functions around it make."""
    inherited: dict[s.Function, set[Promises]] = defaultdict(set)
    inherited[program.entry].add(frozenset())
    found: dict[str, list[tuple[s.Instruction, Promises]]] = defaultdict(list)
    for function, body in reversed(program.bodies.items()):
        own = _about_callees(stated_promises(program.module, function))
        if function.linkage in LOCAL_LINKAGES:
            own.discard("norecurse")  # this can follow from who calls it
        contexts = sorted((outer | own for outer in inherited[function]), key=sorted)
        for instr in body.instructions:
            if instr.call and (callee := program.definition(instr)):
                inherited[callee] |= {outer | _about_callees(instr.call.interface.function) for outer in contexts}
            elif intrinsic_names.stem(instr.callee) in TRAPS:
                found[instr.callee].append((instr, _OF_A_TRAP))
            elif instr.callee and program.is_unknown_call(instr):
                found[instr.callee] += [(instr, outer | _promises(program, instr)) for outer in contexts]
    return found


class Callees:
    """Raises `Unsupported` if the target promises more of a callee than the source does."""

    def __init__(self, source: Program, target: Program) -> None:
        self._source, self._target = source, target
        before, after = _sites(source), _sites(target)
        self._known: dict[str, Callee] = {}
        for name in before.keys() | after.keys():
            made = [promises for _, promises in before.get(name) or after[name]]
            common = frozenset.intersection(*made)
            if [promises for _, promises in after.get(name, ())] != made:
                for call, promises in after.get(name, ()):
                    if extra := promises - common:
                        what = f"{min(extra)}, which the target promises of {name} and the source does not"
                        raise target.module.unsupported(what, call.at)
            self._known[name] = Callee(common, self._doubt(name, Callee(common), made))
        self.may_stop = self._matters_if_they_return()
        """Whether a call that does not return has to be modelled, which is costly."""

    def __getitem__(self, name: str) -> Callee:
        return self._known[name]

    @property
    def any_convergent(self) -> bool:
        return any(callee.convergent for callee in self._known.values())

    def _doubt(self, name: str, callee: Callee, made: list[Promises]) -> str:
        calls = self._source.calls.get(name, [])
        if _BUILTIN.fullmatch(name) and not all(
            call.call and "nobuiltin" in call.call.interface.function for call in calls
        ):
            return f"LLVM may know what {name} does"
        extra = frozenset.union(*made) - callee.promises
        if any(promise.startswith(("memory", "no ", "willreturn", "noreturn", _NOT_CONVERGENT)) for promise in extra):
            return f"the calls of {name} have different attributes"
        if callee.is_pure:
            return ""
        if any(promise.startswith(("a noalias", "noalias", "initializes")) for promise in callee.promises):
            return f"what the attributes of {name} say about its pointers is not modelled"
        others = self._target.calls.get(name, [])
        # LLVM merges, hoists and deletes such calls, but never the last one unless it is sure to return.
        may_differ = len(calls) != len(others) or self._source.has_loops or self.reorders
        if not callee.has_side_effects and (others or callee.returns) and may_differ:
            return f"{name} has no side effects, so its calls need not match one for one"
        overstated = (
            any(callee.may(access) != callee.may(access, "other") for access in ("read", "write"))
            or (callee.may("write") and not callee.may("read"))
            or (callee.may("read") and self._source.uses_internal_variables)
        )
        return f"{name} may access less memory than the model lets it" if overstated and self.reorders else ""

    @cached_property
    def reorders(self) -> bool:
        """Whether both sides have the same observations, but plain accesses stand differently among them."""
        before, after = _trace(self._source), _trace(self._target)
        return before != after and set(before) - {"read", "write"} == set(after) - {"read", "write"}

    def _matters_if_they_return(self) -> bool:
        """It does if the source can have UB after such a call, for then that UB excuses nothing."""
        source = self._source
        if all(callee.returns for callee in self._known.values()):
            return False
        if len(source.bodies) > 1 or source.has_loops or any("noreturn" in c.promises for c in self._known.values()):
            return True
        passed = False
        for instr in source.bodies[source.entry].instructions:
            if passed and self._may_have_ub(instr):
                return True
            passed |= instr.callee in self._known and not self[instr.callee].returns
            if passed and instr.call and self._may_have_ub(instr, after_only=True):
                return True
        return False

    def _may_have_ub(self, instr: s.Instruction, after_only: bool = False) -> bool:
        if instr.opcode == "ret":
            interface = self._source.entry.interface
            return bool(
                interface.result or "noreturn" in interface.function or any("returned" in p for p in interface.params)
            )
        if not instr.call:
            return instr.opcode not in _WITHOUT_UB and (instr.opcode != "br" or bool(instr.operands))
        stem, declaration = intrinsic_names.stem(instr.callee), self._source.module.functions.get(instr.callee)
        interfaces = [instr.call.interface, *([declaration.interface] if declaration and not stem else [])]
        guarded = instr.metadata or any(i.result or (any(i.params) and not after_only) for i in interfaces)
        return bool(guarded) or not (instr.callee in self._known or stem.startswith("amdgcn."))


def _trace(program: Program) -> list[str]:
    """The observations and the plain accesses to memory outside allocas, in the order of the text."""
    trace = []
    for function, instr in program.instructions():
        if program.is_synchronising(instr) or program.is_unknown_call(instr):
            trace.append(f"{instr.opcode} {instr.detail} {instr.callee}")
        else:
            trace += [access for _, access in program.public_accesses(function, instr)]
    return trace
