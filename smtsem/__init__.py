"""smtsem: a refinement checker for GPU subgroup code."""

from typing import TYPE_CHECKING

from smtsem.errors import InputError, SmtsemError, Source

__all__ = ["InputError", "SmtsemError", "Source", "check", "compare", "verify"]
__version__ = "0.2.0"

if TYPE_CHECKING:
    from smtsem.api import check, compare, verify
else:

    def __getattr__(name: str) -> object:
        """Imports the API on first use, which keeps it out of the start-up time of the command line."""
        if name in ("check", "compare", "verify"):
            from smtsem import api

            return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
