"""What a hunt does. With a trial's number, this decides the program and the passes."""

from __future__ import annotations

import contextlib
import os
import random
import re
from collections.abc import Sequence
from dataclasses import field, replace
from typing import NamedTuple

from smtsem.errors import InputError, NeedsSize, Source, Unsupported
from smtsem.frontends.loading import from_text
from smtsem.frontends.reading import Reading
from smtsem.frontends.registry import language
from smtsem.ir.problem import Settings
from smtsem.lowering.speclang.chips import is_chip
from smtsem.records import dataclass
from smtsem.tools.hunt import seeds
from smtsem.tools.hunt.generator import Generator, Recipe
from smtsem.tools.hunt.platforms import PLATFORMS
from smtsem.tools.hunt.subjects import Generated, Subject
from smtsem.tools.opt import tools
from smtsem.tools.opt.pipeline import Pipeline

CHIP = "{chip}"
"""In the passes, this stands for the program's chip."""
DEFAULT_TIMEOUT = 5.0
_EXTENSIONS = {"llvm": ".ll", "mlir": ".mlir"}
_MAX_MUTATIONS = 3
_MAX_DRAWS = 200


class Draw(NamedTuple):
    subject: Subject
    passes: str
    lanes: int | None
    """None if the file fixes the size."""


@dataclass(frozen=True)
class Setup:
    passes: tuple[str, ...]
    """The trials take turns with these."""
    platforms: tuple[str, ...] = ()
    seeds: tuple[Source, ...] = ()
    tool: str | None = None
    seed: int = 0
    avoid: tuple[str, ...] = ()
    lanes: tuple[int, ...] = ()
    settings: Settings = field(default_factory=Settings)
    timeout: float = DEFAULT_TIMEOUT

    @property
    def language(self) -> str:
        return language(self.seeds[0]) if self.seeds else PLATFORMS[self.platforms[0]].language

    @property
    def extension(self) -> str:
        return _EXTENSIONS[self.language]

    def pipeline(self, text: str, passes: str, name: str = "trial", lanes: int | None = None) -> Pipeline:
        return Pipeline.of(from_text(name + self.extension, text), passes, self.tool, self.settings.chip, lanes)

    def draw(self, trial: int) -> Draw:
        rng = random.Random(f"{self.seed}/{trial}")
        subject: Subject
        if self.seeds:
            text = rng.choice(self.seeds).text
            lanes, chip = rng.choice(self.lanes or (None,)), self.settings.chip or _named_chip(text)
            subject = self._mutant(text, chip, rng)
        else:
            recipe = rng.choice(self._recipes(rng.choice(self.platforms)))
            program = Generator(rng, recipe).program()
            subject, chip = Generated(program), program.machine.chip or self.settings.chip
            lanes = None if program.machine.lanes else recipe.lanes
        passes = self.passes[trial % len(self.passes)]
        if CHIP in passes and not chip:
            raise InputError(f"--passes has {CHIP}, but the program names no chip", hint="give one with --chip")
        return Draw(subject, passes.replace(CHIP, chip or ""), lanes)

    def _recipes(self, name: str) -> list[Recipe]:
        chip = self.settings.chip
        sizes = [size for size in self.lanes or (32, 64) if PLATFORMS[name].machines(chip, size)]
        if not sizes:
            given = [f"--chip {chip}"] * bool(chip) + [f"--lanes {','.join(map(str, self.lanes))}"] * bool(self.lanes)
            raise InputError(f"there are no {name} programs for {' and '.join(given)}")
        return [Recipe(name, chip=chip, lanes=size, avoid=self.avoid) for size in sizes]

    def _mutant(self, text: str, chip: str | None, rng: random.Random) -> Subject:
        subject = seeds.Seeded(self.language, text, rng.choice(seeds.mutable(text)))
        generator = Generator(rng, self._recipe_for_seed(text, chip))
        wanted = rng.randint(1, _MAX_MUTATIONS)
        for _ in range(_MAX_DRAWS):
            mutant = subject.mutant(generator)
            if mutant != subject and self._is_valid(mutant.text):
                subject, wanted = mutant, wanted - 1
            if not wanted:
                break
        return subject

    def _recipe_for_seed(self, text: str, chip: str | None) -> Recipe:
        """For the instructions to add, which must not need declarations or parameters that the seed lacks."""
        lanes = next((size for size in (32, 64) if f"+wavefrontsize{size}" in text), None)
        recipe = Recipe("gpu" if self.language == "mlir" else "llvm", False, ("calls", "stack", "memory"), chip, lanes)
        for name, platform in PLATFORMS.items():
            if (
                chip
                and platform.chips
                and platform.language == self.language
                and (fit := platform.machines(chip, lanes))
            ):
                return recipe._replace(platform=name, lanes=fit[0].lanes, avoid=self.avoid)
        return recipe._replace(avoid=(*self.avoid, *(() if "amdgcn" in text else ("amdgcn",))))

    def _is_valid(self, text: str) -> bool:
        try:
            return bool(self.pipeline(text, self.passes[0]).reprinted)
        except InputError:
            return False


def prepared(setup: Setup) -> Setup:
    """Finds the tool, puts the seeds as it prints them, and raises at once what every trial would."""
    if setup.seeds and setup.platforms:
        raise InputError("--platform is for generated programs, and excludes seed files")
    if not setup.seeds and not setup.platforms:
        setup = replace(setup, platforms=("amdgpu",))
    _require_one_language(setup.seeds, setup.platforms)
    for rule in setup.avoid:
        try:
            re.compile(rule)
        except re.error as error:
            raise InputError(f"--avoid '{rule}' is not a regular expression: {error}") from None
    setup = replace(setup, tool=os.path.abspath(tools.find(setup.language, setup.tool).path))
    setup = replace(setup, seeds=tuple(_as_printed(setup, source) for source in setup.seeds))
    for name in setup.platforms:
        setup._recipes(name)
    for trial in range(len(setup.passes)):
        subject, passes, _ = setup.draw(trial)
        empty = "".join(re.findall(r"(?m)^target triple.*\n", subject.text))
        setup.pipeline(empty, passes, "empty").output  # noqa: B018
    subject, _, lanes = setup.draw(0)
    # This finds a mistake in --variant or --library, and a seed that smtsem cannot read.
    for source in setup.seeds or [from_text("trial" + setup.extension, subject.text)]:
        for rewrite in Reading(source, setup.settings, source).rewrites[:1]:
            with contextlib.suppress(Unsupported, NeedsSize):
                rewrite.build((*rewrite.lanes, lanes)[0])
    return setup


def _require_one_language(sources: Sequence[Source], platforms: Sequence[str]) -> None:
    languages = {*map(language, sources), *(PLATFORMS[name].language for name in platforms)}
    if "spec" in languages:
        raise InputError("a seed file must be LLVM IR or MLIR, not a spec")
    if len(languages) > 1:
        raise InputError("a hunt takes LLVM IR or MLIR, not both", hint="start one hunt for each")


def _as_printed(setup: Setup, source: Source) -> Source:
    """Numbered values would keep LLVM's instructions from being moved or deleted."""
    pipeline = Pipeline.of(source, "instnamer" if setup.language == "llvm" else "cse", setup.tool, setup.settings.chip)
    text = (pipeline.after if setup.language == "llvm" else pipeline.reprinted).text
    if not seeds.mutable(text):
        raise InputError(f"nothing to mutate: {source.name} defines no function that is visible outside it")
    if all(name.lstrip("@") in pipeline.shielded for name in seeds.mutable(text)):
        raise InputError(f"nothing to mutate: every function of {source.name} is optnone, which passes skip")
    return Source(source.name, re.sub(r"(?m)^(?:;|source_filename).*\n", "", text))


def _named_chip(text: str) -> str | None:
    return next(filter(is_chip, re.findall(r'(?:"target-cpu"=|chip = )"([^"]*)"', text)), None)
