"""The operations that the reader knows. A dialect's modules load when a file first uses it."""

from functools import cache
from importlib import import_module

from smtsem.frontends.mlir.definition import Definition, Dialect

MODULES = {
    "affine": "affine",
    "amdgpu": "amd",
    "arith": "arith",
    "builtin": "func",
    "cf": "control",
    "func": "func",
    "gpu": "gpu gpu_launch gpu_warp",
    "index": "arith",
    "llvm": "llvm llvm_aggregates llvm_calls llvm_masked llvm_memory",
    "math": "arith",
    "memref": "memref memref_atomics memref_views",
    "nvvm": "nvvm",
    "rocdl": "amd",
    "scf": "control",
    "spirv": "spirv spirv_groups spirv_memory",
    "test": "func",
    "ub": "arith",
    "vector": "vector vector_transfer",
}


@cache
def definitions(prefix: str) -> dict[str, Definition]:
    """A dialect's operations, by their names without the prefix."""
    modules = (import_module(f"{__name__}.{name}") for name in MODULES.get(prefix, "").split())
    parts: list[Dialect] = [getattr(module, prefix) for module in modules]
    return {name: definition for part in parts for name, definition in part.definitions.items()}


def find(name: str) -> Definition | None:
    prefix, _, rest = name.partition(".")
    return definitions(prefix).get(rest)
