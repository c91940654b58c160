"""Checking LLVM IR from a test. In the text, ` | ` stands for a line break."""

from smtsem.checks.refinement import decide
from smtsem.errors import Source, Unsupported
from smtsem.frontends.llvm import reader
from smtsem.ir.problem import Settings
from smtsem.search.outcome import Options, Outcome

AMDGPU = 'target triple = "amdgcn-amd-amdhsa"'


def source(text, name="test.ll"):
    return Source(name, text.replace(" | ", "\n") + "\n")


def function(header, name, body):
    """`header` has `@` in the place of the name. A body can bring its own header, before ` => `."""
    own, _, body = body.rpartition(" => ")
    return f"define {(own or header).replace('@(', f'@{name}(')} {{ | {body} | }}"


def pair(header, before, after, extra=""):
    return f"{function(header, 'src', before)} | {function(header, 'tgt', after)} | {extra}"


def settle(rewrite, lanes=2):
    try:
        return decide(rewrite.build(lanes), Options(timeout=120))
    except Unsupported as error:
        return Outcome("unsupported", f"{error.message} (line {error.loc.line})")


def outcome(text, lanes=2, **settings):
    (rewrite,) = reader.read(source(text), Settings(**settings))
    return settle(rewrite, lanes)


def assert_verdicts(header, before, targets, extra="", lanes=2, **settings):
    """`targets` maps the body of each target to its verdict, which may go on with `: part of the reason`."""
    for after, expected in targets.items():
        found = outcome(pair(header, before, after, extra), lanes, **settings)
        verdict, _, reason = expected.partition(": ")
        assert found.verdict == verdict and reason in found.reason, f"{after}\n{found.verdict}: {found.reason}"
