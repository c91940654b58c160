"""Random programs for a workgroup of two waves of two lanes, and what all their interleavings come to.

The enumeration shares nothing with the checker. Each work-item is a thread with one register, which starts as its
number plus one and is its output at the end. Two threads race if both can take their next step, and the steps conflict.
"""

from typing import NamedTuple

ITEMS, WAVE, SLOTS = 4, 2, 4
INPUTS = range(4)

# Each expression in Python, and as instructions that leave it in `%{0}`.
INDICES = {
    "t": "%{0} = add i32 %t, 0",
    "t ^ 1": "%{0} = xor i32 %t, 1",
    "t ^ 2": "%{0} = xor i32 %t, 2",
    "t ^ n": "%{0} = xor i32 %t, %n",
    "t >> 1": "%{0} = lshr i32 %t, 1",
    "t + 1": "%{0} = add i32 %t, 1",
    "n": "%{0} = add i32 %n, 0",
}
UNIFORM_GUARDS = {"True": "%{0} = icmp eq i32 0, 0", "n > 1": "%{0} = icmp ugt i32 %n, 1"}
WAVE_GUARDS = {**UNIFORM_GUARDS, "t < 2": "%{0} = icmp ult i32 %t, 2"}
GUARDS = {**WAVE_GUARDS, "t == n": "%{0} = icmp eq i32 %t, %n", "t < 3": "%{0} = icmp ult i32 %t, 3"}


class Statement(NamedTuple):
    kind: str
    """load (adds a slot to the register), store (of the register), clear (stores 0), barrier or wave barrier."""
    guard: str = "True"
    index: str = "t"


def generate(random):
    """Mostly well synchronised, so that both verdicts are common."""
    program = [Statement("store", random.choices(["True", "t < 3"], [9, 1])[0])]
    for _ in range(random.randint(1, 3)):
        kind = random.choices(["barrier", "wave barrier", None], [5, 3, 1])[0]
        if kind:
            program.append(Statement(kind, random.choices([*WAVE_GUARDS], [12, 1, 1])[0]))
        guard = random.choices([*GUARDS], [4, 1, 1, 2, 1])[0]
        index = random.choices([*INDICES], [2, 4, 2, 2, 1, 1, 1])[0]
        program.append(Statement(random.choices(["load", "store", "clear"], [3, 1, 1])[0], guard, index))
    return program


def function(name, program):
    lines = [
        f"define amdgpu_kernel void @{name}(ptr addrspace(1) noalias noundef %out, i32 noundef %input) {{",
        "%t = call i32 @llvm.amdgcn.workitem.id.x()",
        "%n = and i32 %input, 3",
        "%r = alloca i32",
        "%first = add i32 %t, 1",
        "store i32 %first, ptr %r",
    ]
    for k, (kind, guard, index) in enumerate(program):
        lines += [GUARDS[guard].format(f"g{k}"), f"br i1 %g{k}, label %do{k}, label %next{k}", f"do{k}:"]
        lines += [INDICES[index].format(f"i{k}"), f"%p{k} = getelementptr i32, ptr addrspace(3) @slots, i32 %i{k}"]
        lines += [f"%r{k} = load i32, ptr %r"]
        lines += {
            "load": [
                f"%v{k} = load i32, ptr addrspace(3) %p{k}",
                f"%s{k} = add i32 %r{k}, %v{k}",
                f"store i32 %s{k}, ptr %r",
            ],
            "store": [f"store i32 %r{k}, ptr addrspace(3) %p{k}"],
            "clear": [f"store i32 0, ptr addrspace(3) %p{k}"],
            "barrier": [
                'fence syncscope("workgroup") release',
                "call void @llvm.amdgcn.s.barrier()",
                'fence syncscope("workgroup") acquire',
            ],
            "wave barrier": ['fence syncscope("wavefront") acq_rel', "call void @llvm.amdgcn.wave.barrier()"],
        }[kind]
        lines += [f"br label %next{k}", f"next{k}:"]
    lines += ["%last = load i32, ptr %r", "%mine = getelementptr i32, ptr addrspace(1) %out, i32 %t"]
    return "\n".join([*lines, "store i32 %last, ptr addrspace(1) %mine", "ret void", "}", ""])


def module(**programs):
    functions = "".join(function(name, program) for name, program in programs.items())
    slots = f"@slots = internal addrspace(3) global [{SLOTS} x i32] undef, align 4"
    return f'target triple = "amdgcn-amd-amdhsa"\n{slots}\n{functions}'


def outputs(program, n):
    """The outputs of every interleaving, or None if one of them has a fault."""
    steps = [
        [
            (k, kind, eval(index, {"t": t, "n": n}))
            for k, (kind, guard, index) in enumerate(program)
            if eval(guard, {"t": t, "n": n})
        ]
        for t in range(ITEMS)
    ]
    start = (0,) * ITEMS, tuple(range(1, ITEMS + 1)), (None,) * SLOTS
    seen, work, found = {start}, [start], set()
    while work:
        counters, registers, slots = state = work.pop()
        waiting = {t: steps[t][counters[t]] for t in range(ITEMS) if counters[t] < len(steps[t])}
        if _has_fault(waiting, registers, slots):
            return None
        following = set(_successors(waiting, *state))
        if not waiting:
            found.add(registers)
        elif not following:  # Some thread waits at a barrier for one that will not come.
            return None
        work += following - seen
        seen |= following
    return found


def _has_fault(waiting, registers, slots):
    accesses = [
        (index, {"load": None, "store": registers[t], "clear": 0}[kind])
        for t, (_, kind, index) in waiting.items()
        if "barrier" not in kind
    ]
    if any(index >= SLOTS or (stored is None and slots[index] is None) for index, stored in accesses):
        return True
    return any(a[0] == b[0] and a[1] != b[1] for a in accesses for b in accesses)


def _successors(waiting, counters, registers, slots):
    for t, (k, kind, index) in waiting.items():
        team = {"barrier": range(ITEMS), "wave barrier": range(t - t % WAVE, t - t % WAVE + WAVE)}.get(kind, [t])
        if all(other in waiting and waiting[other][0] == k for other in team):
            own, shared = list(registers), list(slots)
            if kind == "load":
                own[t] += slots[index]
            elif kind in ("store", "clear"):
                shared[index] = registers[t] if kind == "store" else 0
            yield tuple(count + (u in team) for u, count in enumerate(counters)), tuple(own), tuple(shared)
