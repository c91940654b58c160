"""Files as people save them, turned into clean text."""

from __future__ import annotations

import codecs
import os
import re
import sys

from smtsem.errors import InputError, Location, Source, did_you_mean
from smtsem.frontends.registry import FRONT_ENDS, has_input_extension

MAX_BYTES = 64 << 20
STDIN = "<stdin>"

# The little-endian UTF-32 mark begins with the UTF-16 one, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def load(path: str) -> Source:
    """The text of a file, or of standard input if `path` is `-`. A binary form is disassembled."""
    name = STDIN if path == "-" else path
    data = _read(path)
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB", hint="split it into parts")
    for front_end in FRONT_ENDS:
        if data.startswith(front_end.magic):
            return Source(name, front_end.to_text(data, name))
    return from_text(name, _decode(name, data))


def from_text(name: str, text: str) -> Source:
    """`text` without a byte order mark, and with every line ended by one newline.

    Text that is copied from a web page has no-break spaces. Outside quotes they become plain ones.
    """
    if "\xa0" in text:
        text = re.sub(r'("[^"\r\n]*")|\xa0', lambda match: match[1] or " ", text)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, text if text.endswith("\n") else text + "\n")


def files_in(folder: str) -> list[str]:
    """The files at any depth that have one of our extensions, sorted. Hidden ones are left out."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [
            os.path.join(parent, name)
            for name in sorted(files)
            if has_input_extension(name) and not name.startswith(".")
        ]
    return found


def _read(path: str) -> bytes:
    try:
        if path == "-":
            return sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"no such file: {path}", hint=_similar_file(path)) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _similar_file(path: str) -> str:
    folder, name = os.path.split(path)
    try:
        hint = did_you_mean(name, os.listdir(folder or "."))
    except OSError:
        return ""
    return hint.replace("'", "'" + os.path.join(folder, ""), 1)


def _decode(name: str, data: bytes) -> str:
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise InputError(f"{name} is not valid {encoding.upper()}: {error.reason}") from None
        # An 8-bit code page. This reading keeps different bytes different, so no two names can become one.
        text = data.decode("latin-1")
    if (zero := text.find("\0")) >= 0:
        if text.count("\0") > 1:
            raise InputError(f"{name} is not a text file, nor LLVM bitcode")
        line, column = text.count("\n", 0, zero) + 1, zero - text.rfind("\n", 0, zero)
        raise InputError("a NUL character in the text", Location(from_text(name, text), line, column))
    return text


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark shows in that every other byte of ASCII text is zero.
    even, odd = data[0:8:2], data[1:8:2]
    if len(data) >= 8 and all(even) and not any(odd):
        return "utf-16-le"
    if len(data) >= 8 and all(odd) and not any(even):
        return "utf-16-be"
    return "utf-8"
