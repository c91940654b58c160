"""Small PTX files for tests."""

from smtsem.errors import Source
from smtsem.frontends.reading import Reading
from smtsem.ir.problem import Settings
from tests.support.llvm import settle

HEADER = ".version 8.8\n.target sm_90\n.address_size 64\n"


def function(name, code, widths=(32, 32, 32), result=32):
    """A function of a, b and c that returns d. It may use the predicates p and q."""
    registers = list(zip("abc", widths, strict=True))
    parameters = ", ".join(f".param .b{width} {name}_{register}" for register, width in registers)
    loads = "".join(f".reg .b{width} {it}; ld.param.b{width} {it}, [{name}_{it}];\n" for it, width in registers)
    body = f"{loads}.reg .b{result} d; .reg .pred p, q;\n{code};\nst.param.b{result} [result], d; ret;"
    return f".visible .func (.param .b{result} result) {name}({parameters}) {{\n{body}\n}}\n"


def outcome(before, after=None, **settings):
    """The verdict on the only rewrite of one file or two, each a name and a text. `unsupported` has its reason."""
    (rewrite,) = Reading(Source(*before), Settings(**settings), after and Source(*after)).rewrites
    return settle(rewrite, 32)


def between(source, target, widths=(32, 32, 32), result=32, extra="", **settings):
    functions = function("src", source, widths, result) + function("tgt", target, widths, result)
    return outcome(("test.ptx", HEADER + extra + functions), **settings)
