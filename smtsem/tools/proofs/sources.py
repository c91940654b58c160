"""The texts that proofs are about: the user's files, and the library's definitions that they use."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from smtsem.errors import Source
from smtsem.frontends.loading import STDIN
from smtsem.frontends.registry import language
from smtsem.lowering.speclang import modules

_NAME = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
_DEFINITION = re.compile(r".*\n(?:(?:[ \t)}\]#].*)?\n)*")
_COMMENT = re.compile(r'("[^"\n]*")|#.*')


class Sources(NamedTuple):
    """Names are relative to `root`, and never leave it, so that copies of the files import each other too."""

    root: str
    inputs: tuple[str, ...]
    libraries: tuple[str, ...]
    texts: Mapping[str, str]
    """Of those two, and of all that they import."""

    def named(self, names: Iterable[str]) -> tuple[Source, ...]:
        return tuple(Source(name, self.texts[name]) for name in names)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def gather(inputs: Sequence[Source], libraries: Sequence[Source]) -> Sources:
    """The root is the working folder if that holds all the files, and otherwise the innermost folder that does."""
    files = {os.path.abspath(each.name): each for each in [*inputs, *libraries, *imported(inputs, libraries)]}
    if all(Path(path).is_relative_to(os.getcwd()) for path in files):
        root = "."
    else:
        root = os.path.commonpath([os.path.dirname(path) for path in files])
        root = root if any(os.path.isabs(each.name) for each in files.values()) else os.path.relpath(root)

    def names(sources: Iterable[Source]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(os.path.relpath(source.name, root) for source in sources))

    texts = {os.path.relpath(path, root): source.text for path, source in files.items()}
    return Sources(root, names(inputs), names(libraries), texts)


def imported(inputs: Sequence[Source], libraries: Sequence[Source]) -> list[Source]:
    specs = [*(source for source in inputs if language(source) == "spec"), *libraries]
    return [module.source for source in specs for module in modules.load(source).with_imports()[1:]]


def copy_path(name: str) -> str:
    return "inputs/" + name.replace(STDIN, "stdin.txt")


def find_root(folder: str, root: str, names: Iterable[str]) -> Path | None:
    """Where the originals are now. Proofs move with their project, so the folders around them come first."""
    bases = [*Path(folder).absolute().parents, Path(folder), Path()]
    return next((base / root for base in bases if any((base / root / name).is_file() for name in names)), None)


def definitions(texts: Iterable[str], calls: Iterable[str]) -> dict[str, str]:
    """The library's definitions that these texts name or call, and those that they name in turn."""
    namespace, found = modules.Namespace(()), dict[str, str]()
    mentioned = [name.removeprefix("llvm.") for text in texts for name in _NAME.findall(_COMMENT.sub(r"\1", text))]
    work: list[tuple[str, modules.Module | None]] = [(name, None) for name in {*mentioned, *calls}]
    while work:
        if (entry := namespace.find(*work.pop())) and (key := _key(entry)) not in found:
            found[key] = _code(entry)
            work += [(name, entry.module) for name in set(_NAME.findall(found[key]))]
    return dict(sorted(found.items()))


def definition(key: str) -> str | None:
    """What the library says today."""
    stem, _, name = key.rpartition(":")
    if stem and stem not in modules.library_files():
        return None
    entry = modules.library_module(stem).own(name) if stem else modules.Namespace(()).find(name)
    return _code(entry) if entry else None


def _key(entry: modules.Found) -> str:
    """A name without a dot belongs to its file."""
    name = entry.definition.name
    return name if "." in name or entry.module.is_prelude else f"{Path(entry.module.source.name).stem}:{name}"


def _code(entry: modules.Found) -> str:
    """Without comments, so that a better explanation leaves proofs fresh."""
    rest = entry.module.source.text.split("\n", entry.definition.loc.line - 1)[-1]
    whole = _DEFINITION.match(rest + "\n")
    assert whole
    return "".join(f"{line.rstrip()}\n" for line in _COMMENT.sub(r"\1", whole[0]).split("\n") if line.strip())


def excerpt(text: str, first: int) -> str:
    """The transform or function that starts on this line."""
    lines, depth = text.split("\n")[first - 1 :], 0
    for count, line in enumerate(lines, 1):
        code = re.sub(r'"[^"]*"|//.*|#\s.*|^\s*;.*', "", line).rstrip()
        depth += code.count("{") - code.count("}")
        if depth <= 0 and "}" in code and (count > 1 or code.endswith("}")):
            return "\n".join(lines[:count])
    return lines[0]
