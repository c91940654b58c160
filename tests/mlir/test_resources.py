"""The `{-# ... #-}` sections of an MLIR file."""

from tests.support.cli import results

READ = """
memref.global "private" constant @g : memref<1xi32> = dense_resource<blob>
func.func @f() -> i32 {
  %c0 = arith.constant 0 : index
  %g = memref.get_global @g : memref<1xi32>
  %v = memref.load %g[%c0] : memref<1xi32>
  return %v : i32
}
{-# dialect_resources: { builtin: { blob: "0x040000000N000000" } } #-}
"""
FOLLOWED = """
func.func @f() { return }
{-# dialect_resources: { builtin: { } } #-}
func.func @g() -> i32 {
  %v = arith.constant N : i32
  return %v : i32
}
"""


def compare(tmp_path, text, old, new):
    files = tmp_path / "old.mlir", tmp_path / "new.mlir"
    for file, number in zip(files, (old, new), strict=True):
        file.write_text(text.replace("N", number))
    return [result["verdict"] for result in results("compare", *files, "--brief", "--lanes", "1")]


def test_a_changed_resource_is_a_changed_initial_value(tmp_path):
    assert compare(tmp_path, READ, "1", "1") == ["proved"]
    assert compare(tmp_path, READ, "1", "2") == ["unsupported"]


def test_a_function_after_the_resources_is_checked(tmp_path):
    assert compare(tmp_path, FOLLOWED, "1", "2") == ["proved", "refuted"]
