"""Waterfall loops in LLVM IR, built from parts, beside the code without the loop. Variables are allocas, as in C.

`python -m tests.search.waterfalls FIRST LAST` holds induction against unrolling on those seeds.
"""

import random
import re
import sys
from collections import Counter
from itertools import count
from typing import NamedTuple

from smtsem.errors import Source
from smtsem.frontends.llvm import reader
from smtsem.ir.problem import Settings
from tests.support.proving import by_induction, unrolled

# Unlike the intrinsics of a real target, these take waves small enough to unroll.
_LIBRARY = """op wave_first(x: i8) -> i8 { return readfirstlane(x) }
op wave_read(x: i8, k: i32) -> i8 { return readlane(x, k) }
op wave_ballot(p: i1) -> i64 { return gather<i64>(p[k] for k in active) }
"""
_PRELUDE = """declare i8 @wave_first(i8) convergent
declare i8 @wave_read(i8, i32) convergent
declare i64 @wave_ballot(i1) convergent
declare i8 @writes(i8)
declare i8 @reads(i8) memory(read)
declare i8 @shows(i8) memory(inaccessiblemem: readwrite)
declare i8 @meets(i8) convergent memory(inaccessiblemem: readwrite)
"""
_HEADER = "i8 @{}(i8 noundef %x, i8 %y, i1 noundef %c, ptr inreg noundef %p, ptr inreg noundef noalias %q)"
_VARIABLES = {"r": "i8", "s": "i8", "m": "i8", "done": "i8", "todo": "i64", "all": "i64"}
_BOOLEANS = ("m", "done")

# `$v` reads a variable, `v := ...` assigns it, and a name with `!` is local to its part.
KEYS = {
    "first": "s := call i8 @wave_first(i8 %x)",
    "lowest": "%k! = call i64 @llvm.cttz.i64(i64 $todo, i1 false); %l! = trunc i64 %k! to i32;"
    "s := call i8 @wave_read(i8 %x, i32 %l!)",
    "one": "s := add i8 0, 1",
}
TESTS = {
    "equal": "m := icmp eq i8 $s, %x",
    "xor": "%d! = xor i8 $s, %x; m := icmp eq i8 %d!, 0",
    "low bit": "%a! = and i8 $s, 1; %b! = and i8 %x, 1; m := icmp eq i8 %a!, %b!",
    "at most": "m := icmp ule i8 %x, $s",
    "and c": "%e! = icmp eq i8 $s, %x; m := and i1 %e!, %c",
    "or c": "%e! = icmp eq i8 $s, %x; m := or i1 %e!, %c",
}
_AT = "%i! = zext i8 $s to i64; %a! = getelementptr i16, ptr %p, i64 %i!;"
WORK = {
    "nothing": "",
    "value": "r := add i8 $s, %y",
    "value if c": "if %c; r := add i8 $s, %y; end",
    "poison": "r := add nuw i8 $s, %y",
    "sum": "r := add i8 $r, $s",
    "freeze": "%f! = freeze i8 %y; r := add i8 %f!, $s",
    "division": "r := udiv i8 %y, $s",
    "count": "%b! = call i64 @wave_ballot(i1 true); r := trunc i64 %b! to i8",
    "float": "%h! = uitofp i8 $s to half; %n! = fmul half %h!, 0xH7E01; %b! = bitcast half %n! to i16;"
    "r := trunc i16 %b! to i8",
    "load": f"{_AT} r := load i8, ptr %a!",
    "load elsewhere": "r := load i8, ptr %q",
    "load the first": "r := load i8, ptr %p",
    "store": f"{_AT} store i8 %y, ptr %a!",
    "store if c": f"{_AT} if %c; store i8 %y, ptr %a!; end",
    "store to one": "store i8 $s, ptr %p",
    "store a pair": f"{_AT} %w! = zext i8 %y to i16; store i16 %w!, ptr %a!, align 2",
    "store across": "%i! = zext i8 $s to i64; %a! = getelementptr i8, ptr %p, i64 %i!; store i16 258, ptr %a!, align 1",
    "store ahead": f"{_AT} %b! = getelementptr i16, ptr %a!, i64 1; store i8 7, ptr %b!",
    **{name: f"r := call i8 @{name}(i8 $s)" for name in ("writes", "reads", "shows", "meets")},
    "writes if c": "if %c; r := call i8 @writes(i8 $s); end",
}
_BALLOT = "call i64 @wave_ballot"
_NOT_DONE = "%n! = xor i1 $done, true;"
_ANY_WAITS = f"{_NOT_DONE} %b! = {_BALLOT}(i1 %n!); %go! = icmp ne i64 %b!, 0; while %go!"
_SERVE = "{key}; {test}; {always}; if $m; {work}; done := or i1 true, true; end;"
_SERVED = f"%served! = {_BALLOT}(i1 $m);"
_STRIKE = f"{_SERVED} %rest! = xor i64 %served!, -1; todo := and i64 $todo, %rest!;"
_SOME_LEFT = "%go! = icmp ne i64 $todo, 0; while %go!"
LOOPS = {
    "exit": f"loop; {_SERVE} %n! = xor i1 $m, true; while %n!; again",
    "flag at the top": f"loop; {_NOT_DONE} while %n!; {_SERVE} again",
    "flag at the bottom": f"loop; {_SERVE} {_NOT_DONE} while %n!; again",
    "vote at the top": f"loop; {_ANY_WAITS}; if %n!; {_SERVE} end; again",
    "vote at the bottom": f"loop; %w! = xor i1 $done, true; if %w!; {_SERVE} end; {_ANY_WAITS}; again",
    "ballot of flags": f"loop; {_SOME_LEFT}; {_NOT_DONE} if %n!; {_SERVE} end;"
    f"%w! = xor i1 $done, true; todo := {_BALLOT}(i1 %w!); again",
    "mask at the top": f"loop; {_SOME_LEFT}; {_SERVE} {_STRIKE} again",
    "mask at the bottom": f"loop; {_SERVE} {_STRIKE} {_SOME_LEFT}; again",
    "vote without a guard": f"loop; {_ANY_WAITS}; {_SERVE} again",
    "mask that toggles": f"loop; {_SOME_LEFT}; {_SERVE} {_SERVED} todo := xor i64 $todo, %served!; again",
    "mask left early": f"loop; %go! = icmp ugt i64 $todo, 2; while %go!; {_SERVE} {_STRIKE} again",
    "mask that gains a bit": f"loop; {_SOME_LEFT}; {_SERVE} {_STRIKE} todo := or i64 $todo, 256; again",
    "mask struck twice": f"loop; {_SOME_LEFT}; {_SERVE} {_STRIKE} todo := and i64 $todo, -3; again",
    "mask that refills": f"loop; {_SOME_LEFT}; {_SERVE} {_SERVED} todo := xor i64 $all, %served!; again",
}
STARTS = {"all": "true", "some": "%c"}


class Waterfall(NamedTuple):
    loop: str
    work: tuple[str, ...] = ("value",)
    key: str = ""
    """By default, the one that suits the loop."""
    test: str = "equal"
    always: str = "nothing"
    """What a lane does while it waits, too."""
    before: str = "nothing"
    after: str = "nothing"
    start: str = "all"
    in_source: bool = False
    instead: tuple[str, ...] | None = None
    """The work of the side without the loop, if that differs."""

    def text(self):
        fresh = count()

        def local(*parts):
            return ";".join(part.replace("!", f".{next(fresh)}") for part in parts)

        key = KEYS[self.key or ("lowest" if self.loop.startswith("mask") else "first")]
        parts = {"key": local(key), "test": local(TESTS[self.test]), "always": local(WORK[self.always])}
        looping = local(LOOPS[self.loop]).format(work=local(*map(WORK.get, self.work)), **parts)
        straight = local(*map(WORK.get, self.work if self.instead is None else self.instead))
        own, waits = "s := add i8 %x, 0", STARTS[self.start]
        start = f"r := add i8 0, 0; m := or i1 false, false; done := xor i1 {waits}, true; {own};"
        start += f"all := {_BALLOT}(i1 {waits}); todo := add i64 $all, 0; {local(WORK[self.before])}"
        sides = [f"{start}; {body}; {own}; {local(WORK[self.after])}" for body in (straight, looping)]
        names = ("tgt", "src") if self.in_source else ("src", "tgt")
        return _PRELUDE + "".join(map(_function, names, sides))

    def build(self, lanes):
        (rewrite,) = reader.read(
            Source("waterfall.ll", self.text()), Settings(libraries=(Source("wave.spec", _LIBRARY),))
        )
        return rewrite.build(lanes)


def _function(name, code):
    fresh, open_ = count(), []
    lines = [f"%{variable}.at = alloca {type_}" for variable, type_ in _VARIABLES.items()]

    def read(match):
        lines.append(f"{(value := f'%v{next(fresh)}')} = load {_VARIABLES[match[1]]}, ptr %{match[1]}.at")
        if match[1] not in _BOOLEANS:
            return value
        lines.append(f"{value}.bit = trunc i8 {value} to i1")
        return f"{value}.bit"

    for statement in [*filter(None, map(str.strip, code.split(";"))), "ret i8 $r"]:
        n, statement = next(fresh), re.sub(r"\$(\w+)", read, statement)
        match statement.split(maxsplit=2):
            case [flag, ":=", value] if flag in _BOOLEANS:
                lines += [f"%t{n} = {value}", f"%v{n} = zext i1 %t{n} to i8", f"store i8 %v{n}, ptr %{flag}.at"]
            case [variable, ":=", value]:
                lines += [f"%v{n} = {value}", f"store {_VARIABLES[variable]} %v{n}, ptr %{variable}.at"]
            case ["if", cond]:
                lines += [f"br i1 {cond}, label %b{n}, label %end{n}", f"b{n}:"]
                open_.append(n)
            case ["end"]:
                lines += [f"br label %end{open_[-1]}", f"end{open_.pop()}:"]
            case ["loop"]:
                lines += ["br label %head", "head:"]
            case ["while", cond]:
                lines += [f"br i1 {cond}, label %b{n}, label %out", f"b{n}:"]
            case ["again"]:
                lines += ["br label %head", "out:"]
            case _:
                lines.append(statement)
    return f"define {_HEADER.format(name)} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def draw(seed):
    """One of the parts is often out of place."""
    rng = random.Random(seed)

    def some_work():
        return tuple(rng.choices([*WORK], k=rng.choice((1, 1, 2))))

    odd = {
        "key": rng.choice([*KEYS]),
        "test": rng.choice([*TESTS]),
        **{place: rng.choice([*WORK]) for place in ("always", "before", "after")},
        "start": "some",
        "in_source": True,
        "instead": some_work(),
    }
    loop = rng.choice([*LOOPS, "exit", "exit", "exit", "flag at the top"])
    return Waterfall(loop, some_work(), **{part: value for part, value in odd.items() if rng.random() < 0.2})


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        lanes, verdict = 3 if seed % 4 == 0 else 2, "not by induction"
        if by_induction(draw(seed).build(lanes)):
            found = unrolled(draw(seed).build(lanes), timeout=3)
            verdict = "out of time" if found.reason.startswith("out of time") else found.verdict
            if verdict not in ("proved", "vacuous", "out of time"):
                print(f"seed {seed}: {verdict} when unrolled: {found.reason}\n  {draw(seed)}", flush=True)
        tally[verdict] += 1
    print(dict(tally))
    sys.exit(bool(tally["refuted"]))
