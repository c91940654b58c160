func.func @src(%x: index) -> index {
  %r = affine.apply affine_map<(d0) -> (d0 + 1 - 1)>(%x)
  return %r : index
}

func.func @tgt(%x: index) -> index {
  %limit = arith.constant 9223372036854775806 : index
  %r = arith.minsi %x, %limit : index
  return %r : index
}
