"""What a term means, in Z3's own operators: `smtsem.kernel.terms.term` read again, with none of smtsem's code."""

from functools import reduce

import z3

BINARY = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "any": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "add": lambda a, b: a + b,
    "mul": lambda a, b: a * b,
    "umin": lambda a, b: z3.If(z3.ULT(a, b), a, b),
    "umax": lambda a, b: z3.If(z3.ULT(a, b), b, a),
    "smin": lambda a, b: z3.If(a < b, a, b),
    "smax": lambda a, b: z3.If(a < b, b, a),
    "udiv": z3.UDiv,
    "urem": z3.URem,
    "sdiv": lambda a, b: a / b,
    "srem": z3.SRem,
    "shl": lambda a, b: a << b,
    "lshr": z3.LShR,
    "ashr": lambda a, b: a >> b,
    "concat": lambda low, high: z3.Concat(high, low),
    "gather": lambda low, high: z3.Concat(high, low),
}
TESTS = {"eq": lambda a, b: a == b, "ult": z3.ULT, "slt": lambda a, b: a < b}


class Meaning:
    """In a wave of `size` lanes. `lanes` gives each lane variable a number."""

    def __init__(self, size):
        self.size = size
        self.known = {}
        self.free = {}

    def variables(self, term):
        if term not in self.free:
            inside = [self.variables(arg) for arg in term.args]
            if term.op in ("at", "fold"):
                inside[0] = inside[0] - {0 if term.op == "at" else term.data[1]}
            self.free[term] = {term.data} if term.op == "lane" else set().union(*inside)
        return self.free[term]

    def of(self, term, lanes):
        key = (term, *[lanes[variable] for variable in sorted(self.variables(term))])
        if key not in self.known:
            self.known[key] = self._of(term, lanes)
            assert self.known[key].size() == term.width, term
        return self.known[key]

    def _of(self, term, lanes):
        op, width, data = term.op, term.width, term.data
        if op in ("const", "lane"):
            return z3.BitVecVal(data if op == "const" else lanes[data], width)
        if op == "fold":
            each = [self.of(term.args[0], {**lanes, data[1]: lane}) for lane in range(self.size)]
            if data[0] == "first":
                return first([bit == 1 for bit in each], width)
            value = reduce(BINARY[data[0]], each)
            return z3.ZeroExt(width - value.size(), value)
        if op == "at":
            index = self.of(term.args[1], lanes)
            each = [self.of(term.args[0], {**lanes, 0: lane}) for lane in range(self.size)]
            index = index & self.size - 1 if self.size.bit_count() == 1 else index
            return reduce(lambda rest, lane: z3.If(index == lane, each[lane], rest), range(self.size), each[-1])
        args = [self.of(arg, lanes) for arg in term.args]
        if op == "apply":
            if data == "wave size":
                return z3.BitVecVal(self.size, width)
            return z3.BitVec(f"{data} {[z3.simplify(arg).as_long() for arg in args]}", width)
        if op in BINARY:
            return reduce(BINARY[op], args)
        if op in TESTS:
            return z3.If(TESTS[op](*args), z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))
        a = args[0]
        if op in ("ctpop", "cttz", "ctlz"):
            bits = [z3.Extract(k, k, a) for k in range(width)]
            if op == "ctpop":
                return reduce(BINARY["add"], [z3.ZeroExt(width - 1, bit) for bit in bits])
            return first([bit == 1 for bit in (bits if op == "cttz" else bits[::-1])], width)
        return {
            "not": lambda: ~a,
            "scale": lambda: a * data,
            "ite": lambda: z3.If(a == 1, args[1], args[2]),
            "sext": lambda: z3.SignExt(width - a.size(), a),
            "extract": lambda: z3.Extract(data + width - 1, data, a),
        }[op]()


def first(tests, width):
    found = z3.BitVecVal(len(tests), width)
    for place, test in reversed(list(enumerate(tests))):
        found = z3.If(test, z3.BitVecVal(place, width), found)
    return found
