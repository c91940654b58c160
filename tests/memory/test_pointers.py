"""Each rule of the memory model: a rewrite that it allows, and a near miss."""

import pytest

from tests.support.cli import results

HEADER = """
target triple = "amdgcn-amd-amdhsa"
@lds = addrspace(3) global [8 x i32] poison, align 4
@other = addrspace(3) global [8 x i32] poison, align 4
@dynamic = external addrspace(3) global [0 x i32], align 4
@alias = external addrspace(3) global [0 x i32], align 4
@counter = addrspace(1) global i32 0, align 4
@table = addrspace(4) constant [4 x i32] [i32 3, i32 5, i32 7, i32 9], align 4
declare void @unknown()
declare void @take(ptr)
define internal void @bump(ptr %p) {
  %v = load i32, ptr %p
  %w = add i32 %v, 1
  store i32 %w, ptr %p
  ret void
}
"""


def check(signature, source, target, lanes=2, target_signature=None):
    """Bodies have their instructions separated by semicolons. `G`, `L` and `P` abbreviate pointer types."""
    text = HEADER
    for name, head, body in (("src", signature, source), ("tgt", target_signature or signature, target)):
        text += f"define {head.replace('(', f' @{name}(', 1)} {{\n" + body.replace("; ", "\n") + "\n}\n"
    for short, space in (("G", 1), ("L", 3), ("C", 4), ("P", 5)):
        text = text.replace(f" {short} ", f" ptr addrspace({space}) ").replace(
            f"({short} ", f"(ptr addrspace({space}) "
        )
    text = text.replace("gep", "getelementptr")
    (result,) = results("check", "-", "--brief", "--lanes", lanes, stdin=text)
    return result


FORWARD = "store i32 1, ptr %p; store i32 2, ptr %q; %v = load i32, ptr %p; ret i32 %v"
FORWARDED = "store i32 1, ptr %p; store i32 2, ptr %q; ret i32 1"
GUARDED = "br i1 %c, label %a, label %b; a:; %v = load i32, ptr %p; ret i32 %v; b:; ret i32 0"
HOISTED = "%v = load i32, ptr %p; %r = select i1 %c, i32 %v, i32 0; ret i32 %r"
SLOT = "%s = alloca i32, addrspace(5)"
START, END = (f"call void @llvm.lifetime.{marker}.p5(P %s)" for marker in ("start", "end"))
ARRAY = "%s = alloca [2 x i32], addrspace(5); %t = gep i32, P %s, i32 1; store i32 %x, P %s; store i32 %y, P %t"
INDEXED = f"{ARRAY}; %i = zext i1 %c to i32; %e = gep inbounds i32, P %s, i32 %i; %v = load i32, P %e; ret i32 %v"
LOOKUP = "%e = gep inbounds i32, C @table, i64 %i; %v = load i32, C %e; ret i32 %v"
COPY = "call void @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %q, i64 4, i1 false); ret void"


def around(call):
    return f"%a = load i32, ptr %p; {call}; %b = load i32, ptr %p; %r = xor i32 %a, %b; ret i32 %r"


def stepped(flags, index="%i"):
    return f"%q = gep {flags} i32, ptr %p, i64 {index}; ret ptr %q"


CASES = {
    "noalias forwards a store": ("proved", "i32(ptr noalias inreg %p, ptr inreg %q)", FORWARD, FORWARDED),
    "plain pointers may alias": ("refuted", "i32(ptr inreg %p, ptr inreg %q)", FORWARD, FORWARDED),
    "address spaces are apart": (
        "proved",
        "i32(G inreg %p, L inreg %q)",
        *(text.replace("ptr %p", "G %p").replace("ptr %q", "L %q") for text in (FORWARD, FORWARDED)),
    ),
    "variables are apart": (
        "proved",
        "i32()",
        *(text.replace("ptr %p", "L @lds").replace("ptr %q", "L @other") for text in (FORWARD, FORWARDED)),
    ),
    "variables have different addresses": ("proved", "i1()", "%c = icmp eq L @lds, @other; ret i1 %c", "ret i1 false"),
    "dynamic LDS arrays may be one": (
        "refuted",
        "i32()",
        *(text.replace("ptr %p", "L @dynamic").replace("ptr %q", "L @alias") for text in (FORWARD, FORWARDED)),
    ),
    "dynamic LDS is apart from the rest": (
        "proved",
        "i32()",
        *(text.replace("ptr %p", "L @dynamic").replace("ptr %q", "L @lds") for text in (FORWARD, FORWARDED)),
    ),
    "an argument may point to a variable": (
        "refuted",
        "i32(G inreg %q)",
        *(text.replace("ptr %p", "G @counter").replace("ptr %q", "G %q") for text in (FORWARD, FORWARDED)),
    ),
    "a dereferenceable load is hoisted": ("proved", "i32(ptr align 4 dereferenceable(4) %p, i1 %c)", GUARDED, HOISTED),
    "too few bytes are dereferenceable": ("refuted", "i32(ptr align 4 dereferenceable(3) %p, i1 %c)", GUARDED, HOISTED),
    "the hoisted load is misaligned": ("refuted", "i32(ptr dereferenceable(4) %p, i1 %c)", GUARDED, HOISTED),
    "the pointer may be null": ("refuted", "i32(ptr align 4 dereferenceable_or_null(4) %p, i1 %c)", GUARDED, HOISTED),
    "a store of what was loaded goes": (
        "proved",
        "void(ptr inreg %p)",
        "%v = load i32, ptr %p; store i32 %v, ptr %p; ret void",
        "ret void",
    ),
    "the memory may be read-only": (
        "refuted",
        "void(ptr inreg %p)",
        "%v = load i32, ptr %p; ret void",
        "%v = load i32, ptr %p; store i32 %v, ptr %p; ret void",
    ),
    "alignment is lowered": (
        "proved",
        "i32(ptr %p)",
        "%v = load i32, ptr %p, align 8; ret i32 %v",
        "%v = load i32, ptr %p; ret i32 %v",
    ),
    "alignment is raised": (
        "refuted",
        "i32(ptr %p)",
        "%v = load i32, ptr %p; ret i32 %v",
        "%v = load i32, ptr %p, align 8; ret i32 %v",
    ),
    "a load is narrowed": (
        "proved",
        "i8(ptr %p)",
        "%v = load i32, ptr %p; %s = lshr i32 %v, 8; %r = trunc i32 %s to i8; ret i8 %r",
        "%q = gep inbounds i8, ptr %p, i64 1; %r = load i8, ptr %q; ret i8 %r",
    ),
    "a load is widened": (
        "refuted",
        "i8(ptr %p)",
        "%r = load i8, ptr %p, align 4; ret i8 %r",
        "%v = load i32, ptr %p; %r = trunc i32 %v to i8; ret i8 %r",
    ),
    "a load through null is UB": ("vacuous", "i32()", "%v = load i32, ptr null; ret i32 %v", "ret i32 1"),
    "LDS has an address 0": ("refuted", "i32()", "%v = load i32, L null; ret i32 %v", "ret i32 1"),
    "inbounds is dropped": ("proved", "ptr(ptr %p, i64 %i)", stepped("inbounds"), stepped("nusw")),
    "inbounds is added": ("refuted", "ptr(ptr %p, i64 %i)", stepped("nusw"), stepped("inbounds")),
    "nusw is added": ("refuted", "ptr(ptr %p, i64 %i)", stepped(""), stepped("nusw")),
    "a step forward is nuw": ("proved", "ptr(ptr %p)", stepped("inbounds", 3), stepped("nuw", 3)),
    "a step back is not nuw": ("refuted", "ptr(ptr %p)", stepped("inbounds", -3), stepped("inbounds nuw", -3)),
    "no step is always inbounds": ("proved", "ptr(ptr %p)", "ret ptr %p", stepped("inbounds", 0)),
    "the source type does not matter": (
        "proved",
        "ptr(ptr %p, i64 %i)",
        stepped("inbounds"),
        "%b = shl nsw i64 %i, 2; %q = gep inbounds i8, ptr %p, i64 %b; ret ptr %q",
    ),
    "objects do not wrap": (
        "proved",
        "i1(ptr %p)",
        "%q = gep inbounds i8, ptr %p, i64 8; %c = icmp ult ptr %p, %q; ret i1 %c",
        "ret i1 true",
    ),
    "addresses wrap": (
        "refuted",
        "i1(ptr %p)",
        "%q = gep i8, ptr %p, i64 8; %c = icmp ult ptr %p, %q; ret i1 %c",
        "ret i1 true",
    ),
    "a 32-bit address wraps at 32 bits": (
        "proved",
        "i32(L %p)",
        "%q = gep i8, L %p, i64 4294967300; %r = ptrtoint L %q to i32; ret i32 %r",
        "%a = ptrtoint L %p to i32; %r = add i32 %a, 4; ret i32 %r",
    ),
    "a flat access to LDS becomes a local one": (
        "proved",
        "i32(L %p, i8 %i)",
        "%f = addrspacecast L %p to ptr; %j = sext i8 %i to i64; %e = gep inbounds i32, ptr %f, i64 %j; "
        "%v = load i32, ptr %e; ret i32 %v",
        "%e = gep inbounds i32, L %p, i8 %i; %v = load i32, L %e; ret i32 %v",
    ),
    "a cast round-trips": (
        "proved",
        "i32(L %p)",
        "%f = addrspacecast L %p to ptr; %q = addrspacecast ptr %f to L ; %r = ptrtoint L %q to i32; ret i32 %r",
        "%r = ptrtoint L %p to i32; ret i32 %r",
    ),
    "casts may tell pointers apart": (
        "unknown",
        "i32(ptr inreg %a, ptr inreg %b)",
        *(
            "%p = addrspacecast ptr %a to C ; %x = load i32, C %p; store i32 2, ptr %b; " + end
            for end in ("%y = load i32, C %p; ret i32 %y", "ret i32 %x")
        ),
    ),
    "addresses in one object are ordered as their indices": (
        "proved",
        "i1(ptr %p, i8 %i, i8 %j)",
        "%a = gep inbounds i32, ptr %p, i8 %i; %b = gep inbounds i32, ptr %p, i8 %j; "
        "%c = icmp ult ptr %a, %b; ret i1 %c",
        "%c = icmp slt i8 %i, %j; ret i1 %c",
    ),
    "the indices are signed": (
        "refuted",
        "i1(ptr %p, i8 %i, i8 %j)",
        "%a = gep inbounds i32, ptr %p, i8 %i; %b = gep inbounds i32, ptr %p, i8 %j; "
        "%c = icmp ult ptr %a, %b; ret i1 %c",
        "%c = icmp ult i8 %i, %j; ret i1 %c",
    ),
    "a cast may give null": (
        "refuted",
        "i1(L %p)",
        "%f = addrspacecast L %p to ptr; %c = icmp eq ptr %f, null; ret i1 %c",
        "ret i1 false",
    ),
    "a variable has an end": (
        "vacuous",
        "i32()",
        "%e = gep i32, L @lds, i32 8; %v = load i32, L %e; ret i32 %v",
        "ret i32 1",
    ),
    "its last element is inside": (
        "refuted",
        "i32()",
        "%e = gep i32, L @lds, i32 7; %v = load i32, L %e; ret i32 %v",
        "ret i32 1",
    ),
    "a select of variables keeps their bounds": (
        "proved",
        "i32(i1 noundef %c)",
        "%p = select i1 %c, L @lds, L @other; %v = load i32, L %p; ret i32 %v",
        "%a = load i32, L @lds; %b = load i32, L @other; %v = select i1 %c, i32 %a, i32 %b; ret i32 %v",
    ),
    "a table is read": (
        "proved",
        "i32(i64 %i)",
        LOOKUP,
        "%t = trunc i64 %i to i32; %d = shl i32 %t, 1; %v = add i32 %d, 3; ret i32 %v",
    ),
    "a table is misread": (
        "refuted",
        "i32(i64 %i)",
        LOOKUP,
        "%t = trunc i64 %i to i32; %v = add i32 %t, 3; ret i32 %v",
    ),
    "a constant is not writable": ("vacuous", "i32()", "store i32 1, C @table; ret i32 0", "ret i32 1"),
    "a vector is its elements": (
        "proved",
        "i32(ptr %p)",
        "%w = load <2 x i32>, ptr %p; %v = extractelement <2 x i32> %w, i32 1; ret i32 %v",
        "%q = gep i8, ptr %p, i64 4; %v = load i32, ptr %q; ret i32 %v",
    ),
    "a struct has padding": (
        "proved",
        "i32(ptr %p)",
        "%w = load {i8, i32}, ptr %p; %v = extractvalue {i8, i32} %w, 1; ret i32 %v",
        "%q = gep i8, ptr %p, i64 4; %v = load i32, ptr %q; ret i32 %v",
    ),
    "a stored bit is loaded": (
        "proved",
        "i1(ptr inreg %p, i1 inreg %c)",
        "store i1 %c, ptr %p; %v = load i1, ptr %p; ret i1 %v",
        "store i1 %c, ptr %p; ret i1 %c",
    ),
    "memset is a store": (
        "proved",
        "void(ptr inreg %p)",
        "call void @llvm.memset.p0.i64(ptr align 4 %p, i8 1, i64 4, i1 false); ret void",
        "store i32 16843009, ptr %p; ret void",
    ),
    "a load and a store become memmove": (
        "proved",
        "void(ptr inreg %p, ptr inreg %q)",
        "%v = load i32, ptr %q; store i32 %v, ptr %p; ret void",
        COPY.replace("memcpy", "memmove"),
    ),
    "memcpy may not overlap": (
        "refuted",
        "void(ptr inreg %p, ptr inreg %q)",
        *(text.replace(" align 4", "") for text in (COPY.replace("memcpy", "memmove"), COPY)),
    ),
    "a call may change memory": (
        "refuted",
        "i32(ptr %p)",
        around("call void @unknown()"),
        "call void @unknown(); ret i32 0",
    ),
    "a call leaves noalias memory": (
        "proved",
        "i32(ptr noalias %p)",
        around("call void @unknown()"),
        "call void @unknown(); ret i32 0",
    ),
    "a call may change noalias memory that it is given": (
        "unknown",
        "i32(ptr noalias %p)",
        around("call void @take(ptr %p)"),
        "call void @take(ptr %p); ret i32 0",
    ),
    "an atomic changes noalias memory": (
        "unknown",
        "i32(ptr noalias %p)",
        around("%o = atomicrmw add ptr %p, i32 1 monotonic"),
        "%o = atomicrmw add ptr %p, i32 1 monotonic; ret i32 0",
    ),
    "an atomic on noalias memory is observed": (
        "refuted",
        "void(ptr noalias %p)",
        *(f"%o = atomicrmw add ptr %p, i32 {k} monotonic; ret void" for k in (1, 2)),
    ),
    "an integer may lead back to noalias memory": (
        "unknown",
        "i32(ptr noalias inreg %p)",
        *(
            "%i = ptrtoint ptr %p to i64; %j = and i64 %i, -4; %q = inttoptr i64 %j to ptr; " + text
            for text in (FORWARD, FORWARDED)
        ),
    ),
    "a loaded pointer is followed": (
        "proved",
        "i32(ptr %p)",
        "%q = load ptr, ptr %p; %a = load i32, ptr %q; %b = load i32, ptr %q; %r = sub i32 %a, %b; ret i32 %r",
        "ret i32 0",
    ),
    "a local is a variable": (
        "proved",
        "i32(i32 %x)",
        f"{SLOT}; store i32 %x, P %s; %v = load i32, P %s; ret i32 %v",
        "ret i32 %x",
    ),
    "a local is cut into pieces": (
        "proved",
        "i32(i32 %x, i32 %y)",
        f"{ARRAY}; %m = gep i8, P %s, i32 2; %v = load i32, P %m, align 2; ret i32 %v",
        "%v = call i32 @llvm.fshl.i32(i32 %y, i32 %x, i32 16); ret i32 %v",
    ),
    "a local array is indexed": (
        "proved",
        "i32(i1 %c, i32 %x, i32 %y)",
        INDEXED,
        "%v = select i1 %c, i32 %y, i32 %x; ret i32 %v",
    ),
    "a local array is misindexed": (
        "refuted",
        "i32(i1 %c, i32 %x, i32 %y)",
        INDEXED,
        "%v = select i1 %c, i32 %x, i32 %y; ret i32 %v",
    ),
    "a callee changes a local": (
        "proved",
        "i32(i32 %x)",
        f"{SLOT}; store i32 %x, P %s; %f = addrspacecast P %s to ptr; call void @bump(ptr %f); "
        "%v = load i32, P %s; ret i32 %v",
        "%v = add i32 %x, 1; ret i32 %v",
    ),
    "a local keeps a pointer's provenance": (
        "proved",
        "i32(ptr noalias inreg %a, ptr inreg %q)",
        f"%s = alloca ptr, addrspace(5); store ptr %a, P %s; %p = load ptr, P %s; {FORWARD}",
        FORWARDED.replace("%p", "%a"),
    ),
    "an uninitialised local is anything": ("proved", "i32()", f"{SLOT}; %v = load i32, P %s; ret i32 %v", "ret i32 7"),
    "a dead local is poison": (
        "refuted",
        "i32()",
        "ret i32 1",
        f"{SLOT}; {START}; store i32 1, P %s; {END}; %v = load i32, P %s; ret i32 %v",
    ),
    "a store to a dead local is UB": (
        "refuted",
        "void(i1 noundef %c)",
        "ret void",
        f"{SLOT}; {START}; br i1 %c, label %a, label %b; a:; {END}; br label %b; b:; store i32 1, P %s; ret void",
    ),
    "a local has an end": ("refuted", "void()", "ret void", f"{SLOT}; store i64 1, P %s, align 4; ret void"),
    "a local is no better aligned than asked": (
        "refuted",
        "void()",
        "ret void",
        f"{SLOT}; store i32 1, P %s, align 8; ret void",
    ),
    "a local is not an argument": (
        "proved",
        "i1(ptr %p)",
        f"{SLOT}; %f = addrspacecast P %s to ptr; %c = icmp eq ptr %f, %p; ret i1 %c",
        "ret i1 false",
    ),
    "a local's address is not a number": (
        "unsupported",
        "i32()",
        f"{SLOT}; %r = ptrtoint P %s to i32; ret i32 %r",
        "ret i32 0",
    ),
    "a local escapes": (
        "unsupported",
        "void()",
        *[f"{SLOT}; %f = addrspacecast P %s to ptr; call void @take(ptr %f); ret void"] * 2,
    ),
    "one of the lanes' stores wins": (
        "proved",
        "void(G inreg %p, i32 noundef %x)",
        "store i32 %x, G %p; ret void",
        "%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x); store i32 %u, G %p; ret void",
    ),
    "in private memory each lane's store counts": (
        "refuted",
        "void(ptr inreg %p, i32 noundef %x)",
        "store i32 %x, ptr %p; ret void",
        "%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x); store i32 %u, ptr %p; ret void",
    ),
    "any of the lanes' stores may win": (
        "refuted",
        "void(ptr inreg %p, i32 noundef %x)",
        "%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x); store i32 %u, ptr %p; ret void",
        "store i32 %x, ptr %p; ret void",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_rewrite(name):
    verdict, *rewrite = CASES[name]
    result = check(*rewrite)
    assert result["verdict"] == verdict, result["reason"]
    assert "time" not in result["reason"]


@pytest.mark.parametrize(
    ("attribute", "body", "verdict"),
    [
        ("readonly captures(none)", "%v = load i32, ptr %p; ret void", "proved"),
        ("readonly", "store i32 1, ptr %p; ret void", "refuted"),
        ("readonly", "call void @bump(ptr %p); ret void", "unsupported"),
        ("writeonly captures(none)", "store i32 1, ptr %p; ret void", "proved"),
        ("writeonly", "%v = load i32, ptr %p; store i32 %v, ptr %q; ret void", "unsupported"),
        ("captures(none)", "store ptr %p, ptr %q; ret void", "unsupported"),
        ("noalias", "ret void", "unsupported"),
    ],
)
def test_an_attribute_that_the_target_gains_is_checked(attribute, body, verdict):
    signature = "void(ptr inreg {} %p, ptr inreg %q)"
    result = check(signature.format(""), body, body, target_signature=signature.format(attribute))
    assert result["verdict"] == verdict, result["reason"]
