// Kernels with workgroup memory, for the conversions to NVVM, ROCDL and OpenCL's built-ins.
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @reverse(%values: memref<64xi32>) workgroup(%staged: memref<64xi32, #gpu.address_space<workgroup>>)
        kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %t = gpu.thread_id x
      %last = arith.constant 63 : index
      %x = memref.load %values[%t] : memref<64xi32>
      memref.store %x, %staged[%t] : memref<64xi32, #gpu.address_space<workgroup>>
      gpu.barrier
      %mirrored = arith.subi %last, %t : index
      %y = memref.load %staged[%mirrored] : memref<64xi32, #gpu.address_space<workgroup>>
      memref.store %y, %values[%t] : memref<64xi32>
      gpu.return
    }
  }
}
