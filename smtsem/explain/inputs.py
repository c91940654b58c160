"""Worlds as the user gives and keeps them: assignments such as `x=1,2,3`, and JSON."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from smtsem.errors import InputError, did_you_mean
from smtsem.explain import notation
from smtsem.explain.notation import POISON
from smtsem.interpreter.lanes import Bits
from smtsem.interpreter.world import Table, World
from smtsem.ir import flow, names
from smtsem.ir.integers import signed
from smtsem.ir.memory import cell_size
from smtsem.ir.nodes import Shared
from smtsem.ir.problem import Input, Problem
from smtsem.ir.types import BF16, F16, F32, F64, I8, I16, I32, I64, Pointer, Scalar, leaves

_WORKGROUP = [*(names.shared(f"workgroup_size_{axis}") for axis in "xyz"), names.shared("wave_in_workgroup")]
"""The unknowns of library/workgroup.spec that say which lanes of the wave have a work-item."""
_SPACING = 0x1000
_IN_MEMORY: dict[str, Scalar] = {str(leaf): leaf for leaf in (I8, I16, I32, I64, F16, BF16, F32, F64)}
_UNKNOWN = "a list of [argument, ..., value], all integers that are not negative"


def get(world: World, input_: Input, lane: int) -> tuple[Bits, ...]:
    key = () if input_.uniform else (lane,)
    return tuple(
        None if not input_.noundef and world.lookup(names.poison_of(name), key, 1) else world.lookup(name, key, width)
        for name, width in input_.leaves
    )


def put(world: World, input_: Input, values: Mapping[int, Sequence[Bits]]) -> None:
    """Sets the input in the lanes that `values` has."""
    if input_.uniform and len(set(map(tuple, values.values()))) > 1:
        raise InputError(f"{input_.name} is uniform, so it takes one value for all lanes")
    if input_.noundef and any(None in parts for parts in values.values()):
        raise InputError(f"{input_.name} is noundef, so it cannot be poison")
    for lane, parts in values.items():
        key = () if input_.uniform else (lane,)
        for (name, _), bits in zip(input_.leaves, parts, strict=True):
            world.tables.setdefault(name, {})[key] = bits or 0
            world.tables.setdefault(names.poison_of(name), {})[key] = int(bits is None)


def set_mask(problem: Problem, world: World, lanes: Collection[int]) -> None:
    if not lanes:
        raise InputError("the mask needs at least one lane")
    if problem.active == "full" and len(lanes) < world.lanes:
        raise InputError("every lane must be active here", hint="--active any allows other masks")
    if problem.active == "prefix" and max(lanes) >= len(set(lanes)):
        raise InputError("the active lanes must be a prefix here", hint="--active any allows other masks")
    present = {name: table for name in _WORKGROUP if any((table := world.tables.get(name, {})).values())}
    if present in ({}, {_WORKGROUP[0]: {(): len(world.active)}}) and (present or len(lanes) < world.lanes):
        world.tables |= workgroup_of(problem, len(lanes))
    world.tables[names.ACTIVE] = {(lane,): 1 for lane in lanes}


def workgroup_of(problem: Problem, items: int) -> dict[str, Table]:
    """A kernel starts with its work-items. These tables make them one row of so many, if the shape is open."""
    if problem.active != "prefix" or not problem.precondition:
        return {}
    instructions = flow.walk(flow.instructions(problem.precondition.body))
    if not any(isinstance(instr, Shared) and names.shared(instr.name) == _WORKGROUP[0] for instr in instructions):
        return {}
    return {name: {} for name in _WORKGROUP} | {_WORKGROUP[0]: {(): items}}


def find(problem: Problem, name: str) -> Input:
    """The sigil of a name in LLVM IR or MLIR may be left out."""
    for input_ in problem.inputs:
        if input_.name.removeprefix("%") == name.removeprefix("%"):
            return input_
    known = [input_.name for input_ in problem.inputs if not input_.hidden]
    listing = f"the inputs are {', '.join(known)}" if known else "there are no inputs"
    raise InputError(f"no input is named '{name}'", hint=did_you_mean(name, known) or listing)


def default_world(problem: Problem, lanes: int) -> World:
    """Every lane is active and every input is 0, except that each pointer has an address of its own."""
    world = World(lanes)
    set_mask(problem, world, range(lanes))
    addresses = itertools.count(_SPACING, _SPACING)
    for input_ in problem.inputs:
        parts = [
            next(addresses) if isinstance(leaf, Pointer) and not input_.hidden else 0 for leaf in leaves(input_.type)
        ]
        put(world, input_, dict.fromkeys(range(lanes), parts))
    return world


def words(values: str) -> list[str]:
    """Splits at the commas that are not inside a vector or struct."""
    return [word.strip() for word in re.findall(r"\s*<[^<>]*>|\s*\{.*?\}+|[^,]+", values)]


def assign(problem: Problem, world: World, text: str) -> Input | None:
    """Carries out `NAME=VALUES`, `NAME[LANES]=VALUES` or, for memory, `[ADDRESS]:TYPE=VALUES`. A short list repeats."""
    if match := re.fullmatch(r"\s*\[([^\]]*)\](?::\s*(\w+))?\s*=(.*)", text):
        _fill(problem, world, notation.read_scalar(I64, match[1]) or 0, match[2] or "i32", words(match[3]))
        return None
    if not (match := re.fullmatch(r"\s*([^=\[]+?)\s*(?:\[([^\]]*)\])?\s*=(.*)", text)):
        raise InputError(f"'{text}' is not an assignment", hint="write x=1, x=1,2,poison,4, x=lane or x[0-15]=7")
    input_, listed = find(problem, match[1]), words(match[3])
    lanes = range(world.lanes) if match[2] is None else notation.read_lanes(match[2], world.lanes)
    if not listed or len(lanes) % len(listed):
        raise InputError(
            f"{input_.name} is given {len(listed)} values for {len(lanes)} lanes",
            hint="give one for each lane, or a pattern that repeats evenly, or name the lanes, as in x[0-2]=1,2,3",
        )
    texts = {lane: _in_lane(listed[index % len(listed)], lane) for index, lane in enumerate(lanes)}
    try:
        values = {lane: notation.read(input_.type, word) for lane, word in texts.items()}
    except InputError as error:
        raise InputError(f"{input_.name}: {error.message}", hint=error.hint) from None
    put(world, input_, values)
    return input_


def _in_lane(word: str, lane: int) -> str:
    """Works out a sum of products of numbers and `lane`, such as `100+4*lane`."""
    if "lane" not in word or not re.fullmatch(r"-?\w+([-+*]-?\w+)*", word := word.replace(" ", "")):
        return word
    total = 0
    for term in re.split(r"\+|(?<=\w)(?=-)", word):
        factors = (
            factor.replace("lane", str(lane)) if factor.lstrip("-") == "lane" else factor for factor in term.split("*")
        )
        total += math.prod(notation.read_scalar(I64, factor) or 0 for factor in factors)
    return str(signed(total % 2**64, 64))


def _fill(problem: Problem, world: World, address: int, type_name: str, listed: Sequence[str]) -> None:
    """Sets the memory that the run starts with, which the world holds in cells."""
    if type_name not in _IN_MEMORY:
        raise InputError(f"memory cannot be given as {type_name}", hint=f"use one of {', '.join(_IN_MEMORY)}")
    leaf, size = _IN_MEMORY[type_name], cell_size(problem)
    cells, poison = (world.tables.setdefault(name, {}) for name in (names.MEMORY, names.poison_of(names.MEMORY)))
    poisoned = set()
    for index, word in enumerate(listed):
        bits = notation.read_scalar(leaf, word)
        for byte in range(leaf.width // 8):
            at = (address + index * leaf.width // 8 + byte) % 2**64
            key, shift = (0, at - at % size), 8 * (at % size)
            cells[key] = cells.get(key, 0) & ~(0xFF << shift) | ((bits or 0) >> 8 * byte & 0xFF) << shift
            poisoned |= {key} if bits is None else set()
            poison[key] = int(key in poisoned)


def save(problem: Problem, world: World) -> dict[str, Any]:
    """`inputs` has each active lane's bits. `unknowns` has whatever else is not zero, by its name in `ir.names`."""
    active = world.active
    rest = {name: dict(table) for name, table in world.tables.items() if name != names.ACTIVE}
    shown = [input_ for input_ in problem.inputs if not input_.hidden]
    inputs: dict[str, list[object]] = {}
    for input_ in shown:
        entries = inputs[input_.name] = [None] * world.lanes
        for lane in active:
            parts = [POISON if bits is None else bits for bits in get(world, input_, lane)]
            entries[lane] = parts[0] if len(parts) == 1 else parts
            for name, _ in input_.leaves:
                for table in (name, names.poison_of(name)):
                    rest.get(table, {}).pop(() if input_.uniform else (lane,), None)
    unknowns = {name: [[*key, value] for key, value in sorted(table.items()) if value] for name, table in rest.items()}
    launch = problem.target.workgroup
    how = {
        "wave": problem.sharing.wave,
        "block": list(launch.shape) if launch and all(launch.shape) else None,
        "verify": problem.verifies,
    }
    return {
        "lanes": world.lanes,
        **{key: value for key, value in how.items() if value},
        "active": active,
        "inputs": inputs,
        "types": {input_.name: str(input_.type) for input_ in shown},
        "unknowns": {name: entries for name, entries in sorted(unknowns.items()) if entries},
    }


def restore(problem: Problem, world: World, saved: Mapping[str, Any]) -> list[Input]:
    """Sets what `saved` has, and returns the inputs among that. One value stands for every lane."""
    for name, entries in _object(saved, "unknowns").items():
        if not isinstance(entries, list) or not all(entry and _is_naturals(entry) for entry in entries):
            raise InputError(f"the unknown '{name}' must be {_UNKNOWN}")
        world.tables[name] = {tuple(entry[:-1]): entry[-1] for entry in entries}
    if (active := saved.get("active")) is not None:
        if not _is_naturals(active) or max(active, default=0) >= world.lanes:
            raise InputError(f"'active' must be a list of lanes below {world.lanes}")
        set_mask(problem, world, set(active))
    given = []
    for name, entries in _object(saved, "inputs").items():
        given.append(input_ := find(problem, name))
        row = entries if isinstance(entries, list) else [entries] * world.lanes
        if len(row) != world.lanes:
            raise InputError(f"{name} has {len(row)} entries for {world.lanes} lanes")
        put(world, input_, {lane: _parts(input_, entry) for lane, entry in enumerate(row) if entry is not None})
    return given


def _object(saved: Mapping[str, Any], key: str) -> dict[str, Any]:
    found = saved.get(key, {})
    if not isinstance(found, dict):
        raise InputError(f"'{key}' must be a JSON object")
    return found


def _is_naturals(entry: object) -> bool:
    return isinstance(entry, list) and all(type(number) is int and number >= 0 for number in entry)


def _parts(input_: Input, entry: object) -> tuple[Bits, ...]:
    if isinstance(entry, str):
        return notation.read(input_.type, entry)
    scalars = leaves(input_.type)
    parts = entry if isinstance(entry, list) else [entry] * len(scalars)
    if len(parts) != len(scalars):
        raise InputError(f"{input_.name} has type {input_.type}, but a lane is given {len(parts)} elements")
    return tuple(map(_bits, scalars, parts))


def _bits(leaf: Scalar, part: object) -> Bits:
    """A JSON integer is bits, even for a float."""
    return notation.fitted(leaf, int(part)) if isinstance(part, int) else notation.read_scalar(leaf, str(part))
