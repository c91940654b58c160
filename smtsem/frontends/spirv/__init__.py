"""SPIR-V compute shaders, as binaries or as assembly. docs/spirv.md says what is read."""
