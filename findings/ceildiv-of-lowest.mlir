// smtsem opt ceildiv-of-lowest.mlir --passes=--lower-affine --lanes 1
//
// For x <= 0 the lowering computes -(-x / 2). The negation wraps for the lowest index, which gets a positive result.
func.func @halve(%x: index) -> index {
  %half = affine.apply affine_map<()[s0] -> (s0 ceildiv 2)>()[%x]
  return %half : index
}
