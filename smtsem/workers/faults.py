"""Faults in smtsem itself, put in one line."""

from __future__ import annotations

import os

TRACEBACK_VARIABLE = "SMTSEM_TRACEBACK"


def describe(fault: BaseException) -> str:
    """What went wrong and where. With SMTSEM_TRACEBACK set, also prints the traceback."""
    import traceback

    if os.environ.get(TRACEBACK_VARIABLE):
        traceback.print_exception(fault)
    if isinstance(fault, MemoryError):
        return "out of memory"
    if isinstance(fault, RecursionError):
        return "the code is nested too deeply"
    frames = traceback.extract_tb(fault.__traceback__)
    place = f" ({os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    first_line = str(fault).partition("\n")[0][:200]
    return f"internal error: {type(fault).__name__}: {first_line}{place}"
