"""The pair that each seed stands for."""

import random
from dataclasses import dataclass, field, replace

from smtsem.errors import Source
from smtsem.frontends.reading import Reading
from smtsem.ir.problem import Settings
from smtsem.tools.hunt import generator
from tests.campaign import spec_forms, spec_programs, spec_templates
from tests.campaign.spec_programs import Style

EXTENSIONS = {"spec": "spec", "LLVM": "ll", "MLIR": "mlir"}


@dataclass(frozen=True)
class Pair:
    text: str
    unchanged: str
    """The same with the source on both sides."""
    tiny: bool = False
    """Its inputs are few and narrow enough for enumeration at the `small` sizes."""
    small: tuple[int, ...] = (2,)
    full: tuple[int, ...] = (32, 64)
    any_size: bool = True
    settings: Settings = field(default_factory=Settings)
    seed: int = 0
    family: str = ""

    @property
    def form(self):
        return self.family.partition(",")[0]

    def read(self, text):
        (rewrite,) = Reading(Source(f"generated.{EXTENSIONS[self.form]}", text), self.settings).rewrites
        return rewrite

    def __str__(self):
        return f"seed {self.seed}, {self.family}:\n{self.text}"


def _of_spec(text, **facts):
    head, source = text.split("  target {")[0].split("  source {")
    return Pair(text, f"{head}  source {{{source}  target {{{source}}}\n", **facts)


def _program(style, **facts):
    return lambda rng: _of_spec(spec_programs.transform(rng, style), tiny=style.width == 2, **facts)


def _counted_loop(rng):
    return _of_spec(spec_templates.counted_loop(rng), small=(1, 2))


def _float_reduction(rng):
    return _of_spec(spec_templates.float_reduction(rng), small=(4,), full=(4,), any_size=False)


def _around_an_op(rng):
    text, example = spec_templates.around_an_op(rng)
    settings = Settings(chip=example.chip, variants={example.op: example.variant} if example.variant else {})
    portable = example.op.startswith(("gpu.", "spirv.", "assume.", "memref."))
    full = (32, 64) if portable else (example.lanes,)
    return _of_spec(text, small=(example.lanes,), full=full, any_size=portable, settings=settings)


def _mutant(*platforms, tiny=False):
    """From the generators of `smtsem hunt`."""

    def make(rng):
        lanes, platform = rng.choice((32, 64)), rng.choice(platforms)
        without = ("memory",) if tiny and rng.random() < 0.6 else ()
        recipe = generator.Recipe(platform, tiny, without, lanes=lanes if platform == "gpu" else None)
        source, target = generator.mutation(rng.getrandbits(32), recipe)
        texts = [generator.text({"src": source, "tgt": other}) for other in (target, source)]
        fixed = source.machine.lanes
        small = (fixed,) if fixed else TINY if tiny else (2, 4)
        return Pair(*texts, tiny, small, (fixed or lanes,), any_size=not fixed)

    return make


TINY = (1, 2, 2, 2, 2, 2, 2, 3)
FAMILIES = {
    "spec, branches": (6, _program(Style(), small=TINY)),
    "spec, loops": (6, _program(Style(statements=2, loops=0.25), small=TINY)),
    "spec, long": (1, _program(Style(statements=12))),
    "spec, wide": (1, _program(Style(width=8, statements=2, loops=0.1), small=(2, 4))),
    "spec, own ops": (3, _program(Style(statements=2, loops=0.1, across=spec_forms.DEFINED))),
    "spec, vendors": (2, _program(Style(32, 1, across=spec_forms.LIBRARY), small=(32,), full=(32,), any_size=False)),
    "spec, float folds": (1, _float_reduction),
    "spec, counted loops": (1, _counted_loop),
    "spec, each op": (4, _around_an_op),
    "LLVM, tiny": (10, _mutant("llvm", tiny=True)),
    "LLVM, full size": (4, _mutant("amdgpu", "nvptx", "llvm")),
    "MLIR, tiny": (8, _mutant("gpu", tiny=True)),
    "MLIR, full size": (3, _mutant("gpu", "rocdl", "nvvm", "spirv")),
}
"""Each with its share of the seeds."""
_TURNS = [name for name, (share, _) in FAMILIES.items() for _ in range(share)]


def family_of(seed):
    return _TURNS[seed % len(_TURNS)]


def pair(seed, family=None):
    family = family or family_of(seed)
    return replace(FAMILIES[family][1](random.Random(seed)), seed=seed, family=family)
