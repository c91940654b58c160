"""What the AMDGPU back end's IR passes leave in a function: masks, uniformity, the kernarg segment and buffers."""

import pytest

from tests.support.llvm import AMDGPU, assert_verdicts

GFX900 = {"extra": AMDGPU, "lanes": 64, "chip": "gfx900"}
END = "call void @llvm.amdgcn.end.cf.i64(i64 {})"
LOAD = "%r = load i32, ptr addrspace(1) %q | ret i32 %r"
SHAPE = "unsupported: not shaped as SIAnnotateControlFlow"


def opened(name, call):
    return (
        f"%{name} = call {{ i1, i64 }} @llvm.amdgcn.{call} | %{name}.on = extractvalue {{ i1, i64 }} %{name}, 0 | "
        f"%{name}.off = extractvalue {{ i1, i64 }} %{name}, 1 | br i1 %{name}.on"
    )


def test_the_masks_of_if_and_else():
    def diamond(first, second, end):
        return (
            f"e: | {first}, label %a, label %flow | a: | br label %flow | "
            "flow: | %p = phi i32 [ 1, %a ], [ 0, %e ] | %rest = phi i1 [ false, %a ], [ true, %e ] | "
            f"{second}, label %b, label %j | b: | br label %j | j: | %r = phi i32 [ %p, %flow ], [ 2, %b ] | "
            f"{end} | ret i32 %r"
        )

    first, second = opened("i", "if.i64(i1 %c)"), opened("l", "else.i64.i64(i64 %i.off)")
    targets = {
        diamond(first, second, END.format("%l.off")): "proved",
        diamond(first, second, END.format("%i.off")): "refuted",
        diamond(first, second, END.format("-1")): "refuted",
        diamond(first, second.replace("%i.off", "0"), END.format("%l.off")): "refuted",
        diamond(first, second, ""): SHAPE,
        diamond(first, "br i1 %rest", END.format("%i.off")): SHAPE,
        diamond(first, second, "%late = add i32 %r, 1 | " + END.format("%l.off")): SHAPE,
    }
    assert_verdicts("i32 @(i1 noundef %c)", diamond("br i1 %c", "br i1 %rest", ""), targets, **GFX900)


@pytest.mark.parametrize(("passing", "verdict"), [("inreg", "proved"), ("", "refuted")])
def test_a_branch_without_a_mask_must_be_uniform(passing, verdict):
    tail = "br i1 %d, label %x, label %y | x: | ret i8 1 | y: | ret i8 2"
    body = "{}, label %a, label %j | a: | br label %j | j: | {} | " + tail
    after = body.format(opened("i", "if.i64(i1 %c)"), END.format("%i.off"))
    assert_verdicts(f"i8 @(i1 %c, i1 {passing} %d)", body.format("br i1 %c", ""), {after: verdict}, **GFX900)


def test_the_mask_of_a_loop():
    def loop(phi="", test="br i1 %done", end=""):
        return (
            f"e: | br label %h | h: | %i = phi i8 [ 0, %e ], [ %next, %h ] | {phi} | %next = add i8 %i, 1 | "
            f"%done = icmp eq i8 %next, %n | {test}, label %x, label %h | x: | {end} | ret i8 %i"
        )

    phi = "%left = phi i64 [ 0, %e ], [ %all, %h ]"
    test = (
        "%all = call i64 @llvm.amdgcn.if.break.i64(i1 %done, i64 %left) | "
        "%out = call i1 @llvm.amdgcn.loop.i64(i64 %all) | br i1 %out"
    )
    targets = {
        loop(phi, test, END.format("%all")): "proved",
        loop(phi, test.replace("i1 %done", "i1 true"), END.format("%all")): "refuted",
        loop(phi, test, END.format("%left")): SHAPE,
        loop(phi.replace("[ 0,", "[ 1,"), test, END.format("%all")): SHAPE,
        loop(phi, test.replace("i64 %left", "i64 0"), END.format("%all")): SHAPE,
        loop(phi, test): SHAPE,
    }
    assert_verdicts("i8 @(i8 noundef %n)", loop(), targets, **GFX900)


@pytest.mark.parametrize("kind", ["amdgpu.uniform", "structurizecfg.uniform"])
@pytest.mark.parametrize(("passing", "verdict"), [("inreg", "proved"), ("", "refuted")])
def test_a_branch_that_is_marked_uniform(kind, passing, verdict):
    branch = "br i1 %c, label %a, label %b{} | a: | ret i32 1 | b: | ret i32 2"
    targets = {branch.format(f", !{kind} !0"): verdict}
    assert_verdicts(f"i32 @(i1 {passing} %c)", branch.format(""), targets, "!0 = !{}")


@pytest.mark.parametrize(("index", "verdict"), [("1", "proved"), ("%i", "refuted")])
def test_an_address_that_is_marked_uniform(index, verdict):
    body = f"%q = getelementptr i32, ptr addrspace(1) %p, i64 {index}{{}} | {LOAD}"
    targets = {body.format(", !amdgpu.uniform !0"): verdict}
    assert_verdicts("i32 @(ptr addrspace(1) inreg %p, i64 %i)", body.format(""), targets, f"{AMDGPU} | !0 = !{{}}")


@pytest.mark.parametrize(("triple", "start"), [("amdgcn-amd-amdhsa", 0), ("amdgcn--", 36)])
def test_small_kernel_arguments_share_a_dword(triple, start):
    store = "store i16 %v, ptr addrspace(1) %o | ret void"

    def loaded(offset, shift):
        return (
            "%k = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr() | "
            f"%at = getelementptr inbounds i8, ptr addrspace(4) %k, i64 {start + offset} | "
            f"%w = load i32, ptr addrspace(4) %at, align 4 | %s = lshr i32 %w, {shift} | "
            f"%v = trunc i32 %s to i16 | {store}"
        )

    targets = {loaded(8, 16): "proved", loaded(8, 8): "refuted", loaded(0, 16): "unknown"}
    targets[loaded(8, 16).replace("call ptr", "call align 4096 ptr")] = "refuted"
    header = "amdgpu_kernel void @(ptr addrspace(1) %o, i8 %a, i16 %b)"
    assert_verdicts(header, store.replace("%v", "%b"), targets, f'target triple = "{triple}"', 64, chip="gfx900")


def buffer_load(result, offset="%x", type_="i32", policy=0):
    operands = f"ptr addrspace(8) %d, i32 {offset}, i32 0, i32 {policy}"
    return f"{result} = call {type_} @llvm.amdgcn.raw.ptr.buffer.load({operands})"


def test_buffer_loads_merge_and_narrow():
    before = f"{buffer_load('%v', type_='<2 x i32>')} | %r = extractelement <2 x i32> %v, i32 0 | ret i32 %r"
    targets = {
        f"{buffer_load('%r')} | ret i32 %r": "proved",
        f"{buffer_load('%r', '0')} | ret i32 %r": "refuted",
        f"{buffer_load('%r', policy=1)} | ret i32 %r": "unsupported: cache policy",
    }
    assert_verdicts("i32 @(ptr addrspace(8) inreg %d, i32 %x)", before, targets, **GFX900)


def test_a_buffer_store_may_change_what_a_pointer_reads():
    store = "call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 7, ptr addrspace(8) %d, i32 0, i32 0, i32 0)"
    load, header = "%r = load i32, ptr addrspace(1) %p", "i32 @(ptr addrspace(8) inreg %d, ptr addrspace(1) inreg %p)"
    before = f"{store} | {load} | ret i32 %r"
    targets = {
        f"{store} | {before}": "proved",
        f"{load} | {store} | ret i32 %r": "refuted",
        f"{header.replace('%d', 'readonly %d')} => {before}": "refuted",
        f"{header} memory(read) => {before}": "unsupported: memory",
    }
    assert_verdicts(header, before, targets, **GFX900)


@pytest.mark.parametrize(
    ("offset", "stride", "verdicts"), [(4, 0, "proved refuted"), (8, 0, "refuted proved"), (4, 4, "unknown unknown")]
)
def test_a_resource_gives_the_range_of_its_buffer(offset, stride, verdicts):
    fields = f"ptr addrspace(1) %p, i16 {stride}, i64 8, i32 159744"
    make = f"%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({fields})"
    plain = f"%q = getelementptr i8, ptr addrspace(1) %p, i64 {offset} | {LOAD}"
    targets = dict(zip((plain, "ret i32 0"), verdicts.split(), strict=True))
    before = f"{make} | {buffer_load('%r', offset)} | ret i32 %r"
    assert_verdicts("i32 @(ptr addrspace(1) inreg noundef align 4 %p)", before, targets, **GFX900)
