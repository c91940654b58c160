"""Reads the transforms of a .spec file. The language itself is compiled by `lowering.speclang`."""
