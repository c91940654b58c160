"""Random terms, exactly as written, in the shapes that the normal forms look for."""

import random

from smtsem.kernel.terms.graph import Graph
from smtsem.kernel.terms.term import FoldInfo

WIDTHS = (1, 1, 2, 3, 3, 4, 4)
ASSOCIATIVE = ("and", "or", "xor", "add", "mul", "umin", "umax", "smin", "smax")
BINARY = ("udiv", "urem", "sdiv", "srem", "shl", "lshr", "ashr")


class Maker:
    """It often uses a term again, because most simplifications need two equal ones. Lane variables are 0 to 2."""

    def __init__(self, seed, size, lanes):
        self.random = random.Random(seed)
        self.size = size
        self.g = Graph(lanes, simplify=False)
        self.made = {}
        self.shapes = [getattr(self, name) for name in dir(self) if name.startswith("shape_")]
        self.shapes = [*self.random.sample(self.shapes, 6), self.shape_associative]

    def term(self, width, depth):
        pick, known = self.random.random(), self.made.setdefault(width, [])
        if known and pick < (0.3 if depth else 0.5):
            return self.random.choice(known[-6:])
        found = self.random.choice(self.shapes)(width, depth - 1) if depth else None
        known.append(found or self.leaf(width))
        return known[-1]

    def leaf(self, width):
        if self.random.random() < (0.25 if width > 1 else 0.05):
            return self.constant(width)
        place = self.random.choice([(), (), (self.g.lane(),), (self.g.lane(),), (self.g.lane(1),)])
        return self.g.apply(f"{self.random.choice('xy')}{width}/{len(place)}", width, *place)

    def constant(self, width):
        bit = 1 << self.random.randrange(width)
        return self.g.const(width, self.random.choice([0, 1, -1, bit, bit - 1, -bit, self.random.getrandbits(width)]))

    def operand(self, width, depth):
        return self.constant(width) if self.random.random() < 0.4 else self.term(width, depth)

    def node(self, op, *args, data=None):
        return self.g.node(op, args, 1 if op in ("eq", "ult", "slt") else args[-1].width, data)

    def either_way(self, *args):
        return self.random.sample(args, len(args))

    def concat(self, *parts):
        return self.g.node("concat", parts, sum(part.width for part in parts))

    def widened(self, term, width):
        if term.width >= width:
            return self.g.node("extract", (term,), width, 0)
        return self.concat(term, self.g.const(width - term.width, 0))

    def count(self, width, depth):
        flags = [self.widened(self.term(1, depth), width) for _ in range(self.random.randint(1, 4))]
        return self.node("add", *flags)

    def ballot(self, depth):
        variable = self.random.randrange(3)
        return self.g.node("fold", (self.term(1, depth),), self.g.lanes or 128, FoldInfo("gather", variable))

    def shape_associative(self, width, depth):
        op = self.random.choice(ASSOCIATIVE[:5] if self.random.random() < 0.6 else ASSOCIATIVE)
        constant = [self.constant(width)] * (self.random.random() < 0.3)
        return self.node(op, *[self.term(width, depth) for _ in range(self.random.randint(1, 3))], *constant)

    def shape_logic(self, width, depth):
        def junction(level):
            args = [junction(level - 1) if level and self.random.random() < 0.6 else self.term(1, 0) for _ in "abc"]
            args = [self.node("not", arg) if self.random.random() < 0.4 else arg for arg in args]
            return self.node(self.random.choice(("and", "or")), *args[: self.random.randint(2, 3)])

        return self.widened(junction(2), width) if width > 1 else junction(2)

    def shape_binary(self, width, depth):
        return self.node(self.random.choice(BINARY), self.term(width, depth), self.operand(width, depth))

    def shape_unary(self, width, depth):
        op = self.random.choice(("not", "scale", "scale", "ctpop", "cttz", "ctlz"))
        return self.node(op, self.term(width, depth), data=self.constant(width).data if op == "scale" else None)

    def shape_count_in_parts(self, width, depth):
        parts = self.shape_concat(width, depth)
        return parts and self.node(self.random.choice(("ctpop", "cttz", "ctlz")), parts)

    def shape_test(self, width, depth):
        inner = self.random.choice(WIDTHS)
        sides = self.either_way(self.term(inner, depth), self.operand(inner, depth))
        return self.widened(self.node(self.random.choice(("eq", "eq", "ult", "slt")), *sides), width)

    def shape_equal_sums(self, width, depth):
        common = self.term(4, depth)
        sides = [self.node("add", common, self.term(4, 0), self.operand(4, 0)) for _ in "ab"]
        return self.widened(self.node("eq", sides[0], self.random.choice([sides[1], self.constant(4), common])), width)

    def shape_ite(self, width, depth):
        return self.node("ite", self.term(1, depth), self.operand(width, depth), self.operand(width, depth))

    def shape_masked(self, width, depth):
        op, total = self.random.choice(ASSOCIATIVE), self.term(width, depth)
        total = self.random.choice([total, self.node(op, total, self.term(width, 0))])
        return self.node("ite", self.term(1, 0), *self.either_way(total, self.node(op, total, self.term(width, 0))))

    def shape_extract(self, width, depth):
        wide = width + self.random.randint(0, 3)
        low = self.random.choice([0, self.random.randint(0, wide - width)])
        return self.g.node("extract", (self.term(wide, depth),), width, low)

    def shape_slice_of_parts(self, width, depth):
        wide = width + self.random.randint(1, 3)
        parts = [self.random.choice((self.shape_concat, self.shape_extend))(wide, depth) for _ in "ab"]
        parts[0] = self.random.choice([parts[0], self.node("scale", parts[0], data=self.constant(wide).data)])
        whole = self.random.choice([parts[0], self.node(self.random.choice(ASSOCIATIVE[:4]), *parts)])
        return self.g.node("extract", (whole,), width, self.random.choice([0, 0, wide - width]))

    def shape_concat(self, width, depth):
        cut = self.random.randrange(1, width) if width > 1 else 0
        return self.concat(self.operand(cut, depth), self.operand(width - cut, depth)) if cut else None

    def shape_rejoin(self, width, depth):
        whole, cut = self.term(width + 1, depth), self.random.randrange(width)
        starts = self.random.randrange(2), cut + self.random.randrange(2)
        sizes = [(size, start) for size, start in zip((cut, width - cut), starts, strict=True) if size]
        return self.concat(*[self.g.node("extract", (whole,), *size) for size in sizes])

    def shape_extend(self, width, depth):
        if width == 1:
            return None
        narrow = self.term(self.random.randrange(1, width), depth)
        return self.random.choice([self.widened(narrow, width), self.g.node("sext", (narrow,), width)])

    def shape_disjoint(self, width, depth):
        cut = self.random.randrange(width) + 1
        high = self.node("scale", self.operand(width, depth), data=(1 << cut - self.random.randrange(2)) % (1 << width))
        return self.node(self.random.choice(("and", "or")), self.widened(self.term(cut, depth), width), high)

    def shape_count(self, width, depth):
        narrow = self.count(self.random.choice((2, 3)), depth)
        return self.random.choice(
            [
                self.widened(narrow, width),
                self.widened(self.node("eq", narrow, self.g.const(narrow.width, 0)), width),
                self.node("mul", self.count(width, depth), self.term(width, depth)),
            ]
        )

    def shape_at(self, width, depth):
        anywhere = self.widened(self.term(3, depth), 32)
        wrapped = self.node("urem", anywhere, self.g.const(32, self.size))
        index = self.random.choice([self.g.lane(self.random.randrange(3)), self.g.lane(1), wrapped, anywhere])
        if self.random.random() < 0.15:
            return self.widened(self.g.node("at", (self.g.lane(), index), 32), width)
        return self.g.node("at", (self.term(width, depth), index), width)

    def shape_fold(self, width, depth):
        op = self.random.choice(("any", "any", "and", "or") if width == 1 else (*ASSOCIATIVE, "add", "add", "add"))
        variable, body = self.random.randrange(3), self.term(width, depth)
        if self.random.random() < 0.5:
            body = self.node("and" if op == "any" else op, body, self.term(width, depth))
        if variable and self.random.random() < 0.6:
            body = self.g.node("at", (body, self.g.lane(variable)), width)
        return self.g.node("fold", (body,), width, FoldInfo(op, variable))

    def shape_linear_sum(self, width, depth):
        if not 1 < width <= 4:  # A solver cannot distribute a wider product.
            return None
        flag, value = self.term(1, depth), self.term(width, depth)
        body = self.random.choice(
            [
                self.node("mul", value, self.leaf(width)),
                self.node("scale", value, data=self.constant(width).data),
                self.widened(flag, width),
                self.g.node("sext", (flag,), width),
            ]
        )
        masked = self.node("ite", self.term(1, 0), *self.either_way(body, self.g.const(width, 0)))
        return self.g.node("fold", (self.random.choice([body, masked]),), width, FoldInfo("add", 0))

    def shape_sum_beside_a_count(self, width, depth):
        if not 1 < width <= 3 or not self.g.lanes:
            return None
        body = self.node("ite", self.term(1, depth), self.term(width, depth), self.g.const(width, 0))
        total = self.g.node("fold", (body,), width, FoldInfo(self.random.choice(("add", "xor")), 0))
        return self.node("xor", total, self.widened(self.node("ctpop", self.ballot(0)), width))

    def shape_ballot(self, width, depth):
        ballot = self.ballot(depth)
        first = self.g.node("fold", (self.operand(1, depth),), 32, FoldInfo("first", self.random.randrange(3)))
        empty = self.node("eq", ballot, self.g.const(ballot.width, 0))
        counted = [self.node("ctpop", ballot)] * bool(self.g.lanes or self.random.random() < 0.1)
        return self.widened(self.random.choice([ballot, first, empty, *counted]), width)
