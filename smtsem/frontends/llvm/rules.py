"""The typing rules of instructions and constant expressions, and the flags that each may carry."""

from __future__ import annotations

from smtsem.errors import Unsupported
from smtsem.frontends.llvm import syntax as s
from smtsem.frontends.llvm.lexer import File, words
from smtsem.ir.types import I1, I32, Float, Int, Pointer, Vector

INTEGER_OPS = words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
FLOAT_OPS = words("fadd fsub fmul fdiv frem")
FAST_MATH = words("nnan ninf nsz arcp contract afn reassoc fast")

# What a cast takes and gives, and whether it must widen (1) or narrow (-1).
CASTS: dict[str, tuple[type, type, int]] = {
    "trunc": (Int, Int, -1),
    "zext": (Int, Int, 1),
    "sext": (Int, Int, 1),
    "fptrunc": (Float, Float, -1),
    "fpext": (Float, Float, 1),
    "fptoui": (Float, Int, 0),
    "fptosi": (Float, Int, 0),
    "uitofp": (Int, Float, 0),
    "sitofp": (Int, Float, 0),
    "ptrtoint": (Pointer, Int, 0),
    "ptrtoaddr": (Pointer, Int, 0),
    "inttoptr": (Int, Pointer, 0),
    "addrspacecast": (Pointer, Pointer, 0),
    "bitcast": (object, object, 0),
}
ARITY = {
    **dict.fromkeys((*INTEGER_OPS, *FLOAT_OPS, "icmp", "fcmp", "extractelement", "insertvalue"), 2),
    **dict.fromkeys((*CASTS, "fneg", "freeze", "extractvalue"), 1),
    **dict.fromkeys(("select", "insertelement", "shufflevector"), 3),
}
CONSTANT_EXPRESSIONS = frozenset(
    (*INTEGER_OPS, *CASTS, "getelementptr", "extractelement", "insertelement", "shufflevector")
)
FLAGS: dict[str, frozenset[str]] = {
    **dict.fromkeys(("add", "sub", "mul", "shl", "trunc"), frozenset({"nuw", "nsw"})),
    **dict.fromkeys(("udiv", "sdiv", "lshr", "ashr"), frozenset({"exact"})),
    **dict.fromkeys(("zext", "uitofp"), frozenset({"nneg"})),
    **dict.fromkeys((*FLOAT_OPS, "fneg", "fcmp", "fptrunc", "fpext", "phi", "select", "call"), FAST_MATH),
    **dict.fromkeys(("load", "store"), frozenset({"atomic", "volatile"})),
    "or": frozenset({"disjoint"}),
    "icmp": frozenset({"samesign"}),
    "getelementptr": frozenset({"inbounds", "nusw", "nuw"}),
    "alloca": frozenset({"inalloca", "swifterror"}),
    "atomicrmw": frozenset({"volatile"}),
    "cmpxchg": frozenset({"weak", "volatile"}),
}
PREDICATES = {
    "icmp": words("eq ne ugt uge ult ule sgt sge slt sle"),
    "fcmp": words("false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"),
}


class _IllTyped(Exception):
    pass


def check(instr: s.Instruction, file: File) -> None:
    """Sets the result type of an operation in `ARITY`, or of getelementptr."""
    types = [operand.type for operand in instr.operands]
    for type_ in (*types, instr.type):
        if isinstance(type_, s.Opaque) and type_ != s.VOID:
            raise Unsupported(f"the type {type_.name}", file.locate(instr.at))
    try:
        _need(len(types) == ARITY.get(instr.opcode, max(len(types), 1)), "has the wrong number of operands")
        instr.type = _result(instr, types)
    except _IllTyped as fault:
        found = ", ".join(map(s.spell, types))
        raise file.error(f"{instr.opcode} {fault}", instr.at, f"its operands have the types {found}") from None


def _need(holds: bool, complaint: str) -> None:
    if not holds:
        raise _IllTyped(complaint)


def _count(type_: s.Type) -> int | None:
    return type_.count if isinstance(type_, Vector) else None


def _result(instr: s.Instruction, types: list[s.Type]) -> s.Type:
    op, first = instr.opcode, types[0]
    if op in INTEGER_OPS or op == "icmp":
        _need(isinstance(s.element(first), Int | Pointer if op == "icmp" else Int), "needs integers")
        _need(first == types[1], "needs operands of one type")
    elif op in FLOAT_OPS or op in ("fneg", "fcmp"):
        _need(isinstance(s.element(first), Float), "needs floats")
    elif op in CASTS:
        _need(_is_valid_cast(op, first, instr.type), f"cannot convert {s.spell(first)} to {s.spell(instr.type)}")
        return instr.type
    elif op == "select":
        _need(types[1] == types[2], "needs arms of one type")
        _need(s.element(first) == I1 and _count(first) in (None, _count(types[1])), "needs an i1, or one per element")
        return types[1]
    elif op == "getelementptr":
        return _getelementptr(instr, types)
    elif op in ("extractvalue", "insertvalue"):
        return _aggregate(instr, types)
    elif op != "freeze":
        return _vector(instr, types)
    if op in PREDICATES:
        return Vector(I1, first.count) if isinstance(first, Vector) else I1
    return first


def _is_valid_cast(op: str, source: s.Type, target: s.Type) -> bool:
    old, new = s.element(source), s.element(target)
    if not isinstance(old, Int | Float | Pointer) or not isinstance(new, Int | Float | Pointer):
        return False
    if op == "bitcast":
        same_kind = old == new or not (isinstance(old, Pointer) or isinstance(new, Pointer))
        return same_kind and old.width * (_count(source) or 1) == new.width * (_count(target) or 1)
    takes, gives, growth = CASTS[op]
    fits = isinstance(old, takes) and isinstance(new, gives) and _count(source) == _count(target)
    return fits and old != new and (not growth or (new.width - old.width) * growth > 0)


def _getelementptr(instr: s.Instruction, types: list[s.Type]) -> s.Type:
    pointer = s.element(types[0])
    if not isinstance(pointer, Pointer):
        raise _IllTyped("needs a pointer")
    _need(all(isinstance(s.element(type_), Int) for type_ in types[1:]), "needs integer indices")
    inner: s.Type | None = instr.subject
    for index in instr.operands[2:]:
        if isinstance(inner, s.Record):
            field = field_number(index)
            inner = None if field is None else s.member(inner, field)
        else:
            inner = inner.element if isinstance(inner, s.Array | Vector) else None
        _need(inner is not None, f"has an index that selects nothing in {s.spell(instr.subject)}")
    counts = {type_.count for type_ in types if isinstance(type_, Vector)}
    _need(len(counts) < 2, "needs vectors of one length")
    return Vector(pointer, counts.pop()) if counts else pointer


def field_number(index: s.Operand) -> int | None:
    """The field of a struct that a getelementptr index selects: a constant, or a splat of one."""
    numbers = {item.bits if item.kind in ("bits", "zero") else None for item in index.members or (index,)}
    return numbers.pop() if len(numbers) == 1 else None


def _aggregate(instr: s.Instruction, types: list[s.Type]) -> s.Type:
    _need(bool(instr.indices), "needs an index")
    inner = types[0]
    for index in instr.indices:
        if isinstance(inner, Vector) or (found := s.member(inner, index)) is None:
            raise _IllTyped(f"has an index that selects nothing in {s.spell(inner)}")
        inner = found
    if instr.opcode == "extractvalue":
        return inner
    _need(inner == types[1], f"needs a value of type {s.spell(inner)}")
    return types[0]


def _vector(instr: s.Instruction, types: list[s.Type]) -> s.Type:
    vector, last = types[0], types[-1]
    if not isinstance(vector, Vector):
        raise _IllTyped("needs a vector")
    if instr.opcode != "shufflevector":
        _need(isinstance(last, Int), "needs an integer index")
        _need(len(types) == 2 or types[1] == vector.element, "needs a value of the element type")
        return vector.element if len(types) == 2 else vector
    _need(vector == types[1], "needs two vectors of one type")
    if not isinstance(last, Vector) or last.element != I32:
        raise _IllTyped("needs a mask that is a vector of i32")
    for item in instr.operands[2].members or instr.operands[2:]:
        in_range = item.kind in ("bits", "zero", "undef", "poison") and item.bits < 2 * vector.count
        _need(in_range, "needs a constant mask that selects among its operands' elements")
    return Vector(vector.element, last.count)
