gpu.module @m {
  gpu.func @src(%x: i32, %out: memref<i32>) kernel attributes {known_block_size = array<i32: 5, 1, 1>} {
    %r = gpu.subgroup_reduce add %x : (i32) -> i32
    memref.store %r, %out[] : memref<i32>
    gpu.return
  }

  gpu.func @tgt(%x: i32, %out: memref<i32>) kernel attributes {known_block_size = array<i32: 5, 1, 1>} {
    %r = gpu.subgroup_reduce add %x uniform : (i32) -> i32
    memref.store %r, %out[] : memref<i32>
    gpu.return
  }
}
