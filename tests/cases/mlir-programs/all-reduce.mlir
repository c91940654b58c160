// The sum over a workgroup of two waves.
module {
  gpu.module @m {
    gpu.func @k(%arg0: memref<64xi32>, %arg1: memref<64xi32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %thread_id_x = gpu.thread_id  x
      %0 = memref.load %arg0[%thread_id_x] : memref<64xi32>
      %1 = gpu.all_reduce  add %0 uniform {
      } : (i32) -> i32
      memref.store %1, %arg1[%thread_id_x] : memref<64xi32>
      gpu.return
    }
  }
}
