"""A data race in an explanation: its two accesses, with their lines."""

from __future__ import annotations

from collections.abc import Iterator

from smtsem.explain.explanation import Row
from smtsem.explain.facts import on_line
from smtsem.explain.notation import lane_name
from smtsem.interpreter.races import Party, Race
from smtsem.interpreter.runs import Run
from smtsem.ir.problem import Problem


def _noun(party: Party) -> str:
    return "atomic access" if party.event.atomic else "store" if party.event.stores else "load"


def headline(problem: Problem, ran: Run, race: Race) -> str:
    first, second = (
        f"the {_noun(party)}{on_line(ran, party.event.loc)} in {lane_name(problem, party.lane)}"
        for party in (race.first, race.second)
    )
    start = "" if problem.sharing.race_free else "in the target, "
    return f"{start}{first} races with {second}: both access {race.address:#x}, and nothing orders them"


def rows(ran: Run, race: Race, lanes: int) -> Iterator[Row]:
    for party in (race.first, race.second):
        cells = tuple(f"{race.address:#x}" if lane == party.lane else "" for lane in range(lanes))
        yield Row(f"{_noun(party)}{on_line(ran, party.event.loc)}", cells)


def quotes(race: Race) -> Iterator[str]:
    for loc in dict.fromkeys(party.event.loc for party in (race.first, race.second)):
        if loc:
            yield f"line {loc.line}: {' '.join(loc.text.split())}"
