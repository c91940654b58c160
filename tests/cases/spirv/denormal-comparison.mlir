spirv.module Logical GLSL450 {
spirv.func @src(%f: f32) -> i1 "None" {
  %x = spirv.Bitcast %f : f32 to i32
  %y = spirv.IAdd %x, %x : i32
  %z = spirv.Constant 0 : i32
  %c = spirv.IEqual %y, %z : i32
  spirv.ReturnValue %c : i1
}
spirv.func @tgt(%f: f32) -> i1 "None" {
  %z = spirv.Constant 0.0 : f32
  %c = spirv.FOrdEqual %f, %z : f32
  spirv.ReturnValue %c : i1
}
}
