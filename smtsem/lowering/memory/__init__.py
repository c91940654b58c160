"""Pointers, objects and mem2reg, lowered onto plain loads and stores. docs/memory.md states the model.

Front ends call `pointers.Pointers`. It leaves `pending` instructions in a function, which `sealing` lowers once
`mem2reg` has promoted the allocas. The meaning is in `spaces` (address spaces), `origins` (provenance), `objects`
(bounds), `addressing` (arithmetic), `accesses` (UB), `variables` (globals) and `obligations` (what a target may not
add).
"""
