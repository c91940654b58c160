"""Tasks that misbehave on request, and ways to watch processes."""

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from smtsem.errors import InputError
from smtsem.workers.tasks import Split


@dataclass(frozen=True)
class Script:
    """Each step is the name of a method below, with its arguments."""

    steps: tuple
    seconds: float = 120

    def run(self):
        for name, *arguments in self.steps:
            if (draft := getattr(self, name)(*arguments)) is not None:
                yield draft

    def lost(self, why, draft, seconds):
        return ("lost", why, draft)

    def say(self, value):
        return value

    def pid(self):
        return os.getpid()

    def split(self, *tasks):
        return Split(tasks)

    def hang(self):
        time.sleep(600)

    def crash(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def fault(self):
        raise KeyError("oops")

    def refuse(self):
        raise InputError("bad input", hint="a hint")

    def hog(self, megabytes):
        held = b"x" * (megabytes << 20)
        time.sleep(600)
        return len(held)

    def noise(self):
        os.write(1, b"noise\n")

    def note(self, path, pid=None):
        """Leaves a process id in a file, all at once."""
        Path(f"{path}.part").write_text(str(pid or os.getpid()))
        os.rename(f"{path}.part", path)

    def note_parent(self, path):
        self.note(path, os.getppid())

    def start_child(self, path):
        self.note(path, subprocess.Popen(["sleep", "600"]).pid)

    def wait_for(self, path):
        wait_until(Path(path).exists)


def script(*steps, **options):
    return Script(tuple(step if isinstance(step, tuple) else (step,) for step in steps), **options)


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def noted(path):
    wait_until(path.exists)
    return int(path.read_text())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found
