"""Ctrl-C at a moment of our choosing.

Python raises `KeyboardInterrupt` between any two statements: after a worker is forked and before it is listed, or after
a result is counted and before it is printed. While interrupts are held, the signal is only noted, until `check`.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _State(threading.local):
    """Handlers run on the main thread, so no other sees an interrupt."""

    pending = False
    allowed = False


_state = _State()


def _note(*_: object) -> None:
    repeated, _state.pending = _state.pending, True
    if repeated or _state.allowed:  # A second one gets through, in case we are stuck on a full pipe.
        raise KeyboardInterrupt


def check() -> None:
    """Raises an interrupt that has come, and does so at every call, so that it cannot get lost."""
    if _state.pending:
        raise KeyboardInterrupt


@contextmanager
def held() -> Iterator[None]:
    """Leaves alone any signal that the calling program handles in its own way."""
    is_main = threading.current_thread() is threading.main_thread()
    ours = [n for n in (signal.SIGINT, signal.SIGTERM) if is_main and signal.getsignal(n) is signal.default_int_handler]
    try:
        for number in ours:
            signal.signal(number, _note)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.default_int_handler)
        if ours and _state.pending:
            _state.pending = False
            raise KeyboardInterrupt  # Also in place of an error, which Ctrl-C may have caused by killing a tool.


@contextmanager
def allowed() -> Iterator[None]:
    """For long work that leaves nothing half done."""
    earlier, _state.allowed = _state.allowed, True
    try:
        check()
        yield
    finally:
        _state.allowed = earlier
