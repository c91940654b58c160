spirv.module Logical GLSL450 {
spirv.func @src(%n: i32) -> i32 "None" {
  spirv.mlir.loop {
    spirv.Branch ^h(%n : i32)
  ^h(%i: i32):
    %z = spirv.Constant 0 : i32
    %c = spirv.INotEqual %i, %z : i32
    spirv.BranchConditional %c, ^c, ^m
  ^c:
    spirv.Branch ^h(%z : i32)
  ^m:
    spirv.mlir.merge
  }
  spirv.ReturnValue %n : i32
}
spirv.func @tgt(%n: i32) -> i32 "None" {
  spirv.mlir.loop control(DependencyInfinite) {
    spirv.Branch ^h(%n : i32)
  ^h(%i: i32):
    %z = spirv.Constant 0 : i32
    %c = spirv.INotEqual %i, %z : i32
    spirv.BranchConditional %c, ^c, ^m
  ^c:
    spirv.Branch ^h(%z : i32)
  ^m:
    spirv.mlir.merge
  }
  spirv.ReturnValue %n : i32
}
}
