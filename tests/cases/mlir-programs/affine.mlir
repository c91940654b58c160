func.func @tile(%i: index, %n: index) -> (index, index) {
  %flat = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 4 * 8 + d0 mod 3 - s0)>(%i)[%n]
  %end = affine.min affine_map<(d0)[s0] -> (d0 floordiv 5, s0)>(%i)[%n]
  return %flat, %end : index, index
}

func.func @tiles_per_row() -> index {
  %n = gpu.block_dim x
  %count = affine.apply affine_map<()[s0] -> (s0 ceildiv 6)>()[%n]
  return %count : index
}

func.func @row_sum(%rows: memref<8x8xi32>, %row: index, %n: index) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %j = 0 to min affine_map<()[s0] -> (s0, 8)>()[%n] step 2 iter_args(%sum = %zero) -> i32 {
    %x = affine.load %rows[symbol(%row), %j + 1] : memref<8x8xi32>
    %next = arith.addi %sum, %x : i32
    affine.yield %next : i32
  }
  return %total : i32
}

func.func @guarded(%out: memref<8xi32>, %i: index, %x: i32) {
  affine.if affine_set<()[s0] : (s0 - 2 >= 0, 9 - s0 >= 0)>()[%i] {
    affine.store %x, %out[symbol(%i) - 2] : memref<8xi32>
  }
  return
}

func.func @regroup(%i: index) -> index {
  %digits:3 = affine.delinearize_index %i into (2, 4, 8) : index, index, index
  %swapped = affine.linearize_index disjoint [%digits#2, %digits#1] by (8, 4) : index
  return %swapped : index
}

func.func @rows_of_three() -> (index, index) {
  %i = gpu.thread_id x
  %digits:2 = affine.delinearize_index %i into (3) : index, index
  return %digits#0, %digits#1 : index, index
}
