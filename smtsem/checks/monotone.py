"""Is an op monotone in poison? If not, dropping a flag upstream of it can add UB or change its result.

That is a refinement problem of its own: the op on some operands is the source, and the op on the same operands, with
any of their poison replaced by a value, is the target.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, MutableMapping

from smtsem.checks.refinement import decide
from smtsem.errors import InputError
from smtsem.interpreter.replay import replay
from smtsem.interpreter.world import World
from smtsem.ir import flow, names
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.problem import Active, Input, Problem
from smtsem.ir.types import Int
from smtsem.kernel.symbolic.context import sees_poison
from smtsem.search.outcome import Options

SECONDS = 2.0
"""For one op. A warning is not worth a long wait."""

_CONSEQUENCES = {
    "target has UB": "adds UB",
    "target is more poisonous": "makes the result poison",
    "target differs in value": "changes the result",
    "target hangs": "makes it hang",
}


def monotonicity(function: n.Function, lanes: int | None, active: Active = "any") -> Problem:
    """A problem that is proved, or vacuous, exactly if `function` is monotone.

    Its inputs are the operands, then what replaces each where it is poison. That may be poison in turn.
    """
    counts, seen = Counter(param.name for param in function.params), Counter[str]()
    operands = []
    for param in function.params:
        operands.append(Input(names.leaf(param.name, seen[param.name], counts[param.name]), Int(param.width)))
        seen[param.name] += 1
    inputs = (*operands, *(Input(f"{operand.name}'", operand.type) for operand in operands))

    def side(name: str) -> n.Function:
        b = Builder(name, function.loc)
        params = [b.param(each.type, each.name) for each in inputs]
        args = params[: len(operands)]
        if name == "target":
            for position, (old, new) in enumerate(zip(args[:], params[len(operands) :], strict=True)):
                is_poison = b.op("is_poison", 1, old.scalar)
                args[position] = n.Value(
                    old.type, (b.op("select", old.scalar.width, is_poison, new.scalar, old.scalar),)
                )
        b.end(n.Return(b.call(function, args).visible))
        return b.finish(function.result, kernel=True)

    return Problem(inputs, side("source"), side("target"), lanes, active)


def warnings(
    problem: Problem, known: MutableMapping[Hashable, str | None], seconds: float = SECONDS
) -> tuple[str, ...]:
    """One for each of the user's ops in `problem` that is not monotone. `known` keeps the answers between calls."""
    found = []
    for function in _suspects(problem):
        # The places of its instructions tell variants and specialisations apart, as far as is worth it.
        places = tuple(str(instr.loc) for instr in flow.walk(flow.instructions(function.body)))
        if (key := (function.name, problem.lanes, places)) not in known:
            known[key] = _check(function, problem.lanes, seconds)
        found.append(known[key])
    return tuple(dict.fromkeys(filter(None, found)))


def _suspects(problem: Problem) -> Iterator[n.Function]:
    """The functions outside the library that can test for poison. The prelude's two tests are meant to."""
    own = [*flow.instructions(problem.source.body), *flow.instructions(problem.target.body)]
    called = dict.fromkeys(instr.function for instr in flow.walk(own) if isinstance(instr, n.Call))
    library = {function for function in called if function.library}
    for function in called:
        if function.params and not function.library and function.name not in ("uniform", "agreed"):
            inside = flow.walk(flow.instructions(function.body), set(library))
            if any(map(sees_poison, inside)):
                yield function


def _check(function: n.Function, lanes: int | None, seconds: float) -> str | None:
    problem = monotonicity(function, lanes)
    try:
        outcome = decide(problem, Options(timeout=seconds))
    except InputError:  # An empty `choose`, on operands that the user's code may never pass.
        return None
    if outcome.counterexample is None:
        return None
    world = _shrunk(problem, outcome.counterexample)
    count, active = len(function.params), world.active
    before, changes = [], []
    for old, new in zip(problem.inputs[:count], problem.inputs[count:], strict=True):
        row = [_cell(world, old.name, lane) for lane in active]
        replaced = [
            _cell(world, new.name, lane) if cell == "poison" else cell for lane, cell in zip(active, row, strict=True)
        ]
        if replaced == row:
            before.append(f"{old.name} = [{', '.join(row)}]")
        else:
            changes.append(f"{old.name} from [{', '.join(row)}] to [{', '.join(replaced)}]")
    where = f"lane{'s' * (len(active) > 1)} {', '.join(map(str, active))} active"
    consequence = _CONSEQUENCES.get(replay(problem, world).reason, "changes what is observed")
    witness = f"with {' and '.join([where, *before])}, changing {' and '.join(changes)} {consequence}"
    return f"op '{function.name}' is not monotone in poison: {witness}"


def _cell(world: World, name: str, lane: int) -> str:
    return (
        "poison" if world.lookup(names.poison_of(name), (lane,), 1) else str(world.tables.get(name, {}).get((lane,), 0))
    )


def _shrunk(problem: Problem, world: World) -> World:
    """Fewer active lanes, then less poison and smaller values: enough to fit on a line."""

    def attempt(name: str, lane: int, value: int) -> None:
        table = world.tables.setdefault(name, {})
        if (old := table.get((lane,), 0)) > value:
            table[lane,] = value
            if not world.active or replay(problem, world, budget=200).status != "refuted":
                table[lane,] = old

    world = world.copy()
    for lane in reversed(world.active):
        attempt(names.ACTIVE, lane, 0)
    for lane in world.active:
        for each in problem.inputs:
            for name, value in ((names.poison_of(each.name), 0), (each.name, 0), (each.name, 1)):
                attempt(name, lane, value)
    return world
