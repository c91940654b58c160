"""Generated functions, run by the interpreter and by lli-22: `python -m tests.campaign.native --seeds 0:2000`.

Enumeration shares the readers with the checker, and so cannot find their faults. This can. MLIR gets to lli by way of
its own lowering.
"""

import re
import subprocess
import sys
from itertools import islice
from typing import NamedTuple

import click

from smtsem.errors import Source
from smtsem.frontends.llvm import reader as llvm_reader
from smtsem.frontends.mlir import reader as mlir_reader
from smtsem.interpreter.interpreter import run
from smtsem.interpreter.sampling import worlds
from smtsem.ir import names
from smtsem.ir.problem import Settings
from smtsem.tools.hunt import generator

TOOLS = {"llvm": ("lli-22",), "mlir": ("lli-22", "mlir-opt-22", "mlir-translate-22")}
READERS = {"llvm": llvm_reader, "mlir": mlir_reader}
WITHOUT = ("calls", "memory", "atomics", "floats", "vectors")
RECIPES = {
    "llvm": generator.Recipe("llvm", without=WITHOUT),
    "mlir": generator.Recipe("gpu", without=WITHOUT, avoid=[r"gpu\."]),
}
LOWERING = "--arith-expand --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts"
LANES, WORLDS, BATCH = 4, 8, 100
_READ = re.compile(r"call (\w+) @llvm\.amdgcn\.readfirstlane\.\w+\(\w+ (\S+)\)")


class Call(NamedTuple):
    """`text` is as LLVM writes it after `call`, and `result` is the interpreter's."""

    seed: int
    text: str
    result: int


def function(language, seed):
    """With each lane on its own. Lanes still take different ways through it when the interpreter runs them together."""
    text = generator.text({f"f{seed}": generator.mutation(seed, RECIPES[language])[0]})
    return _READ.sub(r"bitcast \1 \2 to \1", text).replace("gpu.module @kernels", "module")


def can_run(text):
    """mlir-opt 22.1 crashes when it folds an `addui_extended` of poison."""
    return "@llvm.amdgcn" not in text and not ("addui_extended" in text and "ub.poison" in text)


def calls(language, seed, text):
    """Those whose result is defined and involves no choice."""
    file = Source("generated", text)
    (rewrite,) = READERS[language].compare(file, file, Settings())
    problem, found = rewrite.build(LANES), {}
    for world in islice(worlds(problem, LANES, seed), WORLDS):
        ran = run(problem, "target", world)
        if ran.status != "returned" or ran.choices or ran.doubt:
            continue
        for lane, (result,) in ran.returned.items():
            if result is not None:
                args = ", ".join(_argument(world, each, lane) for each in problem.inputs if not each.hidden)
                found[f"{problem.target.result} @f{seed}({args})"] = result
    return [Call(seed, *each) for each in found.items()]


def _argument(world, input_, lane):
    place = () if input_.uniform else (lane,)
    is_poison = world.lookup(names.poison_of(input_.name), place, 1)
    value = "poison" if is_poison else world.lookup(input_.name, place, input_.type.width)
    return f"{input_.type} {'inreg ' * input_.uniform}{value}"


def _output(command, text):
    done = subprocess.run(command.split(), input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def definitions(language, functions):
    """As LLVM IR, without the lines that name a target."""
    if language == "mlir":
        bodies = "".join(text.removeprefix("module {").removesuffix("}\n") for text in functions)
        functions = [_output("mlir-translate-22 --mlir-to-llvmir", _output(f"mlir-opt-22 {LOWERING}", bodies))]
    return [match[0] for text in functions for match in re.finditer(r"^define .*?^}", text, re.MULTILINE | re.DOTALL)]


def native(defined, wanted):
    lines = [*defined, "attributes #0 = { noinline }", '@format = constant [6 x i8] c"%llu\\0A\\00"']
    lines += ["declare i32 @printf(ptr, ...)", "define i32 @main() {"]
    for index, call in enumerate(wanted):
        lines += [f"%r{index} = call {call.text}", f"%w{index} = zext {call.text.split()[0]} %r{index} to i128"]
        lines += [
            f"%t{index} = trunc i128 %w{index} to i64",
            f"call i32 (ptr, ...) @printf(ptr @format, i64 %t{index})",
        ]
    module = "\n".join([*lines, "ret i32 0", "}"]).replace(", addrspace(5)", "").replace(" addrspace(5)", "")
    return [int(word) for word in _output("lli-22 -O0", module).split()]


def compare(language, seeds):
    """All calls that were compared, and a message for each on which the two differ."""
    functions = {seed: text for seed in seeds if can_run(text := function(language, seed))}
    wanted = [call for seed, text in functions.items() for call in calls(language, seed, text)]
    return wanted, [
        f"{functions[call.seed]}\n{call.text} is {theirs} in lli, and {call.result} in the interpreter"
        for call, theirs in zip(wanted, native(definitions(language, functions.values()), wanted), strict=True)
        if theirs != call.result
    ]


@click.command()
@click.option("--seeds", default="0:200", metavar="FROM:TO", help="The seeds, without the last.", show_default=True)
@click.option("--language", type=click.Choice(list(TOOLS)), default="llvm", show_default=True)
def main(seeds, language):
    """Exits with 1 if a result differs."""
    seeds, compared, wrong = range(*map(int, seeds.split(":"))), [], []
    for start in range(0, len(seeds), BATCH):
        wanted, differences = compare(language, seeds[start : start + BATCH])
        compared += wanted
        wrong += differences
    functions = len({call.seed for call in compared})
    click.echo("\n".join([*wrong, f"{len(compared)} results of {functions} functions compared; {len(wrong)} differ"]))
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
