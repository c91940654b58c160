"""Tells whether a function is unchanged: the same text, with the same text behind every name in it."""

from __future__ import annotations

from smtsem.frontends.llvm.module import Module


def is_unchanged(before: Module, after: Module, name: str) -> bool:
    """Attribute groups and metadata may have been renumbered. Debug locations do not count."""
    seen, work = {(name, name)}, [(name, name)]
    while work:
        old, new = (_tokens(module, each) for module, each in zip((before, after), work.pop(), strict=True))
        if len(old) != len(new):
            return False
        for pair in zip(old, new, strict=True):
            refers = pair[0] in before.spans and pair[1] in after.spans
            if pair[0] != pair[1] and not (refers and pair[0][0] == pair[1][0] in "#!"):
                return False
            if refers and pair not in seen:
                seen.add(pair)
                work.append(pair)
    return before.triple == after.triple


def _tokens(module: Module, name: str) -> list[str]:
    tokens = [token for token in module.file.tokens(*module.spans[name]) if token]
    if name[0] == "!" and any(token.startswith("!DI") for token in tokens[2:4]):
        return []
    return tokens
