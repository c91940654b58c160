func.func @host(%in: memref<64xi32>, %out: memref<64xi32>, %k: i32, %n: index) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) workgroup(%w: memref<64xi32, #gpu.address_space<workgroup>>) {
    %x = memref.load %in[%tx] : memref<64xi32>
    %y = arith.addi %x, %k : i32
    %s = gpu.subgroup_reduce add %y : (i32) -> i32
    memref.store %s, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}
