"""A data race in an explanation: its two accesses, with their lines."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.errors import Location
from smtsem.explain.explanation import Row
from smtsem.explain.facts import on_line
from smtsem.explain.notation import lane_name
from smtsem.interpreter.races import Party, Race
from smtsem.interpreter.runs import Run
from smtsem.ir.problem import Problem

_FAR = 1 << 40


def _noun(party: Party) -> str:
    return "atomic access" if party.event.atomic else "store" if party.event.stores else "load"


def _place(problem: Problem, address: int) -> str:
    """The object that holds the address, if that is known."""
    before = [each for each in problem.objects if 0 <= address - each.start < (each.size or _FAR)]
    if not before:
        return f"{address:#x}"
    held_by = max(before, key=lambda each: each.start)
    return f"{held_by.name}+{address - held_by.start}"


def headline(problem: Problem, ran: Run, race: Race) -> str:
    first, second = (
        f"the {_noun(party)}{on_line(ran, party.event.loc)} in {lane_name(problem, party.lane)}"
        for party in (race.first, race.second)
    )
    start = "" if problem.verifies else "in the target, "
    return f"{start}{first} races with {second}: both access {_place(problem, race.address)}, and nothing orders them"


def rows(problem: Problem, ran: Run, race: Race) -> Iterator[Row]:
    lanes = range(ran.memory.lanes)
    for party in (race.first, race.second):
        cells = tuple(_place(problem, race.address) if lane == party.lane else "" for lane in lanes)
        yield Row(f"{_noun(party)}{on_line(ran, party.event.loc)}", cells)


def quotes(race: Race) -> Iterator[str]:
    return iter(dict.fromkeys(quote(party.event.loc) for party in (race.first, race.second) if party.event.loc))


def quote(loc: Location) -> str:
    return f"line {loc.line}: {' '.join(loc.text.split())}"
