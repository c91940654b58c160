"""Compares the two executors on one world."""

from dataclasses import replace

from smtsem.interpreter.interpreter import run
from smtsem.kernel.solver import smtlib, z3_solver
from smtsem.kernel.symbolic.context import Context, Deadline, deep_recursion
from smtsem.kernel.symbolic.executor import Executor
from smtsem.kernel.symbolic.unrolling import Unroll
from smtsem.search.confirm import fixed
from smtsem.search.features import flip
from smtsem.search.restrictions import Narrowed


def assert_executors_agree(problem, world):
    """Runs `problem.target` both ways, with the world's choices. Returns the concrete run.

    They must agree on how the run ends and, if it returns, on each active lane's values and poison. Only the poison of
    a float reduction with an open order is compared, since the symbolic side leaves its value uninterpreted.
    """
    problem = replace(problem, lanes=world.lanes)
    concrete = run(problem, "target", world)
    if concrete.status in ("hang", "cutoff"):
        return concrete
    context = Context(problem, Deadline(120))
    g = context.g
    with deep_recursion():
        symbolic = Executor(context, "target", Unroll(world.lanes + 8)).run(problem.target)
        flips = {choice.name: flip(choice) for choice in symbolic.choices}
        encoding = Narrowed(context, fixed(world.copy(), frozenset(), flips))
        out = encoding.g

        def assert_value(term, lane, expected, what):
            found = encoding.term(term, {0: out.const(32, lane)})
            if found.op != "const":  # float arithmetic is left to the solver
                script = smtlib.write(out, out.not_(out.equals(found, expected)))
                assert z3_solver.solve(script, 60).status == "unsat", f"{what} in lane {lane} is not {expected}"
            else:
                assert found.data == expected, f"{what} in lane {lane}: symbolic {found.data}, concrete {expected}"

        # The interpreter replaces a chosen value that breaks its condition. Symbolically, that is no run at all.
        if any(stop.kind == "invalid" and encoding.term(stop.cond, {}) is out.true for stop in symbolic.stops):
            return concrete
        ub = g.any(g.or_(*symbolic.ub))
        if concrete.status == "excluded":
            assert_value(g.and_(*symbolic.facts), 0, 0, "the requirements")
            return concrete
        assert_value(ub, 0, concrete.status == "ub", "UB")
        if concrete.status != "ub":
            assert_value(symbolic.alive, 0, concrete.status == "returned", "finishing")
        open_order = any("open order" in why for why in symbolic.approximations)
        for lane, row in concrete.returned.items() if concrete.status == "returned" else ():
            for value, bits in zip(symbolic.returned, row, strict=True):
                assert_value(value.poison, lane, bits is None, "poison")
                if bits is not None and not open_order:
                    assert_value(value.bits, lane, bits, "the result")
    return concrete
