func.func @window(%whole: memref<8x16xi32>, %i: index, %j: index) -> i32 {
  %view = memref.subview %whole[2, 4] [4, 4] [1, 2] : memref<8x16xi32> to memref<4x4xi32, strided<[16, 2], offset: 36>>
  %x = memref.load %view[%i, %j] : memref<4x4xi32, strided<[16, 2], offset: 36>>
  return %x : i32
}

func.func @row(%whole: memref<8x16xi32>, %i: index, %j: index, %x: i32) {
  %view = memref.subview %whole[%i, 0] [1, 16] [1, 1] : memref<8x16xi32> to memref<16xi32, strided<[1], offset: ?>>
  memref.store %x, %view[%j] : memref<16xi32, strided<[1], offset: ?>>
  return
}

func.func @padded(%row: memref<10xi32>, %pad: i32) -> vector<4xi32> {
  %i = gpu.thread_id x
  %v = vector.transfer_read %row[%i], %pad : memref<10xi32>, vector<4xi32>
  return %v : vector<4xi32>
}

func.func @masked(%row: memref<16xi32>, %v: vector<4xi32>) {
  %at = arith.constant 4 : index
  %n = gpu.thread_id x
  %mask = vector.create_mask %n : vector<4xi1>
  vector.transfer_write %v, %row[%at], %mask {in_bounds = [true]} : vector<4xi32>, memref<16xi32>
  return
}

func.func @transposed(%whole: memref<4x4xi32>, %start: vector<3xi32>, %pad: i32) -> vector<3xi32> {
  %at = arith.constant 1 : index
  %v = vector.transfer_read %whole[%at, %at], %pad {permutation_map = affine_map<(d0, d1) -> (d1, d0)>}
    : memref<4x4xi32>, vector<2x3xi32>
  %sums = vector.multi_reduction <add>, %v, %start [0] : vector<2x3xi32> to vector<3xi32>
  return %sums : vector<3xi32>
}

func.func @histogram(%bins: memref<16xi32>, %i: index, %x: i32) -> i32 {
  %old = memref.atomic_rmw maxu %x, %bins[%i] : (i32, memref<16xi32>) -> i32
  return %old : i32
}
