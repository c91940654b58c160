"""Sentences on the parts of a world that no lane table shows: memory, results of calls, unknowns and choices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from smtsem.errors import Location
from smtsem.explain.notation import POISON, lane_list, show
from smtsem.interpreter.lanes import Bits, members
from smtsem.interpreter.memory import WAVE
from smtsem.interpreter.runs import Run
from smtsem.interpreter.world import World
from smtsem.ir import names
from smtsem.ir.memory import OBSERVATION_ID
from smtsem.ir.types import BF16, F16, F32, F64, Int, Scalar

_MOST = 4
_FORMATS = {str(format_): format_ for format_ in (F16, BF16, F32, F64)}


def on_line(run: Run, loc: Location | None) -> str:
    """Names the file too, if the run has entered an op that another one defines."""
    if not loc:
        return ""
    is_elsewhere = run.start and run.start.source.name != loc.source.name
    return f" on line {loc.line}{f' of {loc.source.name}' if is_elsewhere else ''}"


def facts(world: World, runs: dict[str, Run], cell: Scalar) -> list[str]:
    found = [*_memory(world, list(runs.values()), cell), *_few(list(_results(world, next(iter(runs.values())))))]
    found += _few(list(dict.fromkeys(line for run in runs.values() for line in _changes(run, cell))))
    found += _few(list(_shared(world)))
    for side, run in runs.items():
        found += _few(list(dict.fromkeys(_choices(side, run))))
    return found


def _few(sentences: Sequence[str]) -> list[str]:
    return [*sentences[:_MOST], f"and {len(sentences) - _MOST} more"] if len(sentences) > _MOST + 1 else list(sentences)


def _memory(world: World, runs: Sequence[Run], cell: Scalar) -> Iterator[str]:
    if not any(key[0] == WAVE for run in runs for key in run.memory.origins):
        return
    known = {key: show(cell, [value]) for key, value in world.tables.get(names.MEMORY, {}).items() if value}
    known |= {key: POISON for key, value in world.tables.get(names.poison_of(names.MEMORY), {}).items() if value}
    if not known:
        yield "memory starts as 0"
    for epoch in sorted({key[0] for key in known}):
        held = _few([f"{known[key]} at {key[-1]:#x}" for key in sorted(known) if key[0] == epoch])
        when = f"after write {epoch} by other code, memory holds" if epoch else "memory starts with"
        yield f"{when} {', '.join(held)} (as {cell}), and 0 elsewhere"


def _changes(run: Run, cell: Scalar) -> Iterator[str]:
    """What other code has to store for the run to go as it does."""
    writers = [observation for observation in run.observations if observation.instr.writes]
    for (_, address), (epoch, value) in run.memory.changes.items():
        instr, loc, *_ = writers[epoch - 1]
        place = f"{instr.name}{on_line(run, loc)}"
        who = place if instr.effect.kind == "call" else f"by the {place}, another wave"
        yield f"{who} has to store {show(cell, [value])} at {address:#x}"


def _results(world: World, run: Run) -> Iterator[str]:
    positions = [0] * world.lanes
    for observation in run.observations:
        alike: dict[str, list[int]] = {}
        dests = [dest for dest in observation.instr.dests if dest.name != OBSERVATION_ID]
        events, happened = dict(observation.instr.effect.events), dict[str, list[int]]()
        for lane in members(observation.mask):
            key, found = (lane, positions[lane]), []
            positions[lane] += 1
            for index, dest in enumerate(dests):
                name = names.result(index, dest.width)
                poison = world.lookup(names.poison_of(name), key, 1)
                found.append(None if poison else world.lookup(name, key, dest.width))
            if events and (event := events.get(found.pop() or 0)):
                happened.setdefault(event, []).append(lane)
            if found:
                shown = (show(Int(dest.width), [bits]) for dest, bits in zip(dests, found, strict=False))
                alike.setdefault(", ".join(shown), []).append(lane)
        call = f"{observation.instr.name}{on_line(run, observation.loc)}"
        if alike:
            values = _few([f"{value} in {lane_list(lanes)}" for value, lanes in alike.items()])
            yield f"{call} returns {'; '.join(values)}"
        yield from (f"{call} {event}, in {lane_list(lanes)}" for event, lanes in happened.items())


_OBLIGATIONS = (names.shared("provenance "), names.shared("byte that rules out "))
"""These unknowns only pick the obligation that fails, which the mismatch names."""


def _shared(world: World) -> Iterator[str]:
    for name, table in sorted(world.tables.items()):
        for key, value in sorted(table.items()) if name.startswith(names.shared("")) else ():
            arguments = f"({', '.join(map(_number, key))})" if key else ""
            if value and not name.startswith(_OBLIGATIONS):
                yield f"the unknown '{name.removeprefix(names.shared(''))}'{arguments} is {_number(value)}"


def _number(bits: int) -> str:
    return str(bits) if bits < 10_000 else hex(bits)


def _choices(side: str, run: Run) -> Iterator[str]:
    alike: dict[tuple[str, str, str, Bits], list[int]] = {}
    for choice, value in run.choices:
        alike.setdefault((choice.name, choice.kind, on_line(run, choice.loc), value), []).extend(choice.lanes)
    for (_, kind, place, value), lanes in alike.items():
        type_, _, what = kind.partition(" ")
        if kind == "lane":
            chosen = f"lane {value}"
        elif kind == "store":
            chosen = f"to store {POISON if value is None else _number(value)}"
        elif what == "tree" and value is not None and value < 0:
            continue
        else:
            chosen = show(_FORMATS.get(type_) or Int(int(type_[1:])), [value])
            chosen = f"an order that gives {chosen}" if what == "tree" else chosen
        yield f"the {side} chooses {chosen}{place} for {lane_list(sorted(lanes))}"
